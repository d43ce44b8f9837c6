"""Assertions for reproducers. They raise, since `python -O` would strip an assert."""

from __future__ import annotations

from typing import Callable

from ..core import settings


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def expect_refusal(naming: str, call: Callable[[], object], complaint: str) -> None:
    """`call` must raise a ValueError or IndexError whose message has `naming` in it."""
    try:
        call()
    except (ValueError, IndexError) as error:
        if naming not in str(error):
            raise
    else:
        raise AssertionError(complaint)


def expect_warning(naming: str, call: Callable[[], object], complaint: str) -> None:
    """In strict mode, since a warning is given only once."""
    chosen = settings.active
    settings.active = chosen._replace(strict=True)
    try:
        expect_refusal(naming, call, complaint)
    finally:
        settings.active = chosen
