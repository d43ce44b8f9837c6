"""The products of dgl.sparse, with its shapes and its checks."""

from __future__ import annotations

import torch
from torch import Tensor

from ...graph.sparse.chains import values_of
from ...graph.sparse.products import SDDMM, SpMM
from .matrix import SITE, Matrix, Pattern, from_diag


def spmm(matrix: Matrix, dense: Tensor) -> Tensor:
    values = matrix.values
    batched = values.dim() == 2 and dense.dim() == 3 and dense.size(2) == values.size(1)
    if (
        not (batched or (values.dim() == 1 and dense.dim() in (1, 2)))
        or len(dense) != matrix.shape()[1]
    ):
        _refuse_shapes("SpMM", matrix, dense)
    _check_alike("SpMM", values, dense)
    if batched:
        layers = zip(values.unbind(1), dense.unbind(2))
        return torch.stack([SpMM.apply(SITE, matrix.pattern, 0, *layer) for layer in layers], 2)
    product = SpMM.apply(
        SITE, matrix.pattern, 0, values, dense[:, None] if dense.dim() == 1 else dense
    )
    return product[:, 0] if dense.dim() == 1 else product


def sddmm(matrix: Matrix, left: Tensor, right: Tensor) -> Matrix:
    left = left[:, None] if left.dim() == 1 else left
    right = right[None] if right.dim() == 1 else right
    fits = left.dim() == right.dim() <= 3 and left.shape[1:] == (len(right), *right.shape[2:])
    if not fits or [len(left), right.size(1)] != matrix.shape():
        _refuse_shapes("SDDMM", matrix, left, right)
    _check_alike("SDDMM", left, right)
    values = matrix.values
    if left.dim() == 3:
        layers = zip(left.unbind(2), right.unbind(2))
        dots = torch.stack([SDDMM.apply(SITE, matrix.pattern, a, b.t()) for a, b in layers], 1)
        return Matrix(matrix.pattern, dots * (values[:, None] if values.dim() == 1 else values))
    dots = SDDMM.apply(SITE, matrix.pattern, left, right.t())
    return Matrix(matrix.pattern, values * (dots if values.dim() == 1 else dots[:, None]))


def spspmm(left: Matrix, right: Matrix) -> Matrix:
    shape = [left.shape()[0], right.shape()[1]]
    if left.shape()[1] != right.shape()[0] or left.values.dim() != 1 or right.values.dim() != 1:
        SITE.refuse(
            f"SpSpMM: cannot multiply {left.shape()} by {right.shape()}",
            "Use matching sizes and scalar values",
            kind="wrong shape",
            value=right.shape(),
        )
    _check_alike("SpSpMM", left.values, right.values)
    if left.is_diag() and right.is_diag():
        common = min(left.nnz(), right.nnz())
        values = left.values[:common] * right.values[:common]
        return from_diag(torch.nn.functional.pad(values, (0, min(shape) - common)), shape)
    for dim, (scale, other) in enumerate([(left, right), (right, left)]):
        if scale.is_diag() and scale.shape()[0] == scale.shape()[1]:
            return Matrix(other.pattern, other.values * scale.values[other.indices()[dim]])
    if not (left.is_diag() or right.is_diag()) and (left.has_duplicate() or right.has_duplicate()):
        SITE.refuse(
            "SpSpMM: a matrix has duplicate indices", "Call coalesce() first", kind="bad value"
        )
    factors = (
        torch.sparse_coo_tensor(
            m.indices().long(), m.values, m.shape(), check_invariants=False
        ).coalesce()
        for m in (left, right)
    )
    product = torch.sparse.mm(*factors).coalesce()
    values = values_of(product, (left.indices(), left.values), (right.indices(), right.values))
    return Matrix(Pattern(product.indices(), shape), values)


def _refuse_shapes(product: str, matrix: Matrix, *dense: Tensor) -> None:
    SITE.refuse(
        f"{product}: Invalid input shapes: the matrix is {matrix.shape()} with values of shape "
        f"{list(matrix.values.shape)}, and the dense input is {[list(d.shape) for d in dense]}",
        "Match the inner sizes, and the last one of a batch",
        kind="wrong shape",
        value=matrix.shape(),
    )


def _check_alike(product: str, first: Tensor, second: Tensor) -> None:
    if (first.dtype, first.device) != (second.dtype, second.device):
        problem = (
            f"{product}: {first.dtype} on {first.device} meets {second.dtype} on {second.device}"
        )
        SITE.refuse(
            problem,
            "Use the same dtype and the same device",
            kind="wrong dtype",
            value=str(second.dtype),
        )
