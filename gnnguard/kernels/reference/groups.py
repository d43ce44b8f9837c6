"""Reductions of values [outer, items, inner] into groups [outer, groups, inner]."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ...tensors import scatter_extreme


def add_rows(values: Tensor, index: Tensor, out: Tensor) -> None:
    out.index_add_(1, index, values)


def extremes(values: Tensor, index: Tensor, count: int, largest: bool) -> tuple[Tensor, Tensor]:
    outer, items, inner = values.shape
    index = index.expand_as(values)
    comparable = values
    if values.is_floating_point():
        comparable = values.masked_fill(values.isnan(), -math.inf if largest else math.inf)
    best = values.new_zeros(outer, count, inner)
    scatter_extreme(best, 1, index, comparable, "amax" if largest else "amin", include_self=False)
    positions = torch.arange(items, device=values.device)[:, None]
    holders = torch.where(values == best.gather(1, index), positions, items)
    arg = scatter_extreme(index.new_full(best.shape, items), 1, index, holders, "amin")
    return best.masked_fill_(arg == items, 0), arg
