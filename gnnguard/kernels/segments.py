"""Reductions of contiguous floats [items, inner] over the rows ptr[i]:ptr[i + 1], for CUDA."""

from __future__ import annotations

from torch import Tensor

from . import dispatched


@dispatched
def sums(values: Tensor, ptr: Tensor, mean: bool) -> Tensor:
    """The same in every run, and added in at least float32. `ptr` is contiguous int64."""


@dispatched
def extremes(values: Tensor, ptr: Tensor, largest: bool) -> tuple[Tensor, Tensor]:
    """As `groups.extremes`."""
