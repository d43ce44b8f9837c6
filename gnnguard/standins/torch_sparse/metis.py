"""Partitions, which need PyMetis."""

from typing import Optional, Tuple

from torch import Tensor

from ...core.site import Site
from ...graph.sparse import partition as metis
from ...graph.sparse.order import counts_of, pointers_of
from ...tensors import stable_order
from ._python import method
from .permute import permute
from .tensor import SparseTensor

__all__ = ["partition"]

SITE = Site("partition")


@method()
def partition(
    src: SparseTensor,
    num_parts: int,
    recursive: bool = False,
    weighted: bool = False,
    node_weight: Optional[Tensor] = None,
    balance_edge: bool = False,
) -> Tuple[SparseTensor, Tensor, Tensor]:
    """The matrix with its nodes grouped by part, where each part begins, and the nodes' order."""
    if balance_edge and node_weight is not None:
        SITE.refuse("balance_edge and node_weight are both set", "Choose one", kind="bad value")
    rowptr, col, value = src.csr()
    if balance_edge:
        node_weight = src.storage.colcount()
    parts = metis.run(
        SITE, rowptr, col, value if weighted else None, node_weight, num_parts, recursive
    )
    order = stable_order(parts)
    grouped = src if num_parts == 1 else permute(src, order)
    return grouped, pointers_of(counts_of(parts, num_parts)), order
