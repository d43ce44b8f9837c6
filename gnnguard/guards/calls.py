"""The outermost guarded call on an accelerator, within which the wrappers share one look."""

from __future__ import annotations

import contextlib
import threading
import weakref
from typing import Callable, ContextManager, Iterator

from torch import Tensor

from .mode import on_cpu


class _Call(threading.local):
    stamp: object = None  # stands for the version of a tensor whose writes torch does not count
    bases: weakref.WeakValueDictionary[int, Tensor]  # of such tensors, by their storage's address
    has_made: Callable[[Tensor], bool] | None = None


current = _Call()
_NOTHING = contextlib.nullcontext()


@contextlib.contextmanager
def one_call() -> Iterator[None]:
    """Nothing writes to ids in here, so a check holds to the end, under `inference_mode` too."""
    if current.stamp is not None:
        yield
        return
    current.bases = weakref.WeakValueDictionary()
    current.stamp = object()
    try:
        yield
    finally:
        current.stamp = None


def one_call_on(tensor: Tensor) -> ContextManager[None]:
    """On the CPU a look is cheap, and nothing is shared."""
    return _NOTHING if on_cpu(tensor) else one_call()


@contextlib.contextmanager
def trusting(has_made: Callable[[Tensor], bool]) -> Iterator[None]:
    """The ids for which `has_made` holds come from checked ones, and get no look of their own."""
    outer = current.has_made
    current.has_made = has_made if outer is None else lambda ids: outer(ids) or has_made(ids)
    try:
        yield
    finally:
        current.has_made = outer


def is_trusted(ids: Tensor) -> bool:
    return current.has_made is not None and current.has_made(ids)
