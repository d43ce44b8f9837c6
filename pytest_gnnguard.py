"""`pytest --gnnguard[=strict]`. Outside the package, since importing that would enable it."""

from __future__ import annotations

from typing import Any

import pytest


def pytest_addoption(parser: Any) -> None:
    # Two flags: one with an optional value would swallow the path in `pytest --gnnguard tests`.
    for flag, mode, text in (
        ("--gnnguard", "default", "run the tests under gnnguard"),
        ("--gnnguard=strict", "strict", "the same, with every repair an error"),
    ):
        parser.addoption(flag, dest="gnnguard", action="store_const", const=mode, help=text)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    """Earlier than `pytest_configure`, since a conftest.py may import DGL."""
    mode = early_config.known_args_namespace.gnnguard
    if mode is not None:
        import gnnguard

        gnnguard.enable(strict=mode == "strict" or None)


def pytest_report_header(config: Any) -> str | None:
    return config.option.gnnguard and f"gnnguard: {config.option.gnnguard} mode"
