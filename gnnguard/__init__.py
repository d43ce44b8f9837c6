"""Guards and repairs for PyTorch Geometric and DGL. Importing this package enables them."""

from __future__ import annotations

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any, ContextManager, Iterable

from .core import engine, hooks, settings, stored
from .core.errors import GuardError, GuardWarning, SetupError

if TYPE_CHECKING:
    from .audit.report import Report
    from .core.status import Status

__version__ = "0.1.0"
__all__ = ["GuardError", "GuardWarning", "check", "check_split", "disable", "enable", "status"]


def enable(
    strict: bool | None = None,
    only: str | Iterable[str] | None = None,
    skip: str | Iterable[str] | None = None,
    kernels: str | None = None,
    old_numpy: bool | None = None,
) -> ContextManager[None]:
    """Patch PyG and DGL, now or when they are imported. A new call replaces the last one.

    An argument that is left out comes from its ``GNNGUARD_*`` variable, or else its default.
    Used in a ``with`` statement, the settings last until the end of the block.

    Args:
        strict: Raise an error where sloppy input would be repaired. Default: ``False``.
        only: Apply these patch ids and no others.
        skip: Leave these patch ids out.
        kernels: ``"auto"`` (default) keeps upstream's kernels where they are right.
            ``"always"`` uses gnnguard's.
        old_numpy: Bring back NumPy's removed aliases, such as ``np.int``. Default: ``False``.
    """
    return engine.configure(settings.resolve(strict, only, skip, kernels, old_numpy))


def disable() -> None:
    """Undo every change to upstream."""
    engine.configure(None)


def status() -> Status:
    """Return one row per patch: its state, the reason, and how often it stepped in."""
    from .core.status import collect

    return collect()


def check(graphs: Any) -> Report:
    """Find what is wrong with a PyG or DGL graph, or with any dataset or iterable of them."""
    from .audit.dataset import examine

    return examine(graphs)


def check_split(train: Any, val: Any, test: Any, key: str = "edge_label") -> Report:
    """Find leaks between the three results of a link split. `key` is RandomLinkSplit's."""
    from .audit.splits import examine

    return examine([train, val, test], key)


def __getattr__(name: str) -> Any:
    if name == "ops":  # on demand, since it imports torch
        return importlib.import_module(".ops", __name__)
    if name in stored.PUBLIC:
        return stored.resolve(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _enable_on_import() -> None:
    try:
        enable()
    except SetupError as error:
        # The command gets here before its own code runs, and a bad variable is a usage error there.
        by_script = os.path.splitext(os.path.basename(sys.argv[0]))[0] == __name__
        if not by_script and hooks.importer(depth=3).f_globals.get("__name__") != "runpy":
            raise
        print(error, file=sys.stderr)
        sys.exit(2)


stored.keep_old_paths(f"{__name__}.core")
_enable_on_import()
