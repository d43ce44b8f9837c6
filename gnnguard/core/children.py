"""Carry patches and settings into multiprocessing's spawned and forkserver children."""

from __future__ import annotations

import multiprocessing
from typing import Any, Callable

from .settings import Settings


def hand_down(configure: Callable[[Any], object], chosen: Settings | None) -> None:
    # Every Process copies this private dict and is pickled with it, ahead of its target. So the
    # child is patched even if `import gnnguard` sits under the script's main guard.
    process: Any = multiprocessing.current_process()
    process._config["gnnguard"] = _Heirloom(configure, chosen)


class _Heirloom:
    def __init__(self, configure: Callable[[Any], object], chosen: Settings | None) -> None:
        self.configure = configure
        self.chosen = chosen

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (self.configure, self.chosen)


def _inherit(configure: Callable[[Any], object], chosen: Settings | None) -> _Heirloom:
    configure(chosen)
    return _Heirloom(configure, chosen)
