"""Read a tensor's range cheaply, and locate a bad value for an error message."""

from __future__ import annotations

import weakref
from typing import Callable, Hashable

import numpy
import torch
from torch import Tensor

from ..core import settings

# By id, since `==` on tensors rules out a WeakKeyDictionary.
_passed: dict[int, tuple[object, set[Hashable]]] = {}
_NUMPY_TYPES = (torch.int64, torch.int32, torch.float32, torch.float64)


def extremes(values: Tensor) -> tuple[float, float]:
    """The least and greatest of at least one value; NaN if any is NaN."""
    if type(values) is Tensor and values.device.type == "cpu" and values.dtype in _NUMPY_TYPES:
        array = values.detach().numpy()  # several times faster than torch, and wakes no threads
        return array.min().item(), array.max().item()
    if values.dtype in (torch.float16, getattr(torch, "bfloat16", None)):
        values = values.float()  # older CPU builds cannot reduce these
    low, high = torch.stack([values.min(), values.max()]).tolist()
    return low, high


def within(ids: Tensor, limit: int) -> bool:
    """Whether all of at least one integer are in [0, limit)."""
    if type(ids) is Tensor and ids.dtype == torch.int64 and ids.device.type == "cpu":
        return int(ids.numpy().view(numpy.uint64).max()) < limit  # negatives become huge
    low, high = extremes(ids)
    return low >= 0 and high < limit


def holds(tensor: Tensor, question: Hashable, check: Callable[[], bool]) -> bool:
    """`check()` every time on the CPU. Elsewhere it costs a sync, so once per tensor."""
    return check() if tensor.device.type == "cpu" else passes_once(tensor, question, check)


def passes_once(tensor: Tensor, question: Hashable, check: Callable[[], bool]) -> bool:
    """`check()`, skipped if this tensor has passed it before and torch saw no write since.

    Writes through NumPy or `.data` go unseen, so this is only for checks that cost a device sync
    or far more than the guarded call. Strict mode always checks.
    """
    key = id(tensor)
    inference = hasattr(tensor, "is_inference") and tensor.is_inference()
    version = None if inference else tensor._version
    known = _passed.get(key)
    if known and known[0] == version and question in known[1] and not settings.active.strict:
        return True
    if not check():
        return False
    if known is None:
        weakref.finalize(tensor, _passed.pop, key, None)
    if known is None or known[0] != version:
        known = _passed[key] = (version, set())
    known[1].add(question)
    return True


def first(name: str, values: Tensor, bad: Tensor) -> str:
    """Describe the first element for which `bad` holds, as in `x[3, 1] is nan`."""
    flat = int(bad.cpu().numpy().argmax())
    position = [int(i) for i in numpy.unravel_index(flat, tuple(bad.shape))] if bad.dim() else []
    return f"{name}{position or ''} is {values[tuple(position)].item()}"


def is_integer(tensor: Tensor) -> bool:
    return tensor.dtype in (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
