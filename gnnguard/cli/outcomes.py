"""The words for how a run in a subprocess ended, and for the pip that would mend it."""

from __future__ import annotations

import shlex
import signal
import sys

SECONDS_PER_RUN = 300  # a cold import from a network drive can take minutes
RIGHT = "right"
PIP = f"{shlex.quote(sys.executable)} -m pip"


def ending(code: int) -> str:
    return signal.Signals(-code).name if code < 0 else f"exit status {code}"


def described(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if type(error) is AssertionError and text else f"{type(error).__name__}: {text}"
