"""Carry patches and settings into multiprocessing's spawned and forkserver children."""

from __future__ import annotations

import multiprocessing
from typing import Any

from .settings import Settings


def hand_down(chosen: Settings | None) -> None:
    # Every Process copies this private dict and is pickled with it, ahead of its target. So the
    # child is patched even if `import gnnguard` sits under the script's main guard.
    multiprocessing.current_process()._config["gnnguard"] = _Heirloom(chosen)  # type: ignore[attr-defined]


class _Heirloom:
    def __init__(self, chosen: Settings | None) -> None:
        self.chosen = chosen

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (self.chosen,)


def _inherit(chosen: Settings | None) -> _Heirloom:
    from . import engine

    engine.configure(chosen)
    return _Heirloom(chosen)
