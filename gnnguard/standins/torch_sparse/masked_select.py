"""Rows, columns and entries by a mask."""

from typing import Optional

import torch
from torch import Tensor

from ...graph.sparse.order import take
from . import _checks
from ._python import method
from .index_select import index_select, index_select_nnz
from .storage import of_entries
from .tensor import SparseTensor, around

__all__ = ["masked_select", "masked_select_nnz"]


@method()
def masked_select(src: SparseTensor, dim: int, mask: Tensor) -> SparseTensor:
    dim = _checks.dimension(dim, src.sizes())
    return index_select(src, dim, _checks.flags(mask, src.size(dim)).nonzero()[:, 0])


@method()
def masked_select_nnz(
    src: SparseTensor, mask: Tensor, layout: Optional[str] = None
) -> SparseTensor:
    if mask.dtype in [torch.int32, torch.int64]:  # the real package indexes with it
        return index_select_nnz(src, mask, layout)
    kept = _checks.flags(mask, src.nnz()).to(src.device())
    entries = src.storage._in_row_order("mask", kept, layout).nonzero()[:, 0]
    row = take(src.storage.row(), entries)
    col = take(src.storage.col(), entries)
    return around(of_entries(row, col, src._values_at(entries), src.sparse_sizes()))
