"""Remember which checks a tensor has passed, for as long as it is known to be unchanged."""

from __future__ import annotations

import weakref
from typing import Any, Callable, Hashable

from torch import Tensor

from ..core import settings
from .mode import on_cpu

# Scanning this many values on the CPU takes microseconds, less than any sampler's own call.
_ALWAYS_SCANNED = 2**16
# By id, since `==` on tensors rules out a WeakKeyDictionary. Question -> states and tensors.
_passed: dict[int, dict[Hashable, tuple[list[Any], list[Any]]]] = {}


def holds(tensor: Tensor, question: Hashable, check: Callable[[], bool]) -> bool:
    """`check()` every time on the CPU. Elsewhere it costs a sync, so once per tensor."""
    return check() if on_cpu(tensor) else passes_once([tensor], question, check)


def passes_once(tensors: list[Tensor], question: Hashable, check: Callable[[], bool]) -> bool:
    """`check()`, skipped if the tensors that it reads have passed it and torch saw no write since.

    torch does not see writes through NumPy or `.data`, so this is only for checks that cost a
    device sync or far more than the guarded call. Strict mode always checks.
    """
    if settings.active.strict or any(map(_is_unwatched, tensors)) or all(map(_is_cheap, tensors)):
        return check()
    key = id(tensors[0])
    states = [(t._version, t.data_ptr(), t.shape, t.stride(), t.dtype) for t in tensors]
    known, references = _passed.get(key, {}).get(question, (None, []))
    if known == states and all(ref() is tensor for ref, tensor in zip(references, tensors)):
        return True
    if not check():
        return False
    if key not in _passed:
        weakref.finalize(tensors[0], _passed.pop, key, None)
    _passed.setdefault(key, {})[question] = states, [weakref.ref(tensor) for tensor in tensors]
    return True


def _is_unwatched(tensor: Tensor) -> bool:
    """torch counts no writes to a tensor that was made under `inference_mode`."""
    return hasattr(tensor, "is_inference") and tensor.is_inference()


def _is_cheap(tensor: Tensor) -> bool:
    return tensor.numel() <= _ALWAYS_SCANNED and tensor.device.type == "cpu"
