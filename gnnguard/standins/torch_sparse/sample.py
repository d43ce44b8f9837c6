"""Random neighbours."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ...graph.sampling import adjacency
from . import _checks
from ._python import method
from .tensor import SparseTensor

__all__ = ["sample", "sample_adj"]


@method()
def sample(src: SparseTensor, num_neighbors: int, subset: Optional[Tensor] = None) -> Tensor:
    """So many of each row's columns, with replacement. An empty row gets its own id."""
    assert num_neighbors >= 0, f"num_neighbors is {num_neighbors}, and has to be at least 0"
    rows = torch.arange(src.sparse_size(0), device=src.device())
    if subset is not None:
        subset = torch.as_tensor(subset)
        is_mask = subset.dtype == torch.bool
        rows = rows[subset if is_mask else _checks.positions("subset", subset, rows.numel())]
    rowptr, col, _ = src.csr()
    counts = src.storage.rowcount()[rows, None]
    draws = torch.rand([rows.numel(), num_neighbors], device=src.device()) * counts
    if src.nnz() == 0:
        return rows[:, None].repeat(1, num_neighbors)
    entries = rowptr[rows, None] + torch.minimum(draws.long(), counts - 1)
    return torch.where(counts > 0, col[entries], rows[:, None])


@method()
def sample_adj(
    src: SparseTensor, subset: Tensor, num_neighbors: int, replace: bool = False
) -> Tuple[SparseTensor, Tensor]:
    """The sampled rows, and the node that each column stands for, `subset` first."""
    rowptr, col, _ = src.csr()
    rowptr, col, nodes, entries = adjacency.one_hop_op(rowptr, col, subset, num_neighbors, replace)
    sizes = subset.numel(), nodes.numel()
    return SparseTensor(None, rowptr, col, src._values_at(entries), sizes, True, True), nodes
