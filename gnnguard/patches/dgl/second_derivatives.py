"""Backward passes that are C functions, so that autograd takes their results for constants.

Each keeps its values. Under `create_graph` they are tied to the same formula in torch's ops.
"""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import View
from ...core.patch import Patch
from ...graph.derivatives import tied
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("backward")
_BACKEND = "dgl.backend.pytorch.sparse"


def _is_recorded(*tensors: Tensor | None) -> bool:
    found = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)
    if found:
        _SITE.stepped_in("upstream's gradient has no derivative")
    return found


def _softmax_gradients(index: Any, shares: Any, weighted: Any) -> list[Tensor]:
    """By relation. `weighted` are the shares times their gradients."""
    groups = []
    totals: dict[int, Tensor] = {}
    for etype, rows in enumerate(weighted):
        ntype = index.metagraph.find_edge(etype)[1]
        _, targets, ids = (each.long() for each in index.edges(etype))
        targets = torch.empty_like(targets).scatter_(0, ids, targets)
        total = totals.get(ntype, rows.new_zeros(index.num_nodes(ntype), *rows.shape[1:]))
        totals[ntype] = total.index_add(0, targets, rows)
        groups.append((ntype, targets))
    return [
        rows - share * totals[ntype][targets]
        for share, rows, (ntype, targets) in zip(shares, weighted, groups)
    ]


@PATCH.wraps(f"{_BACKEND}:_edge_softmax_backward")
def _softmax(call: Callable[..., Tensor], gidx: Any, out: Tensor, sds: Tensor) -> Tensor:
    gradient = call(gidx, out, sds)
    if len(out) != gidx.num_edges(0) or not _is_recorded(sds):
        return gradient
    return tied(gradient, *_softmax_gradients(gidx, [out], [sds]))


@PATCH.wraps(f"{_BACKEND}:EdgeSoftmax_hetero.backward")
def _typed_softmax(call: Callable[..., Any], ctx: Any, *grad_out: Tensor) -> Any:
    shares = ctx.saved_tensors  # which a checkpoint hands out only once
    gradients = call(View(ctx, saved_tensors=shares), *grad_out)
    if not _is_recorded(*shares):
        return gradients
    weighted = [share * grad for share, grad in zip(shares, grad_out)]
    formulas = _softmax_gradients(ctx.backward_cache, shares, weighted)
    return (*gradients[: -len(shares)], *map(tied, gradients[-len(shares) :], formulas))


def _to_winners(total: Tensor, grad: Tensor, winners: Tensor, lost: Tensor) -> Tensor:
    if len(total) == 0:
        return total
    rows = winners.masked_fill(lost, 0).long().view(grad.shape)
    return total.scatter_add(0, rows, grad.masked_fill(lost.view(grad.shape), 0))


@PATCH.wraps(f"{_BACKEND}:_bwd_segment_cmp")
def _segment_extremes(call: Callable[..., Tensor], feat: Tensor, arg: Tensor, m: int) -> Tensor:
    gradient = call(feat, arg, m)
    if not _is_recorded(feat):
        return gradient
    return tied(gradient, _to_winners(torch.zeros_like(gradient), feat, arg, arg < 0))


@PATCH.wraps(f"{_BACKEND}:_update_grad_minmax_hetero")
def _typed_extremes(
    call: Callable[..., Any],
    gidx: Any,
    op: str,
    list_x: Any,
    list_idx: Any,
    list_idx_etype: Any,
    list_dX: Any,
) -> Any:
    """`gidx` is the reversed graph. A winner is a source node or an edge, with its type."""
    gradients = call(gidx, op, list_x, list_idx, list_idx_etype, list_dX)
    if not _is_recorded(*list_x):
        return gradients
    ends = [gidx.metagraph.find_edge(etype) for etype in range(gidx.number_of_etypes())]
    pairs = [(t, source if op == "copy_lhs" else etype) for etype, (t, source) in enumerate(ends)]
    formulas = {owner: torch.zeros_like(gradients[owner]) for _, owner in pairs}
    for target, owner in dict.fromkeys(pairs):
        lost = list_idx_etype[target] != owner
        formulas[owner] = _to_winners(formulas[owner], list_x[target], list_idx[target], lost)
    return tuple(tied(g, formulas[i]) if i in formulas else g for i, g in enumerate(gradients))


def reproduce() -> None:
    graph = dgl.graph(([0, 1], [0, 0]))
    curves = []
    for softmax in (lambda x: dgl.ops.edge_softmax(graph, x), lambda x: x.softmax(0)):
        x = torch.tensor([0.0, 1.0], requires_grad=True)
        (slope,) = torch.autograd.grad(softmax(x)[0] + x.square().sum(), x, create_graph=True)
        curves.append(torch.autograd.grad(slope[0], x)[0][0].item())
    expect(abs(curves[0] - curves[1]) < 1e-4, "a second derivative is {}, not {}".format(*curves))
