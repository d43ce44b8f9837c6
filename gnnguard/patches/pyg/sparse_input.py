"""torch does not check a sparse matrix's ids, and its products read wherever those point."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.mode import on_cpu
from ...guards.sparse import check_columns, check_matrix
from ..expect import expect_refusal

PATCH = Patch(__name__)
_SITE = PATCH.site("spmm")


@PATCH.wraps("torch_geometric.utils:spmm")
def _spmm(call: Callable[..., Tensor], src: Any, other: Any, reduce: str) -> Tensor:
    # Elsewhere, each matrix that a layer derives would cost a sync. Stock layers check their input.
    if isinstance(other, Tensor) and on_cpu(other):
        check_matrix(_SITE, "adj_t", src)
        if other.dim() > 1:
            check_columns(_SITE, "adj_t", src, other.size(-2))
    return call(src, other, reduce)


def reproduce() -> None:
    from torch_geometric.utils import spmm

    matrix = torch.sparse_csr_tensor(torch.tensor([0, 1, 1]), torch.tensor([2]), [1.0], (2, 2))
    rows = torch.ones(3, 1)[:2]
    expect_refusal("adj_t", lambda: spmm(matrix, rows, "max"), "column 2 of 2 is read")
