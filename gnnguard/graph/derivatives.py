"""Exact derivatives of every order for values that a kernel computes unseen by autograd."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

LinearMap = Callable[[Tensor, Tensor], Tensor]  # of values and an index


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, index: Tensor, run: Any, transposed: Any) -> Tensor:
        ctx.maps = transposed, run
        ctx.save_for_backward(index)
        return run(src, index)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        return _Linear.apply(grad_output, *ctx.saved_tensors, *ctx.maps), None, None, None


def linear(src: Tensor, index: Tensor, run: LinearMap, transposed: LinearMap) -> Tensor:
    """`run(src, index)`. Each of the two maps is the other's backward pass."""
    return _Linear.apply(src, index, run, transposed)


class _Tied(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, formula: Tensor) -> Tensor:
        return values.clone()  # a caller may not write to an input that is handed back

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        return None, grad_output


def tied(values: Tensor, formula: Tensor) -> Tensor:
    """`values` to the bit, with the derivatives of `formula`, which differs only in rounding."""
    return _Tied.apply(values.detach(), formula)
