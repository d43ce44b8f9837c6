"""Attention's scores for each edge, and their softmax over each node's edges."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...kernels import messages
from .edges import EDGE, TARGET, Edges
from .sums import for_kernel, needs_torch_ops, sum_by_torch


def softmax(edges: Edges, count: int, scores: Tensor) -> Tensor:
    """`scores` has a row of any shape for each edge."""
    shares = _Softmax.apply(edges, count, scores.reshape(edges.length, -1))
    return shares if scores.dim() == 2 else shares.view(scores.shape)


def leaky_dots(edges: Edges, own: Tensor, dense: Tensor, probe: Tensor, slope: float) -> Tensor:
    """[edges, heads], of `leaky_relu(own[target] + dense[source])` with `probe`, as in GATv2.

    Both have the shape [nodes, heads, size], and `probe` has [heads, size].
    """
    return _LeakyDots.apply(edges, own, dense, probe, slope)


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, count: int, scores: Tensor) -> Tensor:
        shares = messages.softmax(edges.grouped(count), for_kernel(scores))
        ctx.edges = edges
        ctx.count = count
        ctx.save_for_backward(shares)
        return shares

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        (shares,) = ctx.saved_tensors
        edges = ctx.edges
        if needs_torch_ops(grad_output):
            means = sum_by_torch(edges.between(EDGE, TARGET), ctx.count, None, shares * grad_output)
            return None, None, shares * (grad_output - means.index_select(0, edges.targets))
        floats = for_kernel(shares), for_kernel(grad_output)
        return None, None, messages.softmax_gradient(edges.grouped(ctx.count), *floats)


class _LeakyDots(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, edges: Edges, own: Tensor, dense: Tensor, probe: Tensor, slope: float
    ) -> Tensor:
        ctx.edges = edges
        ctx.slope = slope
        ctx.save_for_backward(own, dense, probe)
        floats = map(for_kernel, (own, dense, probe))
        return messages.leaky_dots(edges.grouped(len(own)), *floats, slope)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        own, dense, probe = ctx.saved_tensors
        near = _slopes(ctx.edges, grad_output, own, dense, ctx.slope)
        far = _slopes(ctx.edges.reversed(), grad_output, dense, own, ctx.slope)
        # leaky_relu(z) is z times its derivative, and z is the sum of the two rows.
        grad_probe = (near * own).sum(0) + (far * dense).sum(0)
        return None, near * probe, far * probe, grad_probe, None


def _slopes(edges: Edges, weights: Tensor, own: Tensor, dense: Tensor, slope: float) -> Tensor:
    if not needs_torch_ops(weights):
        floats = map(for_kernel, (weights, own, dense))
        return messages.leaky_slopes(edges.grouped(len(own)), *floats, slope)
    totals = own.index_select(0, edges.targets) + dense.index_select(0, edges.sources)
    slopes = torch.full_like(totals, slope).masked_fill(totals > 0, 1)
    return sum_by_torch(edges.between(EDGE, TARGET), len(own), weights, slopes)
