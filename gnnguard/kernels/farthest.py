"""Farthest point sampling."""

from __future__ import annotations

from torch import Tensor

from . import dispatched


@dispatched
def sample(points: Tensor, ptr: Tensor, offsets: Tensor, out: Tensor) -> None:
    """Fill out[offsets[g]:offsets[g + 1]], which begins with its start.

    Graph g has the rows ptr[g]:ptr[g + 1] of `points`, a finite, contiguous matrix.
    `ptr` and `offsets` are on the host, and no range of theirs is empty. Distances and ties are
    as in `Clouds`.
    """
