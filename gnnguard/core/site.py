"""Four ways to step in: fix quietly, warn, repair with a warning, or refuse."""

from __future__ import annotations

import collections
import os
import sys
import threading
import warnings
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from . import report, settings
from .errors import INDEX_KINDS, GuardError, GuardIndexError, GuardValueError, GuardWarning
from .libraries import LIBRARIES

if TYPE_CHECKING:
    from .errors import Kind

counts: collections.Counter[str] = collections.Counter()
reasons: collections.Counter[tuple[str, str]] = collections.Counter()
_warned: set[tuple[str, str, str, int]] = set()
_lock = threading.RLock()  # a signal handler may step in too
_LIBRARY_PACKAGES = {
    *LIBRARIES,
    "gnnguard",
    "torchdata",
    "contextlib",
    "importlib",
    "multiprocessing",
}
if hasattr(os, "register_at_fork"):  # another thread may hold the lock at that moment
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Site(NamedTuple):
    name: str
    patch_id: str | None = None
    value_error: type[GuardError] = GuardValueError
    index_error: type[GuardError] = GuardIndexError
    place: str = ""  # which of many inputs is meant, such as a sample

    @property
    def _subject(self) -> str:
        return f"{self.name} ({self.place})" if self.place else self.name

    @property
    def indexing(self) -> Site:
        """The same site, whose refusals of any kind are IndexErrors, as upstream's are."""
        return self._replace(value_error=self.index_error)

    def stepped_in(self, reason: str = "") -> None:
        """`reason` says why upstream's kernel did not run."""
        if self.patch_id is not None:
            with _lock:
                counts[self.patch_id] += 1
                if reason:
                    reasons[self.name, reason] += 1
                if report.FOLDER:
                    frame = users_frame()
                    report.record(
                        self.patch_id,
                        frame.f_code.co_filename,
                        frame.f_lineno,
                        reason and f"{self.name}: {reason}",
                    )

    def old_spelling(self, old: str, today: str, caution: str = "") -> None:
        """Count it for the report, and warn with `caution`. Strict mode accepts both."""
        if self.patch_id is not None and report.FOLDER:
            frame = users_frame()
            report.record(self.patch_id, frame.f_code.co_filename, frame.f_lineno, old, today)
        with _lock:
            counts[str(self.patch_id)] += 1
        if caution:
            self._warn_once(old, f"{old}: {caution}. Today's spelling: {today}.")

    def caution(self, message: str) -> None:
        """Warn once per process of something that is no fault. Strict mode accepts it."""
        key = self.name, message, "", 0
        if key not in _warned:
            self._warn_once(message, f"{self._subject}: {message}")
            _warned.add(key)

    def refuse(self, problem: str, remedy: str, *, kind: Kind, value: object = None) -> NoReturn:
        self.stepped_in()
        error = self.index_error if kind in INDEX_KINDS else self.value_error
        raise error(f"{self._subject}: {problem}. {remedy}.").about(kind, value)

    def repair(self, argument: str, problem: str, remedy: str) -> None:
        """Announce the repair that the caller is about to make; in strict mode, refuse."""
        if settings.active.strict:
            self.refuse(
                f"{argument} {problem}, which strict mode does not repair",
                remedy,
                kind="sloppy",
                value=argument,
            )
        self._announce(argument, f"{problem}; gnnguard repaired that", remedy)

    def warn(self, argument: str, problem: str, remedy: str) -> None:
        """Point out suspicious input whose result stays upstream's; in strict mode, refuse."""
        if settings.active.strict:
            self.refuse(
                f"{argument} {problem}, which strict mode does not accept",
                remedy,
                kind="suspicious",
                value=argument,
            )
        self._announce(argument, problem, remedy)

    def _announce(self, argument: str, problem: str, remedy: str) -> None:
        self.stepped_in()
        self._warn_once(argument, f"{self._subject}: {argument} {problem}. {remedy}.")

    def _warn_once(self, argument: str, message: str) -> None:
        """For each argument and line of the user's code."""
        frame = users_frame()
        filename = frame.f_code.co_filename
        key = (self.name, argument, filename, frame.f_lineno)
        if key not in _warned:
            module = frame.f_globals.get("__name__", "")
            warnings.warn_explicit(message, GuardWarning, filename, frame.f_lineno, module)
            _warned.add(key)  # not before: a filter may have turned the warning into an error


def users_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back is not None and in_library(frame):
        frame = frame.f_back
    return frame


def in_library(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    generated_by_pyg = module.endswith(("_propagate", "_edge_updater"))
    return (
        generated_by_pyg
        or module.partition(".")[0] in _LIBRARY_PACKAGES
        or frame.f_code.co_filename.startswith("<frozen")
    )
