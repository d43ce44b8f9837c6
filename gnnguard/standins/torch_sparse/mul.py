"""Products, place by place."""

from typing import Optional, Union

import torch
from torch import Tensor

from ...graph.sparse.order import sort_pairs
from ._entrywise import aligned, at_entries, common_sizes, in_row_order
from ._python import method
from .storage import of_entries
from .tensor import SparseTensor, around

__all__ = ["mul", "mul_", "mul_nnz", "mul_nnz_"]


@method("__mul__", "__rmul__")
def mul(src: SparseTensor, other: Union[Tensor, SparseTensor]) -> SparseTensor:
    if isinstance(other, Tensor):
        value, factors = src.storage.value(), at_entries(src, other)
        return src.set_value(factors if value is None else aligned(value, factors) * value, "coo")
    assert isinstance(other, SparseTensor), "other has to be a Tensor or a SparseTensor"
    return _where_both(src, other)


def _where_both(src: SparseTensor, other: SparseTensor) -> SparseTensor:
    row, col, value = src.coo()
    more_row, more_col, more_value = other.coo()
    if value is None or more_value is None:
        raise ValueError("src and other both need values. Call fill_value(1.0) first")
    if not (src.is_coalesced() and other.is_coalesced()):
        raise ValueError("src or other is not coalesced. Call coalesce() first")
    sizes = common_sizes(src, other)
    row, col, order = sort_pairs(torch.cat([row, more_row]), torch.cat([col, more_col]), sizes)
    shared = ((row[1:] == row[:-1]) & (col[1:] == col[:-1])).nonzero()[:, 0]
    products = value[order[shared]] * more_value[order[shared + 1] - src.nnz()]
    return around(of_entries(row[shared], col[shared], products, sizes))


@method("__imul__")
def mul_(src: SparseTensor, other: Tensor) -> SparseTensor:
    value, factors = src.storage.value(), at_entries(src, other)
    return src.set_value_(factors if value is None else value.mul_(aligned(value, factors)), "coo")


@method()
def mul_nnz(src: SparseTensor, other: Tensor, layout: Optional[str] = None) -> SparseTensor:
    value, factors = src.storage.value(), in_row_order(src, other, layout)
    return src.set_value(factors if value is None else value * factors.to(value.dtype), "coo")


@method()
def mul_nnz_(src: SparseTensor, other: Tensor, layout: Optional[str] = None) -> SparseTensor:
    value, factors = src.storage.value(), in_row_order(src, other, layout)
    return src.set_value_(factors if value is None else value.mul_(factors.to(value.dtype)), "coo")
