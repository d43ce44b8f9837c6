"""The errors and the warning that gnnguard raises."""

from __future__ import annotations

import signal
from typing import TYPE_CHECKING, Any, Iterable

from . import stored

if TYPE_CHECKING:
    from typing import Literal

    Kind = Literal[
        "id out of range",
        "apparently 1-based",
        "out of range",
        "wrong type",
        "wrong dtype",
        "wrong shape",
        "wrong device",
        "lengths disagree",
        "bad value",
        "not finite",
        "not sorted",
        "missing",
        "too large",
        "sloppy",
        "suspicious",
    ]
INDEX_KINDS = ("id out of range", "apparently 1-based", "out of range")


class GuardError(Exception):
    """Base of every error from gnnguard. Each is also a ValueError or an IndexError."""

    __module__ = "gnnguard"
    kind: Kind | None = None
    value: object = None  # what offends, as plain Python

    def about(self, kind: Kind | None, value: object) -> GuardError:
        self.kind = kind
        scalar: Any = value
        self.value = scalar.item() if getattr(value, "ndim", None) == 0 else value
        return self


class GuardWarning(UserWarning):
    """Input is suspicious or was repaired, or a part of gnnguard had to stand aside."""

    __module__ = "gnnguard"


# Upstream reports one and the same fault as any of these types, depending on version and device.
# Deriving from all of them keeps users' existing `except` clauses working.
@stored.public
class GuardValueError(GuardError, ValueError, RuntimeError, AssertionError):
    """An argument has no meaning."""


@stored.public
class GuardIndexError(GuardValueError, IndexError):
    """An id is out of range."""


@stored.public
class GuardKeyError(GuardValueError, KeyError):
    """A name is unknown."""

    __str__ = Exception.__str__  # KeyError would quote the message


@stored.public
class SetupError(GuardError, ValueError):
    """A setting or the matrix is invalid, or a patch cannot be applied in strict mode."""


def is_interruption(error: Exception) -> bool:
    """Whether memory ran out or a signal handler raised. No fallback may swallow either."""
    if isinstance(error, MemoryError) or any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    ):
        return True
    import traceback

    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.Signals}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


def unknown(what: str, value: object, choices: Iterable[str]) -> str:
    """Say that `value` is not among `choices`, and which of them is nearest."""
    import difflib

    nearest = difflib.get_close_matches(str(value), list(choices), n=1, cutoff=0)
    return f"unknown {what} {value!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
