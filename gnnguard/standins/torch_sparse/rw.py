"""Random walks."""

from torch import Tensor

from ...graph import pointer_ops
from ._python import method
from .tensor import SparseTensor

__all__ = ["random_walk"]


@method()
def random_walk(src: SparseTensor, start: Tensor, walk_length: int) -> Tensor:
    """A walk stays at a node whose row is empty, or is past the last row."""
    if src.sparse_size(0) < src.sparse_size(1):
        src = src.sparse_resize((src.sparse_size(1), src.sparse_size(1)))
    rowptr, col, _ = src.csr()
    return pointer_ops.random_walk(rowptr, col, start, walk_length, 1.0, 1.0)
