"""Pick random edges from segments of an edge array: the heart of every neighbour sampler."""

from __future__ import annotations

from torch import Tensor

from . import dispatched
from .layout import Layer, Picking


@dispatched
def count(job: Picking) -> tuple[Tensor, float]:
    """How many edges each segment gets, and their sum as a float, which cannot wrap around."""


@dispatched
def pick(job: Picking, layer: Layer | None, offsets: Tensor) -> Tensor:
    """Segment i's picks are at offsets[i]:offsets[i + 1] of the result, as many as `count` gave."""


@dispatched
def gather(values: Tensor, index: Tensor) -> Tensor:
    """values[index] for a contiguous vector of integers, and int64 ids that are in range."""


@dispatched
def upper_bounds(keys: Tensor, first: Tensor, last: Tensor, wanted: Tensor, via: Tensor) -> Tensor:
    """Where each sorted segment first[i]:last[i] of `keys[via]` passes wanted[i].

    An empty `via` stands for `keys` as they are.
    """
