"""Products of sparse matrices. SpMM and SDDMM are each other's gradient.

A `pattern` is anything with the `compress` method of `Pattern`.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...core.site import Site
from ...guards.indices import check_ids, check_pointers
from ...guards.mode import on_cpu
from ...kernels import in_plain_torch, products
from ...kernels.layout import Compressed
from .order import take


def _for_kernel(dense: Tensor) -> Tensor:
    """The CPU has no arithmetic in half precision."""
    halved = dense.is_floating_point() and dense.element_size() < 4 and on_cpu(dense)
    return (dense.float() if halved else dense).detach().contiguous()


def _compressed(
    site: Site, pattern: Any, dim: int, values: Tensor | None, dense: Tensor
) -> tuple[Compressed, Tensor | None]:
    """The matrix that multiplies `dense`, and the order of its entries in `values`."""
    ptr, ids, order = pattern.compress(dim)
    ptr = ptr.long().contiguous()
    ids = ids.long().contiguous()
    if on_cpu(ids):  # elsewhere torch's own kernels run, and check what they read
        check_pointers(site, "colptr" if dim else "rowptr", ptr, len(ids), whole=True)
        check_ids(site, "row" if dim else "col", ids, len(dense), "rows of the dense matrix")
    if values is not None:
        if values.shape != ids.shape:
            problem = f"value has shape {list(values.shape)} for {len(ids)} entries"
            site.refuse(problem, "Give one number each", kind="wrong shape", value=len(ids))
        values = values.detach() if order is None else take(values.detach(), order.long())
        values = values.to(dense.dtype).contiguous()
    return Compressed(ptr, ids, values), order


class SpMM(torch.autograd.Function):
    """matrix @ dense for dim 0, and matrix.T @ dense for dim 1."""

    @staticmethod
    def forward(
        ctx: Any, site: Site, pattern: Any, dim: int, values: Tensor | None, dense: Tensor
    ) -> Tensor:
        ctx.matrix = site, pattern
        ctx.dim = dim
        ctx.save_for_backward(values, dense if ctx.needs_input_grad[3] else None)
        ready = _for_kernel(dense)
        matrix, _ = _compressed(site, pattern, dim, values, ready)
        if len(matrix.ids) == 0 or dense.numel() == 0:
            return dense.new_zeros(len(matrix.ptr) - 1, dense.size(1))
        return products.sums(matrix, ready).to(dense.dtype)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        values, dense = ctx.saved_tensors
        wants_values, wants_dense = ctx.needs_input_grad[3:]
        sides = (dense, grad_output) if ctx.dim else (grad_output, dense)
        return (
            None,
            None,
            None,
            SDDMM.apply(*ctx.matrix, *sides) if wants_values else None,
            SpMM.apply(*ctx.matrix, 1 - ctx.dim, values, grad_output) if wants_dense else None,
        )


class SDDMM(torch.autograd.Function):
    """For each position (i, j), the dot product of rows[i] and columns[j]."""

    @staticmethod
    def forward(ctx: Any, site: Site, pattern: Any, rows: Tensor, columns: Tensor) -> Tensor:
        ctx.matrix = site, pattern
        ctx.save_for_backward(rows, columns)
        matrix, order = _compressed(site, pattern, 0, None, columns)
        if len(matrix.ids) == 0 or rows.numel() == 0:
            return rows.new_zeros(len(matrix.ids))
        dots = products.dots(matrix, _for_kernel(rows), _for_kernel(columns)).to(rows.dtype)
        return dots if order is None else torch.empty_like(dots).scatter_(0, order.long(), dots)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        rows, columns = ctx.saved_tensors
        wants_rows, wants_columns = ctx.needs_input_grad[2:]
        return (
            None,
            None,
            SpMM.apply(*ctx.matrix, 0, grad_output, columns) if wants_rows else None,
            SpMM.apply(*ctx.matrix, 1, grad_output, rows) if wants_columns else None,
        )


class Extremes(torch.autograd.Function):
    """The extreme term of each sum in matrix @ dense, and its entry. Values are in CSR order."""

    @staticmethod
    def forward(
        ctx: Any, site: Site, pattern: Any, largest: bool, values: Tensor | None, dense: Tensor
    ) -> tuple[Tensor, Tensor]:
        ready = _for_kernel(dense)
        matrix, _ = _compressed(site, pattern, 0, values, ready)
        if len(matrix.ids) == 0 or dense.numel() == 0:
            best = dense.new_zeros(len(matrix.ptr) - 1, dense.size(1))
            holders = torch.zeros_like(best, dtype=torch.long)
        else:
            best, holders = products.extremes(matrix, ready, largest)
        ctx.count = len(dense)
        needed = dense if ctx.needs_input_grad[3] else None
        ctx.places = matrix.ptr, matrix.ids  # not saved: `inference_mode` may have cached them
        ctx.save_for_backward(values, needed, holders)
        ctx.mark_non_differentiable(holders)
        ctx.set_materialize_grads(False)  # or torch fills a gradient for the holders with zeros
        return best.to(dense.dtype), holders

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
        ptr, ids = ctx.places
        values, dense, holders = ctx.saved_tensors
        wants_values, wants_dense = ctx.needs_input_grad[3:]
        grad_values = grad_dense = None
        if grad_output is not None and wants_values:
            entries = holders.long()  # one past the last where there is none
            sources = torch.nn.functional.pad(ids, (0, 1), value=len(dense))[entries]
            shares = torch.nn.functional.pad(dense, (0, 0, 0, 1)).gather(0, sources) * grad_output
            totals = shares.new_zeros(len(ids) + 1)
            grad_values = totals.scatter_add_(0, entries.flatten(), shares.flatten())[:-1]
        if grad_output is not None and wants_dense:
            spread, ready = in_plain_torch(products.spread), grad_output
            if not torch.is_grad_enabled():  # no second derivative is wanted
                spread, ready = products.spread, _for_kernel(grad_output)
                values = None if values is None else _for_kernel(values)
            grad_dense = spread(Compressed(ptr, ids, values), holders, ready, ctx.count)
        return None, None, None, grad_values, grad_dense
