"""Pick random edges from segments of an edge array: the heart of every neighbour sampler."""

from __future__ import annotations

from torch import Tensor

from . import dispatched
from .layout import Layer, Picking, Tally


@dispatched
def count(job: Picking) -> tuple[Tensor, Tally]:
    """How many edges each segment gets. There is at least one segment."""


@dispatched
def uniform(job: Picking, offsets: Tensor, tally: Tally) -> Tensor:
    """Segment i's picks are at offsets[i]:offsets[i + 1] of the result, as `count` gave them.

    There is at least one pick, and there are no weights.
    """


@dispatched
def race(job: Picking, layer: Layer | None, offsets: Tensor, tally: Tally) -> Tensor:
    """As `uniform`, with weights or by layer."""


@dispatched
def gather(values: Tensor, index: Tensor) -> Tensor:
    """values[index] for a contiguous vector of integers, and int64 ids that are in range."""


@dispatched
def upper_bounds(keys: Tensor, first: Tensor, last: Tensor, wanted: Tensor, via: Tensor) -> Tensor:
    """Where each sorted segment first[i]:last[i] of `keys[via]` passes wanted[i].

    An empty `via` stands for `keys` as they are.
    """
