"""The ids of a sparse matrix, which torch takes on trust."""

from __future__ import annotations

import weakref
from typing import Any

import torch
from torch import Tensor

from ..core import settings
from ..core.site import Site
from . import memo
from .indices import check_ids, check_pointers, in_range
from .mode import eager, readable

# By layout: the pointers, the ids, and the dimension that those count.
_COMPRESSED = {
    "torch.sparse_csr": ("crow_indices", "col_indices", 1),
    "torch.sparse_csc": ("ccol_indices", "row_indices", 0),
}
# By a matrix's id. Its index tensors are new objects at each access, so `memo` would not know them.
_passed: dict[int, object] = {}


def check_matrix(site: Site, name: str, matrix: Any) -> None:
    """Once for each matrix. Anything but a sparse matrix of torch's passes."""
    if not isinstance(matrix, Tensor) or matrix.layout is torch.strided or not eager():
        return
    pointers, part, dim = _COMPRESSED.get(str(matrix.layout), (None, "_indices", 0))
    if pointers is None and not matrix.is_sparse:
        return
    ids = getattr(matrix, part)()
    if not readable(ids) or ids.shape[:-1] != (() if pointers else (2,)):
        return
    state = ids.data_ptr(), ids.shape, matrix.shape
    if _passed.get(id(matrix)) == state and not settings.active.strict:
        return
    if pointers:
        check_pointers(site, f"{name}.{pointers}()", getattr(matrix, pointers)(), len(ids))
        check_ids(site, f"{name}.{part}()", ids, matrix.size(dim))
    else:
        for row in (0, 1):
            check_ids(site, f"{name}.indices()[{row}]", ids[row], matrix.size(row))
    if id(matrix) not in _passed:
        weakref.finalize(matrix, _passed.pop, id(matrix), None)
    _passed[id(matrix)] = state


def check_columns(site: Site, name: str, matrix: Any, count: int) -> None:
    """For a SparseTensor, which `trust_data` leaves unchecked. Anything else passes."""
    if type(matrix).__name__ != "SparseTensor" or not eager():
        return
    ids = matrix.storage.col()
    if len(ids) and not memo.passes_once(
        [ids], ("columns", count), lambda: in_range(ids, (count,))
    ):
        check_ids(site, f"{name}'s col", ids, count)
