"""Apply each patch once its library is imported, and take it back when the settings change."""

from __future__ import annotations

import importlib
import os
import sys
import threading
import warnings
from typing import TYPE_CHECKING, NamedTuple

from . import children, settings
from .errors import GuardWarning, SetupError, is_interruption
from .hooks import ImportWatcher, is_real, is_stand_in
from .libraries import PATCHED
from .metadata import StandInMetadata
from .settings import Settings

if TYPE_CHECKING:
    from .ledger import Ledger
    from .matrix import PatchEntry


class Outcome(NamedTuple):
    state: str
    reason: str


outcomes: dict[str, Outcome] = {}
_ledgers: list[Ledger] = []
_numpy_ledgers: list[Ledger] = []
_lock = threading.RLock()


def _renew_lock() -> None:
    """A forked child has not the thread that may have held it."""
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class Restore:
    """Leaving the `with` block brings the earlier settings back."""

    def __init__(self, earlier: Settings | None) -> None:
        self._earlier = earlier

    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: object) -> None:
        configure(self._earlier)

    def __repr__(self) -> str:  # what a notebook shows for a cell that ends in enable()
        is_off = settings.chosen() is None
        return "<gnnguard is off>" if is_off else "<gnnguard is on: see gnnguard.status()>"


def configure(new: Settings | None) -> Restore:
    """Switch to `new`, or off for None. If strict mode refuses, the earlier settings stay."""
    with _lock:
        earlier = settings.chosen()
        try:
            _switch(new)
        except SetupError:
            _switch(earlier)
            raise
        return Restore(earlier)


def _switch(new: Settings | None) -> None:
    chosen = settings.chosen()
    if new is None or chosen is None or (new.only, new.skip) != (chosen.only, chosen.skip):
        settings.activate(None)  # if Ctrl-C cuts this short, the next call takes it up again
        while _ledgers:  # newest first, since patches stack on one target
            _ledgers[-1].undo()
            _ledgers.pop()
        outcomes.clear()
    while _numpy_ledgers:
        _numpy_ledgers.pop().undo()
    settings.activate(new)
    children.hand_down(configure, new)
    if new is None:
        _watcher.remove()
        _metadata.remove()
    else:
        _watcher.install()
        _metadata.install()
        if new.old_numpy:
            _restore_numpy()
        _apply_ready()


def _restore_numpy() -> None:
    from . import old_numpy
    from .ledger import Ledger

    _numpy_ledgers.append(Ledger())
    old_numpy.install(_numpy_ledgers[-1])


def excluded(patch_id: str) -> str | None:
    """Why the settings rule this patch out, or None."""
    chosen = settings.chosen()
    if chosen is None:
        return "gnnguard is disabled"
    if patch_id in chosen.skip:
        return "listed in skip"
    if chosen.only is not None and patch_id not in chosen.only:
        return "not listed in only"
    return None


def unmet_needs(entry: PatchEntry) -> list[str]:
    reasons = {need: excluded(need) for need in entry.needs}
    return [f"may need {need}, which is {why}" for need, why in reasons.items() if why]


def _name_unmet_needs(library: str) -> None:
    """After its import has failed."""
    from . import matrix

    for entry in matrix.load().patches.values():
        if entry.library == library and not excluded(entry.id) and unmet_needs(entry):
            message = f"gnnguard: {entry.id} {', and '.join(unmet_needs(entry))}."
            warnings.warn(message, GuardWarning, stacklevel=2)
            return


def _watches(module: str) -> bool:
    if module.partition(".")[0] not in PATCHED:
        return False
    from . import matrix

    return "." not in module or any(e.after == module for e in matrix.load().patches.values())


def _loaded(module: str) -> bool:
    return is_real(module) and module not in _watcher.loading


def _apply_ready() -> None:
    if not any(library in sys.modules for library in PATCHED):
        return
    from . import matrix

    with _lock:
        for entry in matrix.load().patches.values():
            ready = _loaded(entry.after) and (entry.early or _loaded(entry.library))
            if (
                ready
                and not entry.stands_in
                and entry.id not in outcomes
                and not excluded(entry.id)
            ):
                # Applying it may import more of upstream, which leads back here.
                outcomes[entry.id] = Outcome("pending", "being applied")
                try:
                    outcomes[entry.id] = outcome = _apply(entry)
                except BaseException:  # Ctrl-C: the next enable() or import tries again
                    del outcomes[entry.id]
                    raise
                if outcome.state == "failed" and not settings.active.strict:
                    warnings.warn(_failure(entry.id), GuardWarning, stacklevel=2)
        for patch_id, outcome in outcomes.items():
            if outcome.state == "failed" and settings.active.strict:
                raise SetupError(_failure(patch_id))


def _apply(entry: PatchEntry) -> Outcome:
    from .ledger import Ledger

    unmet = entry.when.unmet()
    backend = getattr(sys.modules.get("dgl.backend"), "backend_name", None)
    if entry.library == "dgl" and backend != "pytorch":
        unmet = "for DGL's PyTorch backend"
    if is_stand_in(entry.library) and not (entry.stands_in or entry.on_stand_in):
        unmet = f"for the real {entry.library}; the stand-in is in use"
    if unmet:
        return Outcome("skipped", unmet)
    ledger = Ledger()
    try:
        importlib.import_module(f"gnnguard.patches.{entry.id}").PATCH.apply(entry, ledger)
    except BaseException as error:
        ledger.undo()
        if not isinstance(error, Exception) or is_interruption(error):
            raise
        return Outcome("failed", f"{type(error).__name__}: {error}")
    _ledgers.append(ledger)
    return Outcome("applied", entry.summary)


def _stand_in_for(module: str) -> PatchEntry | None:
    if module not in PATCHED:
        return None
    from . import matrix

    entries = (e for e in matrix.load().patches.values() if e.stands_in and e.after == module)
    return next((entry for entry in entries if not excluded(entry.id)), None)


def _has_stand_in(module: str) -> bool:
    return _stand_in_for(module) is not None


def _replace(module: str, error: Exception | None) -> None:
    """Put the stand-in for `module` into sys.modules, since the real one is missing or broken."""
    entry = _stand_in_for(module)
    assert entry is not None
    importlib.import_module("torch")  # without torch, that is the error to report
    for name in [name for name in list(sys.modules) if name.partition(".")[0] == module]:
        del sys.modules[name]  # or undoing the patch would bring back a half-made package
    with _lock:
        outcomes[entry.id] = outcome = _apply(entry)
    if outcome.state != "applied":
        raise error or ModuleNotFoundError(
            f"No module named {module!r} ({outcome.reason})", name=module
        )
    outcomes[entry.id] = Outcome(
        "applied", f"in use: the real {module} {'cannot be loaded' if error else 'is missing'}"
    )
    if error is not None:
        from .mismatch import explain

        warnings.warn(
            f"gnnguard: {explain(module, error)} A stand-in takes its place.",
            GuardWarning,
            stacklevel=2,
        )
    _apply_ready()


def _failure(patch_id: str) -> str:
    return (
        f"gnnguard: the patch {patch_id} could not be applied and was rolled back "
        f"({outcomes[patch_id].reason}). Set GNNGUARD_SKIP={patch_id} to go without it."
    )


_watcher = ImportWatcher(_watches, _apply_ready, _name_unmet_needs, _has_stand_in, _replace)
_metadata = StandInMetadata(_has_stand_in)
