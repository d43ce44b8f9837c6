"""An index and its values, times a dense matrix."""

import torch
from torch import Tensor

from ...guards.mode import readable
from ..torch_scatter.scatter import scatter_sum
from . import _checks

__all__ = ["spmm"]


def spmm(index: Tensor, value: Tensor, m: int, n: int, matrix: Tensor) -> Tensor:
    """In torch's own ops, as in the real package, so every kind of derivative works."""
    dense = matrix if matrix.dim() > 1 else matrix[:, None]
    if not torch.jit.is_scripting():
        if dense.size(-2) != n:
            _checks.refuse_shape(_checks.SITE, "matrix", matrix, f"It needs n = {n} rows")
        if value.dim() > 0 and value.size(-1) not in (1, index.size(1)):
            _checks.refuse_shape(_checks.SITE, "value", value, "Give one per column of index")
        if readable(index):
            _checks.extents(index, m, n)
    terms = value.unsqueeze(-1) * dense.index_select(-2, index[1])
    return scatter_sum(terms, index[0], -2, None, m)
