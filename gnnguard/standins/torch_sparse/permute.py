"""The nodes in another order."""

from torch import Tensor

from ._python import method
from .index_select import index_select
from .tensor import SparseTensor

__all__ = ["permute"]


@method()
def permute(src: SparseTensor, perm: Tensor) -> SparseTensor:
    assert src.is_quadratic(), f"src has the sizes {src.sizes()}, and has to be square"
    return index_select(index_select(src, 1, perm), 0, perm)
