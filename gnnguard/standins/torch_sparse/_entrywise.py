"""What `add` and `mul` share."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ...graph.sparse.order import take
from . import _checks
from .tensor import SparseTensor


def at_entries(src: SparseTensor, other: Tensor) -> Tensor:
    """A column with a value for each row, or a row with one for each column, for each entry."""
    shape = list(other.size()[:2])
    if shape == [src.sparse_size(0), 1]:
        return take(other[:, 0], src.storage.row())
    if shape != [1, src.sparse_size(1)]:
        if not torch.jit.is_scripting():
            wanted = "Size mismatch: it has to begin with [{}, 1] or [1, {}]"
            _checks.refuse_shape(_checks.SITE, "other", other, wanted.format(*src.sparse_sizes()))
        raise ValueError("Size mismatch: other is no single row or column of the matrix")
    return take(other[0], src.storage.col())


def in_row_order(src: SparseTensor, other: Tensor, layout: Optional[str]) -> Tensor:
    if src.has_value() and (other.dim() < src.dim() - 1 or other.size(0) == 1):
        return other  # it broadcasts
    return src.storage._in_row_order("other", other, layout)


def aligned(value: Tensor, other: Tensor) -> Tensor:
    """`other` in the dtype of `value`, with their first dimensions meeting."""
    return other.to(value.dtype).reshape(list(other.size()) + [1] * (value.dim() - other.dim()))


def common_sizes(src: SparseTensor, other: SparseTensor) -> Tuple[int, int]:
    return max(src.size(0), other.size(0)), max(src.size(1), other.size(1))
