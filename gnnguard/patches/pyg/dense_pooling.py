"""Dense pooling with an unused cluster, a graph without edges, or graphs of two sizes."""

from __future__ import annotations

import itertools
from typing import Any, Callable

import torch
from torch import Tensor

from ...core.ledger import View, globals_of, with_globals
from ...core.patch import Patch
from ...guards.mode import eager, on_cpu
from ..expect import expect

PATCH = Patch(__name__)


def _nonzero(divisor: Tensor) -> Tensor:
    """What is divided by a zero here, or multiplied by its logarithm, is zero too."""
    is_zero = divisor == 0
    if on_cpu(divisor):  # elsewhere the look would be a sync
        if not is_zero.any():
            return divisor
        PATCH.site("dense pooling").stepped_in()
    return divisor.masked_fill(is_zero, 1)


def _einsum(equation: str, *operands: Tensor) -> Tensor:
    result = torch.einsum(equation, *operands)
    return _nonzero(result) if equation in ("ijk->i", "ij->") else result  # DMoN's count of edges


def _norm(*args: Any, **options: Any) -> Tensor:
    result = torch.norm(*args, **options)
    return _nonzero(result) if options.get("keepdim") else result  # of a wholly masked graph


_TORCH = View(torch, sqrt=lambda degrees: _nonzero(degrees).sqrt(), einsum=_einsum, norm=_norm)


@PATCH.wraps("torch_geometric.nn:dense_mincut_pool", rebinds=["torch", "_rank3_trace"])
def _mincut(call: Callable[..., Any], **arguments: Any) -> Any:
    if not eager():
        return call(**arguments)
    trace = globals_of(call)["_rank3_trace"]
    turns = itertools.count()

    def guarded_trace(matrices: Tensor) -> Tensor:
        """The first is of the cuts, and the second of the volumes that those are divided by."""
        return _nonzero(trace(matrices)) if next(turns) == 1 else trace(matrices)

    return with_globals(call, torch=_TORCH, _rank3_trace=guarded_trace)(**arguments)


@PATCH.wraps("torch_geometric.nn:DMoNPooling.forward", rebinds=["torch"])
def _dmon(call: Callable[..., Any], mask: Any, **rest: Any) -> Any:
    if not eager():
        return call(mask=mask, **rest)
    assignments, *others, loss = with_globals(call, torch=_TORCH)(mask=mask, **rest)
    if mask is not None and PATCH.holds("mixes_sizes"):
        loss = _cluster_loss(assignments, mask.reshape(len(assignments), -1).sum(1), loss)
    return (assignments, *others, loss)


@PATCH.wraps("torch_geometric.nn:dense_diff_pool", rebinds=["torch"])
def _diff_pool(call: Callable[..., Any], s: Any, **rest: Any) -> Any:
    """In float16, the small number that keeps the entropy from the logarithm of 0 is itself 0."""
    if getattr(s, "dtype", None) is not torch.float16 or not eager():
        return call(s=s, **rest)
    guarded = View(torch, log=lambda shares: _nonzero(shares).log())
    return with_globals(call, torch=guarded)(s=s, **rest)


def _cluster_loss(assignments: Tensor, sizes: Tensor, upstream: Tensor) -> Tensor:
    """Upstream divides each graph's term by every graph's size."""
    is_right = ((sizes == sizes[:1]) & (sizes != 0)).all()
    if on_cpu(sizes) and is_right:
        return upstream
    each = assignments.sum(1).norm(dim=1) / _nonzero(sizes) * assignments.size(2) ** 0.5 - 1
    loss = each.masked_fill(sizes == 0, 0).mean().to(upstream.dtype)
    if not on_cpu(sizes):
        return torch.where(is_right, upstream, loss)
    PATCH.site("DMoNPooling").stepped_in()
    return loss


def reproduce() -> None:
    from torch_geometric.nn import dense_mincut_pool

    logits = torch.tensor([[0.0, 1, -150], [1, 0, -150]], requires_grad=True)
    dense_mincut_pool(torch.ones(2, 1), 1 - torch.eye(2), logits)[1].sum().backward()
    expect(logits.grad is not None and logits.grad.isfinite().all(), "an unused cluster gives NaN")
