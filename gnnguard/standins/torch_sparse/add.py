"""Sums. A dense term is added to the entries alone."""

from typing import Optional, Union

import torch
from torch import Tensor

from ._entrywise import aligned, at_entries, common_sizes, in_row_order
from ._python import method
from .storage import merged
from .tensor import SparseTensor, around

__all__ = ["add", "add_", "add_nnz", "add_nnz_"]


@method("__add__", "__radd__")
def add(src: SparseTensor, other: Union[Tensor, SparseTensor]) -> SparseTensor:
    if isinstance(other, Tensor):
        value, terms = src.storage.value(), at_entries(src, other)
        return src.set_value(terms + 1 if value is None else aligned(value, terms) + value, "coo")
    if not isinstance(other, SparseTensor):
        raise NotImplementedError("other has to be a Tensor or a SparseTensor")
    row, col, value = src.coo()
    more_row, more_col, more_value = other.coo()
    values = None if value is None or more_value is None else torch.cat([value, more_value])
    rows, cols = torch.cat([row, more_row]), torch.cat([col, more_col])
    return around(merged(rows, cols, values, common_sizes(src, other), "sum"))


@method("__iadd__")
def add_(src: SparseTensor, other: Tensor) -> SparseTensor:
    value, terms = src.storage.value(), at_entries(src, other)
    return src.set_value_(terms + 1 if value is None else value.add_(aligned(value, terms)), "coo")


@method()
def add_nnz(src: SparseTensor, other: Tensor, layout: Optional[str] = None) -> SparseTensor:
    value, terms = src.storage.value(), in_row_order(src, other, layout)
    return src.set_value(terms + 1 if value is None else value + terms.to(value.dtype), "coo")


@method()
def add_nnz_(src: SparseTensor, other: Tensor, layout: Optional[str] = None) -> SparseTensor:
    value, terms = src.storage.value(), in_row_order(src, other, layout)
    return src.set_value_(terms + 1 if value is None else value.add_(terms.to(value.dtype)), "coo")
