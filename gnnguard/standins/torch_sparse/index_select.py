"""Rows, columns and entries by their ids, which may repeat."""

from typing import Optional

import torch
from torch import Tensor

from ...graph.sparse.order import entries_of, take
from . import _checks
from ._python import method
from .storage import get_layout, of_entries
from .tensor import SparseTensor, around

__all__ = ["index_select", "index_select_nnz"]


@method()
def index_select(src: SparseTensor, dim: int, idx: Tensor) -> SparseTensor:
    dim = _checks.dimension(dim, src.sizes())
    idx = _checks.positions("idx", idx, src.size(dim)).to(src.device())
    if dim == 0:
        rowptr, row, entries = entries_of(src.storage.rowptr(), idx)
        col = take(src.storage.col(), entries)
        sizes = idx.numel(), src.sparse_size(1)
        return SparseTensor(row, rowptr, col, src._values_at(entries), sizes, True, True)
    if dim == 1:
        colptr, col, places = entries_of(src.storage.colptr(), idx)
        entries = take(src.storage.csr2csc(), places)
        row = take(src.storage.row(), entries)
        sizes = src.sparse_size(0), idx.numel()
        storage = of_entries(row, col, src._values_at(entries), sizes, False)
        storage._colptr = colptr
        return around(storage)
    value = src._values_or_ones(None)
    return src.set_value(value.index_select(dim - 1, idx % max(src.size(dim), 1)), "coo")


@method()
def index_select_nnz(src: SparseTensor, idx: Tensor, layout: Optional[str] = None) -> SparseTensor:
    if idx.dtype == torch.bool:
        idx = _checks.flags(idx, src.nnz()).nonzero()[:, 0]
    entries = _checks.positions("idx", idx, src.nnz())
    if get_layout(layout) == "csc":
        entries = src.storage.csr2csc()[entries]
    row, col, value = src.coo()
    chosen = value if value is None else value[entries]
    return around(of_entries(row[entries], col[entries], chosen, src.sparse_sizes(), False))
