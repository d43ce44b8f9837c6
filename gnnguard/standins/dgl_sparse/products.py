"""Sparse-dense and sampled dense-dense products. Each is the other's gradient."""

from __future__ import annotations

import warnings
from typing import Any

import torch
from torch import Tensor

from .matrix import SITE, Matrix, Pattern, from_diag

_BLOCK_ELEMENTS = 2**20

with warnings.catch_warnings():  # torch says once that CSR tensors are in beta
    warnings.simplefilter("ignore")
    torch.zeros(1, 1, device="cpu").to_sparse_csr()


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
        return torch.stack([_SpMM.apply(matrix.pattern, 0, *layer) for layer in layers], 2)
    product = _SpMM.apply(matrix.pattern, 0, values, dense[:, None] if dense.dim() == 1 else dense)
    return product[:, 0] if dense.dim() == 1 else product


def sddmm(matrix: Matrix, left: Tensor, right: Tensor) -> Matrix:
    left, right = (
        left[:, None] if left.dim() == 1 else left,
        right[None] if right.dim() == 1 else right,
    )
    fits = left.dim() == right.dim() <= 3 and left.shape[1:] == (len(right), *right.shape[2:])
    if not fits or [len(left), right.size(1)] != matrix.shape():
        _refuse_shapes("SDDMM", matrix, left, right)
    _check_alike("SDDMM", left, right)
    values = matrix.values
    if left.dim() == 3:
        layers = zip(left.unbind(2), right.unbind(2))
        dots = torch.stack([_SDDMM.apply(matrix.pattern, a, b.t()) for a, b in layers], 1)
        return Matrix(matrix.pattern, dots * (values[:, None] if values.dim() == 1 else values))
    dots = _SDDMM.apply(matrix.pattern, left, right.t())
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
    return Matrix(Pattern(product.indices(), shape), product.values())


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


class _SpMM(torch.autograd.Function):
    """matrix @ dense for dim 0, and matrix.T @ dense for dim 1."""

    @staticmethod
    def forward(ctx: Any, pattern: Pattern, dim: int, values: Tensor, dense: Tensor) -> Tensor:
        ctx.pattern, ctx.dim = pattern, dim
        ctx.save_for_backward(values, dense)
        ptr, minor, order = pattern.compress(dim)
        values = values if order is None else values[order]
        # torch's kernels cover these two types on every device.
        dtype = (
            torch.float32
            if dense.is_floating_point() and dense.element_size() <= 4
            else torch.float64
        )
        parts = ptr.to(minor.dtype).contiguous(), minor.contiguous(), values.to(dtype).contiguous()
        matrix = torch.sparse_csr_tensor(*parts, (len(ptr) - 1, len(dense)), check_invariants=False)
        with torch.autocast(dense.device.type, enabled=False):
            return (matrix @ dense.to(dtype)).to(dense.dtype)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        (values, dense), wanted = ctx.saved_tensors, ctx.needs_input_grad
        sides = (dense, grad_output) if ctx.dim else (grad_output, dense)
        return (
            None,
            None,
            _SDDMM.apply(ctx.pattern, *sides) if wanted[2] else None,
            _SpMM.apply(ctx.pattern, 1 - ctx.dim, values, grad_output) if wanted[3] else None,
        )


class _SDDMM(torch.autograd.Function):
    """For each position (i, j), the dot product of rows[i] and columns[j]."""

    @staticmethod
    def forward(ctx: Any, pattern: Pattern, rows: Tensor, columns: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(rows, columns)
        rows, columns = rows.contiguous(), columns.contiguous()
        blocks = pattern.indices.split(max(_BLOCK_ELEMENTS // max(rows.size(1), 1), 1), 1)
        return torch.cat(
            [(rows.index_select(0, i) * columns.index_select(0, j)).sum(1) for i, j in blocks]
        )

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        (rows, columns), wanted = ctx.saved_tensors, ctx.needs_input_grad
        return (
            None,
            _SpMM.apply(ctx.pattern, 0, grad_output, columns) if wanted[1] else None,
            _SpMM.apply(ctx.pattern, 1, grad_output, rows) if wanted[2] else None,
        )
