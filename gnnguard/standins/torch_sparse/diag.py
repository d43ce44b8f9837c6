"""The diagonal, or the one that lies `k` places to its right."""

from typing import Optional

import torch
from torch import Tensor

from ._python import method
from .masked_select import masked_select_nnz
from .storage import of_entries
from .tensor import SparseTensor, around

__all__ = ["fill_diag", "get_diag", "remove_diag", "set_diag"]


def _with_counts_like(src: SparseTensor, changed: SparseTensor) -> SparseTensor:
    if src.storage.has_rowcount():
        changed.storage.rowcount()
    if src.storage.has_colcount():
        changed.storage.colcount()
    return changed


def _off_diagonal(src: SparseTensor, k: int) -> SparseTensor:
    return masked_select_nnz(src, src.storage.col() - src.storage.row() != k, "coo")


@method()
def remove_diag(src: SparseTensor, k: int = 0) -> SparseTensor:
    return _with_counts_like(src, _off_diagonal(src, k))


@method()
def set_diag(src: SparseTensor, values: Optional[Tensor] = None, k: int = 0) -> SparseTensor:
    """A matrix without values stays so, whatever `values` is."""
    row, col, value = _off_diagonal(src, k).coo()
    first = max(-k, 0)
    last = max(min(src.sparse_size(0), src.sparse_size(1) - k), first)
    diagonal = torch.arange(first, last, device=row.device)
    if value is not None:
        added = value.new_ones([last - first] + src.sizes()[2:])  # noqa: RUF005
        if values is not None:
            fits = values.dim() < added.dim() or values.size(0) in [1, last - first]
            assert fits, f"values has {values.numel()} items for {last - first} diagonal places"
            added[:] = values
        value = torch.cat([value, added])
    row, col = torch.cat([row, diagonal]), torch.cat([col, diagonal + k])
    return _with_counts_like(src, around(of_entries(row, col, value, src.sparse_sizes(), False)))


@method()
def fill_diag(src: SparseTensor, fill_value: float, k: int = 0) -> SparseTensor:
    value = src.storage.value()
    return set_diag(src, value if value is None else value.new_full([1], fill_value), k)


@method()
def get_diag(src: SparseTensor) -> Tensor:
    row, col, _ = src.coo()
    value = src._values_or_ones(None)
    entries = (row == col).nonzero()[:, 0]
    diagonal = value.new_zeros([min(src.sparse_size(0), src.sparse_size(1))] + src.sizes()[2:])  # noqa: RUF005
    diagonal[row[entries]] = value[entries]
    return diagonal
