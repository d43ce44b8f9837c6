"""To and from torch's sparse tensors and SciPy's matrices."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import _checks
from ._python import TensorMethods
from .storage import get_layout
from .tensor import SparseTensor

__all__ = ["from_scipy", "from_torch_sparse", "to_scipy", "to_torch_sparse"]


def to_torch_sparse(index: Tensor, value: Tensor, m: int, n: int) -> Tensor:
    return torch.sparse_coo_tensor(index, value, _checks.extents(index, m, n))


def from_torch_sparse(A: Tensor) -> tuple[Tensor, Tensor]:
    coalesced = A.coalesce()
    return coalesced.indices(), coalesced.values()


def _arrays(*tensors: Tensor) -> list[Any]:
    return [tensor.detach().cpu().numpy() for tensor in tensors]


def to_scipy(index: Tensor, value: Tensor, m: int, n: int) -> Any:
    import scipy.sparse

    data, row, col = _arrays(value, index[0], index[1])
    return scipy.sparse.coo_matrix((data, (row, col)), shape=(m, n))


def from_scipy(A: Any) -> tuple[Tensor, Tensor]:
    entries = A.tocoo()
    ids = [torch.tensor(side, dtype=torch.long) for side in (entries.row, entries.col)]
    return torch.stack(ids), torch.tensor(entries.data)


def _matrix_from_scipy(mat: Any, has_value: bool = True) -> SparseTensor:
    index, value = from_scipy(mat.tocsr())
    matrix = SparseTensor.from_edge_index(index, value if has_value else None, mat.shape[:2])
    matrix.storage.rowptr()
    return matrix


def _matrix_to_scipy(
    src: SparseTensor, layout: str | None = None, dtype: torch.dtype | None = None
) -> Any:
    import scipy.sparse

    if src.dim() > 2:
        remedy = "SciPy takes one number per entry"
        _checks.refuse_shape(_checks.SITE, "value", src._values_or_ones(None), remedy)
    layout = get_layout(layout)
    major, minor, value = getattr(src, layout)()
    data, major, minor = _arrays(
        src._values_or_ones(dtype) if value is None else value, major, minor
    )
    parts = (data, (major, minor)) if layout == "coo" else (data, minor, major)
    return getattr(scipy.sparse, f"{layout}_matrix")(parts, shape=src.sparse_sizes())


TensorMethods.from_scipy = staticmethod(_matrix_from_scipy)  # type: ignore[attr-defined]
TensorMethods.to_scipy = _matrix_to_scipy  # type: ignore[attr-defined]
