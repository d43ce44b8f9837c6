"""Message passing without a row of features per edge.

Floats are contiguous, and all float32 or all float64. `dense` has a row per source, of any shape,
and `weights` one per edge, with a column for each of the equal parts (heads) of such a row.
There is at least one edge, and no row is empty.
"""

from __future__ import annotations

from torch import Tensor

from . import dispatched
from .layout import Grouped


@dispatched
def group(sources: Tensor, targets: Tensor, count: int) -> Grouped:
    """Both are contiguous int64 and below 2**31, and the targets are within [0, count)."""


@dispatched
def sums(grouped: Grouped, weights: Tensor | None, dense: Tensor) -> Tensor:
    """Each node's sum of weighted rows. The CPU rounds each product, and adds in edge order."""


@dispatched
def sums_along(
    sources: Tensor, targets: Tensor, count: int, weights: Tensor | None, dense: Tensor
) -> Tensor:
    """The same as `sums`, for edges that are not grouped."""


@dispatched
def dots(grouped: Grouped, own: Tensor, dense: Tensor, heads: int) -> Tensor:
    """[edges, heads]: the dot products of the target's row of `own` with the source's."""


@dispatched
def largest(grouped: Grouped, dense: Tensor) -> tuple[Tensor, Tensor]:
    """Each node's maximum, which is NaN if any value is, and how many values equal it.

    Both are 0 without an edge.
    """


@dispatched
def matching_sums(grouped: Grouped, own: Tensor, rivals: Tensor, dense: Tensor) -> Tensor:
    """Each node's sum of `(own[node] == rivals[source]) * dense[source]`."""


@dispatched
def softmax(grouped: Grouped, scores: Tensor) -> Tensor:
    """Of scores [edges, heads], over each node's edges."""


@dispatched
def softmax_gradient(grouped: Grouped, shares: Tensor, grad_output: Tensor) -> Tensor:
    """`shares` is the result of `softmax`."""


@dispatched
def leaky_dots(grouped: Grouped, own: Tensor, dense: Tensor, probe: Tensor, slope: float) -> Tensor:
    """[edges, heads]: the dot products of `leaky_relu(own[target] + dense[source])` with `probe`.

    `probe` has a row for each head.
    """


@dispatched
def leaky_slopes(
    grouped: Grouped, weights: Tensor, own: Tensor, dense: Tensor, slope: float
) -> Tensor:
    """Each node's weighted sum of that `leaky_relu`'s derivative."""
