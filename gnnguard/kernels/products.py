"""Products of a sparse matrix with contiguous dense ones, which have the dtype of its values."""

from __future__ import annotations

from torch import Tensor

from . import dispatched
from .layout import Compressed


@dispatched
def sums(matrix: Compressed, dense: Tensor) -> Tensor:
    """matrix @ dense. On the CPU, added in the order of the entries."""


@dispatched
def extremes(matrix: Compressed, dense: Tensor, largest: bool) -> tuple[Tensor, Tensor]:
    """The extreme term of each sum and its first entry, ignoring NaN.

    Without one, 0 and the number of entries. The entries may come as int32.
    """


@dispatched
def spread(matrix: Compressed, holders: Tensor, grad_output: Tensor, count: int) -> Tensor:
    """The gradient of `extremes` for a `dense` of `count` rows."""


@dispatched
def dots(matrix: Compressed, rows: Tensor, columns: Tensor) -> Tensor:
    """For each entry (i, j), the dot product of rows[i] and columns[j]."""
