"""The maximum over each node's edges. Equal values share its gradient, as in torch's `amax`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...kernels import messages
from .edges import Edges
from .sums import for_kernel, needs_torch_ops


def largest(edges: Edges, count: int, dense: Tensor) -> Tensor:
    """For each of `count` targets, the maximum of its sources' rows, or 0 without any."""
    return _Largest.apply(edges, count, dense)


class _Largest(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, count: int, dense: Tensor) -> Tensor:
        best, ties = messages.largest(edges.grouped(count), for_kernel(dense))
        ctx.edges = edges
        ctx.save_for_backward(dense, best, ties)
        return best

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        dense, best, ties = ctx.saved_tensors
        edges = ctx.edges
        if needs_torch_ops(grad_output):
            wins = dense.index_select(0, edges.sources) == best.index_select(0, edges.targets)
            rows = wins * (grad_output / ties.clamp(min=1)).index_select(0, edges.targets)
            return None, None, rows.new_zeros(dense.shape).index_add(0, edges.sources, rows)
        floats = map(for_kernel, (dense, best, grad_output / ties))
        return None, None, messages.matching_sums(edges.reversed().grouped(len(dense)), *floats)
