"""The real torch_sparse's products: their backward passes, and long sums in half precision."""

from __future__ import annotations

from typing import Any, Callable

import torch
import torch_sparse
from torch import Tensor

from ...core.patch import Patch
from ...graph.derivatives import tied
from ...guards.mode import readable, worth_a_look
from ...guards.values import MAX_TERMS
from ...tensors import ptr_to_index
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("matmul")


class _Differentiable(torch.autograd.Function):
    """Upstream's backward pass gives the values. Under `create_graph`, this adds their formula."""

    @staticmethod
    def forward(ctx: Any, out: Tensor, averages: bool, *operands: Any) -> Tensor:
        ctx.averages = averages
        ctx.save_for_backward(*operands)
        ctx.mark_dirty(out)  # so that it need not be copied
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if not torch.is_grad_enabled():
            return grad, None, None, None, None, None
        _SITE.stepped_in("upstream's gradient has no derivative")
        ptr, col, value, other = ctx.saved_tensors
        shares = grad / ptr.diff().clamp(min=1)[:, None] if ctx.averages else grad
        shares = shares.index_select(-2, ptr_to_index(ptr))
        to_value = to_other = None
        if ctx.needs_input_grad[4]:
            dots = (shares * other.index_select(-2, col)).sum_to_size(len(col), 1)[:, 0]
            to_value = tied(torch.zeros_like(dots), dots)
        if ctx.needs_input_grad[5]:
            terms = shares if value is None else shares * value[:, None]
            zeros = torch.zeros_like(other)
            to_other = tied(zeros, zeros.index_add(-2, col, terms))
        return grad.detach(), None, None, None, to_value, to_other


def _differentiable(call: Callable[..., Tensor], src: Any, other: Tensor) -> Tensor:
    out = call(src, other)
    if not out.requires_grad:
        return out
    ptr, col, value = src.csr()
    value = None if value is None else value.to(other.dtype)  # upstream too saves only this copy
    return _Differentiable.apply(out, call.__name__ == "spmm_mean", ptr, col, value, other)


def _has_long_sums_backward(src: Any, other: Tensor, most: int) -> bool:
    if not torch.is_grad_enabled():
        return False
    if src.requires_grad() and other.numel() > most * other.size(-2):
        return True
    return other.requires_grad and bool((src.storage.col().bincount() > most).any())


@PATCH.wraps("torch_sparse.matmul:spmm_sum", "torch_sparse.matmul:spmm_mean")
def _product(call: Callable[..., Tensor], src: Any, other: Any) -> Tensor:
    if not readable(other) or other.dim() < 2:
        return call(src, other)
    most = MAX_TERMS.get(other.dtype)
    if most is None or not worth_a_look(other):
        return _differentiable(call, src, other)
    # Not `rowcount`: what the storage caches under `inference_mode` would break later training.
    has_long_rows = (src.storage.rowptr().diff() > most).any()
    if not (has_long_rows or _has_long_sums_backward(src, other, most)):
        return _differentiable(call, src, other)
    _SITE.stepped_in("upstream holds a long sum in half precision")
    wide = _differentiable(call, src, other.float()).to(other.dtype)
    return wide if has_long_rows else tied(call(src, other), wide)


def _own_copy(grads: tuple[Tensor | None, ...]) -> tuple[Tensor | None, ...]:
    return (None if grads[0] is None else grads[0].clone(), *grads[1:])


@PATCH.wraps("torch_sparse.matmul:spmm_min", "torch_sparse.matmul:spmm_max")
def _extreme(call: Callable[..., Any], src: Any, other: Any) -> Any:
    """Without values, it zeroes the empty rows in a gradient that other branches may share."""
    result = call(src, other)
    if readable(other) and result[0].requires_grad and not src.has_value():
        result[0].grad_fn.register_prehook(_own_copy)
    return result


def reproduce() -> None:
    x = torch.ones(1, 1, requires_grad=True)
    fourth_power = (torch_sparse.SparseTensor.eye(1) @ (x * x)).square().sum()
    (slope,) = torch.autograd.grad(fourth_power, x, create_graph=True)
    found = torch.autograd.grad(slope.sum(), x)[0].item()
    expect(found == 12, f"the second derivative of x to the fourth at 1 is {found:g}")
