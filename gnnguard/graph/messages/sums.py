"""Weighted sums over edges, and dot products of their ends. Each is the other's gradient.

All ids have been checked. Floats are as in `kernels.messages`, but may have any strides.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...core.router import prefers_own
from ...guards.mode import eager, is_plain, on_cpu
from ...kernels import in_plain_torch, is_loaded, messages
from .edges import EDGE, Edges

# Edges times columns from which sorting the edges, so that threads can share them, pays.
_WORTH_GROUPING = 2**21
_NARROW = 8  # columns, below which it never does
# torch's own ops add this many values while numba loads, so a short program never waits for it.
_WORTH_LOADING = 2**26
_added_by_torch = 0


def needs_torch_ops(grad_output: Tensor) -> bool:
    """Whether a backward pass is itself being differentiated, batched or traced."""
    return torch.is_grad_enabled() or not (eager() and is_plain(grad_output))


def for_kernel(values: Tensor) -> Tensor:
    return values.detach().contiguous()


def weighted_sum(edges: Edges, count: int, weights: Tensor | None, dense: Tensor) -> Tensor:
    """For each of `count` targets, its sources' rows times their edges' weights, added up."""
    return _Sum.apply(edges, count, weights, dense)


def dots(edges: Edges, own: Tensor, dense: Tensor, heads: int) -> Tensor:
    """[edges, heads], of each target's row of `own` with its source's of `dense`."""
    return _Dots.apply(edges, own, dense, heads)


def sum_by_torch(edges: Edges, count: int, weights: Tensor | None, dense: Tensor) -> Tensor:
    rows = dense.index_select(0, edges.sources)
    if weights is not None:
        rows = (weights[:, :, None] * rows.reshape(*weights.shape, -1)).reshape(rows.shape)
    return rows.new_zeros(count, *rows.shape[1:]).index_add(0, edges.targets, rows)


def _sum_by_kernel(edges: Edges, count: int, weights: Tensor | None, dense: Tensor) -> Tensor:
    if edges.end == EDGE and weights is None:
        return dense.index_select(0, edges.sources)
    floats = None if weights is None else for_kernel(weights), for_kernel(dense)
    width = dense.shape[1:].numel()
    work = edges.length * width
    if on_cpu(dense) and not _compiler_pays(work):
        return in_plain_torch(messages.sums_along)(edges.sources, edges.targets, count, *floats)
    if on_cpu(dense) and (work < _WORTH_GROUPING or width < _NARROW):
        return messages.sums_along(edges.sources, edges.targets, count, *floats)
    return messages.sums(edges.grouped(count), *floats)


def _compiler_pays(work: int) -> bool:
    global _added_by_torch
    _added_by_torch += work
    return _added_by_torch >= _WORTH_LOADING or prefers_own() or is_loaded(messages.sums)


def _dots_by_torch(edges: Edges, own: Tensor, dense: Tensor, heads: int) -> Tensor:
    products = own.index_select(0, edges.targets) * dense.index_select(0, edges.sources)
    return products.reshape(edges.length, heads, -1).sum(2)


def _dots_by_kernel(edges: Edges, own: Tensor, dense: Tensor, heads: int) -> Tensor:
    return messages.dots(edges.grouped(len(own)), for_kernel(own), for_kernel(dense), heads)


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, edges: Edges, count: int, weights: Tensor | None, dense: Tensor
    ) -> Tensor:
        ctx.edges = edges
        ctx.count = dense.shape[0]
        ctx.heads = None if weights is None else weights.shape[1]
        wants_weights, wants_dense = ctx.needs_input_grad[2:]
        ctx.save_for_backward(weights if wants_dense else None, dense if wants_weights else None)
        return _sum_by_kernel(edges, count, weights, dense)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        weights, dense = ctx.saved_tensors
        wants_weights, wants_dense = ctx.needs_input_grad[2:]
        add, dot = _sum_and_dots_for(grad_output)
        return (
            None,
            None,
            dot(ctx.edges, grad_output, dense, ctx.heads) if wants_weights else None,
            add(ctx.edges.reversed(), ctx.count, weights, grad_output) if wants_dense else None,
        )


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, own: Tensor, dense: Tensor, heads: int) -> Tensor:
        ctx.edges = edges
        ctx.save_for_backward(own, dense)
        return _dots_by_kernel(edges, own, dense, heads)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        own, dense = ctx.saved_tensors
        wants_own, wants_dense = ctx.needs_input_grad[1:3]
        add, _ = _sum_and_dots_for(grad_output)
        return (
            None,
            add(ctx.edges, len(own), grad_output, dense) if wants_own else None,
            add(ctx.edges.reversed(), len(dense), grad_output, own) if wants_dense else None,
            None,
        )


def _sum_and_dots_for(grad_output: Tensor) -> tuple[Any, Any]:
    if needs_torch_ops(grad_output):
        return sum_by_torch, _dots_by_torch
    return _sum_by_kernel, _dots_by_kernel
