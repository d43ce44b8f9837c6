"""Rows for columns."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ...graph.sparse.order import take
from ._python import method
from .coalesce import coalesce
from .storage import of_entries
from .tensor import SparseTensor, around

__all__ = ["t", "transpose"]


@method()
def t(src: SparseTensor) -> SparseTensor:
    old = src.storage
    order = old.csr2csc()
    row, col = take(old.col(), order), take(old.row(), order)
    new = of_entries(row, col, src._values_at(order), (old.sparse_size(1), old.sparse_size(0)))
    new._rowptr, new._colptr = old._colptr, old._rowptr
    new._rowcount, new._colcount = old._colcount, old._rowcount
    new._csr2csc, new._csc2csr = old._csc2csr, old._csr2csc
    return around(new)


def transpose(
    index: Tensor,
    value: Optional[Tensor],
    m: Optional[int],
    n: Optional[int],
    coalesced: bool = True,
) -> Tuple[Tensor, Optional[Tensor]]:
    swapped = torch.stack([index[1], index[0]])
    return coalesce(swapped, value, n, m) if coalesced else (swapped, value)
