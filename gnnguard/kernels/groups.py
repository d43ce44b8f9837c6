"""Reductions of contiguous values [outer, items, inner] into groups [outer, groups, inner]."""

from __future__ import annotations

from torch import Tensor

from . import dispatched


@dispatched
def add_rows(values: Tensor, index: Tensor, out: Tensor) -> None:
    """out[:, index[i]] += values[:, i]. On the CPU, in the order of i."""


@dispatched
def extremes(values: Tensor, index: Tensor, count: int, largest: bool) -> tuple[Tensor, Tensor]:
    """Each group's extreme and its first position, ignoring NaN; 0 and `items` if it has none.

    `index` is contiguous int64, [1 or outer, items, 1 or inner].
    """
