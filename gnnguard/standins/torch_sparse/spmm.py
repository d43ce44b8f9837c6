"""An index and its values, times a dense matrix."""

import torch
from torch import Tensor

from . import _checks
from .matmul import spmm_sum
from .tensor import SparseTensor

__all__ = ["spmm"]


def spmm(index: Tensor, value: Tensor, m: int, n: int, matrix: Tensor) -> Tensor:
    dense = matrix if matrix.dim() > 1 else matrix[:, None]
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if dense.size(-2) != n:
            _checks.refuse_shape(_checks.SITE, "matrix", matrix, f"It needs n = {n} rows")
    dense = dense.to(torch.promote_types(dense.dtype, value.dtype))
    row, col = index[0].long(), index[1].long()
    if value.dim() == 1 and value.numel() == row.numel():
        return spmm_sum(SparseTensor(row, None, col, value, (m, n), False, False), dense)
    # Values that broadcast, such as one set for each matrix of a batch.
    sizes = _checks.extent("row", row, m, False), _checks.extent("col", col, n, False)
    terms = value[..., None] * dense.index_select(-2, col)
    shape = list(terms.size()[:-2]) + [sizes[0], terms.size(-1)]  # noqa: RUF005
    return terms.new_zeros(shape).index_add(-2, row, terms)
