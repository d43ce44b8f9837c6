"""Reductions over ranges of rows."""

from __future__ import annotations

import torch
from torch import Tensor

from . import groups


def sums(values: Tensor, ptr: Tensor, mean: bool) -> Tensor:
    """torch's kernel adds in a fixed order, which its scatters do not."""
    wide = values if values.dtype == torch.float64 else values.float()
    total = torch.segment_reduce(wide, "sum", offsets=ptr, unsafe=True)
    return (total / ptr.diff().clamp(min=1)[:, None] if mean else total).to(values.dtype)


def extremes(values: Tensor, ptr: Tensor, largest: bool) -> tuple[Tensor, Tensor]:
    """Items outside the pointers go to a spare group at either end."""
    items = torch.arange(len(values), device=ptr.device, dtype=ptr.dtype)
    index = torch.searchsorted(ptr, items, right=True)[None, :, None]
    best, arg = groups.extremes(values[None], index, len(ptr) + 1, largest)
    return best[0, 1:-1], arg[0, 1:-1]
