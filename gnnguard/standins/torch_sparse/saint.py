"""Induced subgraphs."""

from typing import Tuple

from torch import Tensor

from ...graph.sampling import adjacency
from ._python import method
from .storage import of_entries
from .tensor import SparseTensor, around

__all__ = ["saint_subgraph"]


@method()
def saint_subgraph(src: SparseTensor, node_idx: Tensor) -> Tuple[SparseTensor, Tensor]:
    """Also where its entries were. Within a row they keep that order."""
    row, col, entries = adjacency.induced_op(node_idx, src.storage.rowptr(), src.storage.col())
    sizes = node_idx.numel(), node_idx.numel()
    return around(of_entries(row, col, src._values_at(entries), sizes)), entries
