"""Neighbour search. `offsets` and `out` are int64 vectors on the device of the points."""

from __future__ import annotations

from torch import Tensor

from . import dispatched
from .layout import Clouds


@dispatched
def k_nearest(clouds: Clouds, k: int, offsets: Tensor, out: Tensor) -> None:
    """Write each query's nearest points to out[offsets[q]:offsets[q + 1]], nearest first.

    No query asks for more than `k`, or for more than its cloud has.
    """


@dispatched
def count_within(clouds: Clouds, radius_squared: float, max_neighbors: int) -> Tensor:
    """How many points each query has strictly within the radius, up to the limit."""


@dispatched
def within(clouds: Clouds, radius_squared: float, offsets: Tensor, out: Tensor) -> None:
    """Write the lowest indices of those points, as many as `count_within` gave."""
