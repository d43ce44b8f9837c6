"""Let upstream go first, and name the cause only if it fails. That cannot refuse a working call."""

from __future__ import annotations

from typing import Callable, TypeVar

from torch import Tensor

from ..core.errors import GuardError, GuardIndexError, GuardWarning, is_interruption
from .calls import one_call
from .mode import on_cpu

Result = TypeVar("Result")
# How torch and PyG report bad input. Subclasses, such as out of memory, mean something else.
BAD_INPUT = (RuntimeError, IndexError, ValueError, AssertionError)


def explain(error: Exception, check: Callable[[], object]) -> None:
    """If `check` refuses, raise that in place of `error`, with its type and words still there."""
    ours = isinstance(error, (GuardError, GuardWarning))
    if is_interruption(error) or not (type(error) in BAD_INPUT or ours):
        return
    try:
        check()
    except GuardError as refusal:
        both = type(refusal) if isinstance(refusal, type(error)) else GuardIndexError
        quoted = "" if ours else f" Upstream's error: {error}"
        raise both(f"{refusal}{quoted}").about(refusal.kind, refusal.value) from error
    except BAD_INPUT:  # input too odd for the check, so upstream's own error says more
        return


def checked_call(ids: Tensor, check: Callable[[], object], call: Callable[[], Result]) -> Result:
    """For a call that indexes through torch, which checks `ids` itself on the CPU only."""
    if on_cpu(ids):
        return _explained(check, call)
    with one_call():
        check()
        return _explained(check, call)


def _explained(check: Callable[[], object], call: Callable[[], Result]) -> Result:
    try:
        return call()
    except BAD_INPUT as error:
        explain(error, check)
        raise
