"""Matrices on top of each other, side by side, or along the diagonal."""

from typing import Dict, List, Tuple, Union

import torch
from torch import Tensor

from . import _checks
from .tensor import SparseTensor, around

__all__ = ["cat", "cat_diag", "cat_first", "cat_second"]


def cat(tensors: List[SparseTensor], dim: Union[int, Tuple[int, int], List[int]]) -> SparseTensor:
    """A `dim` of (0, 1) is the diagonal. If one matrix has no values, neither has the result."""
    assert len(tensors) > 0, "tensors is empty"
    if not isinstance(dim, int):
        dims = dim if isinstance(dim, list) else list(dim)
        assert sorted(dims) == [0, 1], "dim has to be one dimension, or (0, 1)"
        return cat_diag(tensors)
    axis = _checks.dimension(dim, tensors[0].sizes())
    if axis < 2:
        return _stacked(tensors, axis == 0, axis == 1)
    values = [each._values_or_ones(None) for each in tensors]
    return tensors[0].set_value(torch.cat(values, axis - 1), "coo")


def cat_first(tensors: List[SparseTensor]) -> SparseTensor:
    return _stacked(tensors, True, False)


def cat_second(tensors: List[SparseTensor]) -> SparseTensor:
    return _stacked(tensors, False, True)


def cat_diag(tensors: List[SparseTensor]) -> SparseTensor:
    return _stacked(tensors, True, True)


def _starts(sizes: List[int], advances: bool) -> List[int]:
    """Where each part begins, and then the whole size."""
    starts = [0]
    for size in sizes:
        starts.append(starts[-1] + size if advances else 0)
    return starts if advances else starts[1:] + [max(sizes)]  # noqa: RUF005


def _stacked(tensors: List[SparseTensor], down: bool, right: bool) -> SparseTensor:
    rows = _starts([each.sparse_size(0) for each in tensors], down)
    cols = _starts([each.sparse_size(1) for each in tensors], right)
    entries = _starts([each.nnz() for each in tensors], True)
    unshifted = [0] * len(tensors)
    # The layouts that can be joined, and what each part's numbers go up by.
    shifts = {"row": rows, "col": cols, "value": unshifted}
    if down:
        shifts.update({"rowptr": entries, "rowcount": unshifted})
    if right:
        shifts.update({"colptr": entries, "colcount": unshifted})
    if down and right:
        shifts.update({"csr2csc": entries, "csc2csr": entries})
    if not (down and all([each.storage.has_rowptr() for each in tensors])):  # noqa: C419
        for each in tensors:
            each.storage.row()
    parts = [each.storage._tensors() for each in tensors]
    joined: Dict[str, Tensor] = {}
    for name, steps in shifts.items():
        if all([name in part for part in parts]):  # noqa: C419
            joined[name] = _joined([part[name] for part in parts], steps, name.endswith("ptr"))
    storage = tensors[0].storage._of_tensors(joined, (rows[-1], cols[-1]))
    if not down:
        storage._sort_()
    return around(storage)


def _joined(parts: List[Tensor], shifts: List[int], pointers: bool) -> Tensor:
    shifted = parts[:1]
    for part, shift in zip(parts[1:], shifts[1:]):
        rest = part[1:] if pointers else part
        shifted.append(rest + shift if shift != 0 else rest)
    return torch.cat(shifted)
