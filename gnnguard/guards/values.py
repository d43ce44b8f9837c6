"""Read a tensor's range cheaply, and locate a bad value for an error message."""

from __future__ import annotations

import numpy
import torch
from torch import Tensor

from ..tensors import as_array, is_in_memory

# Above this many values torch wakes its threads, which then spin on the cores that ours need.
_SERIAL_SIZE = 2**15
NOT_NEGATIVE = "not negative"  # a question for `memo`
# For each half precision, a quarter of the number of equal terms at which a sum stops growing.
MAX_TERMS = {torch.float16: 512, getattr(torch, "bfloat16", None): 64}
min_and_max = getattr(torch, "aminmax", lambda values: (values.min(), values.max()))


def extremes(values: Tensor) -> tuple[float, float]:
    """The least and greatest of at least one value; NaN if any is NaN."""
    if values.requires_grad:
        values = values.detach()
    if values.dtype in MAX_TERMS:
        values = values.float()  # older CPU builds cannot reduce these
    if values.numel() > _SERIAL_SIZE and is_in_memory(values):
        array = as_array(values)
        return array.min().item(), array.max().item()
    low, high = min_and_max(values)
    if values.device.type == "cpu":
        return low.item(), high.item()
    least, greatest = torch.stack([low, high]).tolist()  # one sync
    return least, greatest


def within(ids: Tensor, limit: int) -> bool:
    """Whether all of at least one id are in [0, limit)."""
    low, high = extremes(ids)
    return low >= 0 and high < limit


def has_nan(values: Tensor) -> bool:
    return not torch.equal(values, values)


def first(name: str, values: Tensor, bad: Tensor) -> str:
    """Describe the first element for which `bad` holds, as in `x[3, 1] is nan`."""
    return f"{name}{list(_first_position(bad)) or ''} is {first_value(values, bad)}"


def first_value(values: Tensor, bad: Tensor) -> float:
    return values[_first_position(bad)].item()


def _first_position(bad: Tensor) -> tuple[int, ...]:
    flat = int(as_array(bad.cpu()).argmax())
    return tuple(map(int, numpy.unravel_index(flat, tuple(bad.shape)))) if bad.dim() else ()


def is_integer(tensor: Tensor) -> bool:
    return tensor.dtype in (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


def is_whole(tensor: Tensor) -> bool:
    """Whether its values are integers, whatever its dtype."""
    return not tensor.is_floating_point() or torch.equal(tensor, tensor.long().to(tensor.dtype))
