"""One row or column, and indexing with brackets."""

import operator
from typing import Any

import torch

from . import _checks
from ._python import method
from .index_select import index_select
from .masked_select import masked_select
from .narrow import narrow
from .tensor import SparseTensor

__all__ = ["select"]


@method()
def select(src: SparseTensor, dim: int, idx: int) -> SparseTensor:
    """The dimension stays, with a size of 1."""
    return narrow(src, dim, idx, 1)


@method()
def __getitem__(src: SparseTensor, index: Any) -> SparseTensor:
    """Each item selects in its own dimension, and no dimension is dropped."""
    items = list(index) if isinstance(index, tuple) else [index]
    gaps = [place for place, item in enumerate(items) if item is ...]
    if len(gaps) > 1 or len(items) - len(gaps) > src.dim():
        problem = f"the index has {len(items)} items for the sizes {src.sizes()}"
        remedy = "Give one per dimension at most, and one ellipsis at most"
        _checks.SITE.refuse(problem, remedy, kind="out of range", value=len(items))
    for place, item in enumerate(items):
        if item is not ...:
            src = _selected(src, place - len(items) if gaps and place > gaps[0] else place, item)
    return src


def _selected(src: SparseTensor, dim: int, item: Any) -> SparseTensor:
    size = src.size(dim)
    if isinstance(item, slice):
        start, stop, step = item.indices(size)
        if step != 1:
            return index_select(src, dim, torch.tensor(range(start, stop, step), dtype=torch.long))
        if dim % src.dim() == 1 and item.stop is not None and item.stop > size:
            stop = operator.index(item.stop)  # the real package adds empty columns too
            start = max(start, operator.index(item.start or 0))
        return narrow(src, dim, start, max(stop - start, 0))
    if isinstance(item, int):
        if not -size <= item < size:
            problem = f"the index {item} is out of range for the size {size}"
            _checks.SITE.refuse(problem, "Choose one below that", kind="out of range", value=item)
        return select(src, dim, item)
    ids = torch.as_tensor(item)
    if ids.dtype == torch.bool:
        return masked_select(src, dim, ids)
    return index_select(src, dim, torch.atleast_1d(ids if ids.numel() else ids.long()))
