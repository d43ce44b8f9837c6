"""Ranges of rows and columns."""

from typing import Dict, Tuple

import torch
from torch import Tensor

from . import _checks
from ._python import method
from .masked_select import masked_select_nnz
from .storage import of_entries
from .tensor import SparseTensor, around

__all__ = ["__narrow_diag__", "narrow"]


def _block(
    src: SparseTensor, start: Tuple[int, int], length: Tuple[int, int], diagonal: bool
) -> SparseTensor:
    """These rows have no entry outside these columns. If `diagonal`, the reverse holds too."""
    top, left = start
    bottom, right = top + length[0], left + length[1]
    if not 0 <= top <= bottom <= src.sparse_size(0):
        if not torch.jit.is_scripting():
            problem = f"start is {top} and length {length[0]}, in {src.sparse_size(0)} rows"
            _checks.SITE.refuse(problem, "Stay within them", kind="out of range", value=top)
        raise IndexError("start and length are out of range")
    storage = src.storage
    first, last = int(storage.rowptr()[top]), int(storage.rowptr()[bottom])
    # For each layout, the range that is kept, and what its numbers go down by.
    cuts = {"row": (first, last, top), "col": (first, last, left), "value": (first, last, 0)}
    cuts.update({"rowptr": (top, bottom + 1, first), "rowcount": (top, bottom, 0)})
    if diagonal:
        cuts.update({"colptr": (left, right + 1, first), "colcount": (left, right, 0)})
        cuts.update({"csr2csc": (first, last, first), "csc2csr": (first, last, first)})
    tensors: Dict[str, Tensor] = {}
    for name, tensor in storage._tensors().items():
        if name in cuts:
            begin, end, shift = cuts[name]
            tensors[name] = tensor[begin:end] if shift == 0 else tensor[begin:end] - shift
    return around(storage._of_tensors(tensors, length))


@method()
def narrow(src: SparseTensor, dim: int, start: int, length: int) -> SparseTensor:
    """Columns past the last one are empty."""
    dim = _checks.dimension(dim, src.sizes())
    start = start + src.size(dim) if start < 0 else start
    if dim == 0:
        return _block(src, (start, 0), (length, src.sparse_size(1)), False)
    if dim == 1:
        inside = (src.storage.col() >= start) & (src.storage.col() < start + length)
        row, col, value = masked_select_nnz(src, inside, "coo").coo()
        return around(of_entries(row, col - start, value, (src.sparse_size(0), length)))
    return src.set_value(src._values_or_ones(None).narrow(dim - 1, start, length), "coo")


@method()
def __narrow_diag__(
    src: SparseTensor, start: Tuple[int, int], length: Tuple[int, int]
) -> SparseTensor:
    """One of the matrices that `cat_diag` joined."""
    return _block(src, (int(start[0]), int(start[1])), (int(length[0]), int(length[1])), True)
