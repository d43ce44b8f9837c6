"""Reductions of the entries. The places without one do not count."""

from typing import Optional

import torch
from torch import Tensor

from ..torch_scatter.scatter import scatter
from ..torch_scatter.segment_csr import segment_csr
from . import _checks
from ._python import method
from .tensor import SparseTensor

__all__ = ["max", "mean", "min", "reduction", "sum"]


def _along(value: Tensor, dim: int, reduce: str) -> Tensor:
    if reduce in ["min", "max"]:
        return value.max(dim)[0] if reduce == "max" else value.min(dim)[0]
    return value.mean(dim) if reduce == "mean" else value.sum(dim)


def _of_ones(src: SparseTensor, dim: Optional[int], reduce: str) -> Tensor:
    """As in the real package, all but a sum are 1 for an empty row too."""
    if dim is None:
        counts = src.storage.col().new_full([], src.nnz())
    else:
        counts = src.storage.colcount() if dim == 0 else src.storage.rowcount()
    return (counts if reduce == "sum" else torch.ones_like(counts)).to(src.dtype())


def reduction(src: SparseTensor, dim: Optional[int] = None, reduce: str = "sum") -> Tensor:
    reduce = _checks.reduction(reduce)
    axis = dim if dim is None else _checks.dimension(dim, src.sizes())
    value = src.storage.value()
    if value is None:
        return _of_ones(src, axis, reduce)
    if axis is None:
        if reduce in ["min", "max"]:  # these share the gradient among ties
            return value.max() if reduce == "max" else value.min()
        return _along(value.flatten(), 0, reduce)
    if axis == 0:
        return scatter(value, src.storage.col(), 0, None, src.sparse_size(1), reduce)
    if axis == 1:
        return segment_csr(value, src.storage.rowptr(), None, reduce)
    return _along(value, axis - 1, reduce)


@method()
def sum(src: SparseTensor, dim: Optional[int] = None) -> Tensor:
    return reduction(src, dim, "sum")


@method()
def mean(src: SparseTensor, dim: Optional[int] = None) -> Tensor:
    return reduction(src, dim, "mean")


@method()
def min(src: SparseTensor, dim: Optional[int] = None) -> Tensor:
    return reduction(src, dim, "min")


@method()
def max(src: SparseTensor, dim: Optional[int] = None) -> Tensor:
    return reduction(src, dim, "max")
