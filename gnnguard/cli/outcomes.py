"""The words that `doctor` and `verify` share: how a run ended, and the pip that would mend it."""

from __future__ import annotations

import shlex
import signal
import sys

from ..core.table import printable

SECONDS_PER_RUN = 300  # a cold import from a network drive can take minutes
RIGHT = "right"
CANNOT_BE_IMPORTED = "cannot be imported"
COLUMNS = 100
PIP = f"{shlex.quote(sys.executable)} -m pip"


def ending(code: int) -> str:
    return signal.Signals(-code).name if code < 0 else f"exit status {code}"


def described(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if type(error) is AssertionError and text else f"{type(error).__name__}: {text}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def shortened(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else text[: width - 3] + "..."
