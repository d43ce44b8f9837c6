"""What dgl.sparse looks for under torch.ops.dgl_sparse."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor

from ...graph.reduce.by_index import shared_extremes
from ...guards.indices import check_ids
from ...guards.values import MAX_TERMS
from ...tensors import broadcast
from ..opaque import opaque
from . import products
from .matrix import SITE, Matrix, Pattern, from_coo, from_csr, from_diag

_REDUCTIONS = {"sum": "sum", "smin": "amin", "smax": "amax", "smean": "mean", "sprod": "prod"}


def reduce(matrix: Matrix, reduction: str, dim: int | None) -> Tensor:
    if reduction not in _REDUCTIONS or dim not in (None, 0, 1):
        SITE.refuse(
            f"unknown reduce function {reduction!r} or dim {dim}",
            f"Use one of {list(_REDUCTIONS)}, and 0 or 1",
            kind="bad value",
            value=(reduction, dim),
        )
    values = matrix.values
    if dim is None:
        return getattr(values, _REDUCTIONS[reduction])(0)
    groups = matrix.indices()[1 - dim]
    count = matrix.shape()[1 - dim]
    if reduction in ("smin", "smax"):
        return shared_extremes(values, groups, 0, count, reduction == "smax")
    out = values.new_zeros(count, *values.shape[1:])
    ids = broadcast(groups.long(), values, 0)
    return out.scatter_reduce(0, ids, values, _REDUCTIONS[reduction], include_self=False)


def softmax(matrix: Matrix, dim: int) -> Matrix:
    if matrix.values.dtype in MAX_TERMS:
        wide = softmax(Matrix(matrix.pattern, matrix.values.float()), dim)
        return Matrix(matrix.pattern, wide.values.to(matrix.values.dtype))
    groups = matrix.indices()[1 - dim].long()
    peaks = reduce(Matrix(matrix.pattern, matrix.values.detach()), "smax", dim)
    powers = (matrix.values - peaks[groups]).exp()
    return Matrix(
        matrix.pattern, powers / reduce(Matrix(matrix.pattern, powers), "sum", dim)[groups]
    )


def add(left: Matrix, right: Matrix) -> Matrix:
    _check_same_kind(left, right)
    if left.is_diag() and right.is_diag():
        return Matrix(left.pattern, left.values + right.values)
    both = Pattern(torch.cat([left.indices(), right.indices()], 1), left.shape())
    return Matrix(both, torch.cat([left.values, right.values])).coalesce()


def multiply(left: Matrix, right: Matrix) -> Matrix:
    if left.is_diag() and right.is_diag():
        _check_same_kind(left, right)
        return Matrix(left.pattern, left.values * right.values)
    ours, theirs = _shared_positions(left, right)
    return Matrix(
        Pattern(left.indices()[:, ours], left.shape()), left.values[ours] * right.values[theirs]
    )


def divide(left: Matrix, right: Matrix) -> Matrix:
    ours, theirs = _shared_positions(left, right)
    if not len(ours) == left.nnz() == right.nnz():
        SITE.refuse(
            "the two matrices have different sparsities",
            "Divide at the same positions only",
            kind="lengths disagree",
            value=right.nnz(),
        )
    return Matrix(left.pattern, left.values / right.values[theirs[ours.argsort()]])


def _shared_positions(left: Matrix, right: Matrix) -> tuple[Tensor, Tensor]:
    """Which values of each stand where the other has one too, in row-major order."""
    _check_same_kind(left, right)
    if left.has_duplicate() or right.has_duplicate():
        SITE.refuse("a matrix has duplicate positions", "Call coalesce() first", kind="bad value")
    keys, order = torch.cat([left.pattern.keys(), right.pattern.keys()]).sort(stable=True)
    twice = keys[1:] == keys[:-1]
    return order[:-1][twice], order[1:][twice] - left.nnz()


def _check_same_kind(left: Matrix, right: Matrix) -> None:
    kinds = [f"{m.shape()} of {m.values.dtype} on {m.device()}" for m in (left, right)]
    if kinds[0] != kinds[1]:
        SITE.refuse(
            f"one matrix is {kinds[0]}, the other {kinds[1]}",
            "Make them alike",
            kind="wrong shape",
            value=right.shape(),
        )


def compact(matrix: Matrix, dim: int, leading: Tensor | None) -> tuple[Matrix, Tensor]:
    """Keep the leading rows or columns, then the other occupied ones in ascending order."""
    ids = matrix.indices()[dim]
    leading = ids[:0] if leading is None else leading.to(ids.dtype)
    check_ids(SITE, "leading_indices", leading, matrix.shape()[dim], ("rows", "columns")[dim])
    kept = torch.cat([leading, ids[~torch.isin(ids, leading)].unique()])
    ascending, order = kept.sort()
    indices = matrix.indices().clone()
    shape = list(matrix.shape())
    indices[dim] = order[torch.searchsorted(ascending, ids.contiguous())]
    shape[dim] = len(kept)
    return Matrix(Pattern(indices, shape), matrix.values), kept


def _reduce_with(reduction: str, matrix: Matrix, dim: int | None) -> Tensor:
    return reduce(matrix, reduction, dim)


_OPS: dict[str, Any] = {
    "from_coo": from_coo,
    "from_csr": from_csr,
    "from_csc": lambda ptr, rows, values, shape: from_csr(
        ptr, rows, values, shape[::-1]
    ).transpose(),
    "from_diag": from_diag,
    "val_like": lambda matrix, values: Matrix(matrix.pattern, values),
    "spsp_add": add,
    "spsp_mul": multiply,
    "spsp_div": divide,
    "spmm": products.spmm,
    "sddmm": products.sddmm,
    "spspmm": products.spspmm,
    "softmax": softmax,
    "compact": compact,
    "reduce": reduce,
    **{name: functools.partial(_reduce_with, name) for name in _REDUCTIONS},
}
OPS = {name: opaque(op) for name, op in _OPS.items()}
