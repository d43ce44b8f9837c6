"""DGL's built-in message functions, of which only the plain sum has a tuned kernel on the CPU."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core import router, settings
from ...core.patch import Patch
from ...graph.messages import attention, maxima
from ...graph.messages.aggregation import has_kernels
from ...graph.messages.edges import EDGE, MAX_COUNT, SOURCE, TARGET, EdgeList, Edges
from ...graph.messages.sums import dots, weighted_sum
from ...guards.mode import on_cpu, readable, transformed
from ..expect import expect
from ._internals import cache_of, index_of, set_cache
from .devices.placement import counts_of, device_of_graph

PATCH = Patch(__name__)
_WORTH_A_KERNEL = 2**17  # edges times columns; up to here, DGL's calls are cheaper than ours
_LOSERS = {"max": float("-inf"), "min": float("inf")}


def _edges(name: str, index: Any, tables: list[tuple[Any, int]]) -> tuple[Edges, list[int]] | None:
    """With the numbers of sources, targets and edges, if our kernels take each table and side."""
    if device_of_graph(index) is not None:  # a logical device has these kernels in any setting
        return None
    obstacle = transformed() or _odd_input(index, tables)
    if obstacle is None:
        key = "edges", torch.is_inference_mode_enabled()
        if key not in cache_of(index):
            cache_of(index)[key] = _listed(index)
        listed = cache_of(index)[key]
        obstacle = "its edges cannot be listed" if listed is None else None
    router.note_fusion(PATCH.id, name, obstacle)
    return None if obstacle else (Edges(listed, SOURCE, TARGET), counts_of(index, 0))


def _odd_input(index: Any, tables: list[tuple[Any, int]]) -> str | None:
    if index.number_of_etypes() != 1:
        return "the graph has several relations"
    first = tables[0][0]
    if not all(has_kernels(table) and table.dtype is first.dtype for table, _ in tables):
        return "its features are not all float32, or all float64"
    counts = counts_of(index, 0)
    if counts[EDGE] * first.shape[1:].numel() <= _WORTH_A_KERNEL or max(counts) > MAX_COUNT:
        return "the graph is too small or too large"
    device = dgl.backend.to_backend_ctx(index.ctx)
    fits = all(len(table) == counts[side] and table.device == device for table, side in tables)
    return None if fits and readable(first) else "its features do not fit the graph"


def _listed(index: Any) -> EdgeList | None:
    if not any("coo" in formats for formats in index.formats().values()):
        return None
    listed = EdgeList(torch.stack(index.edges(0, "eid")[:2]))
    counts = counts_of(index, 0)
    # Elsewhere a look would cost a sync, and DGL's kernels trust the ids too.
    is_sound = not on_cpu(listed.ids) or all(listed.is_below(row, counts[row]) for row in (0, 1))
    return listed if is_sound else None


def _is_per_head(weights: Any, dense: Any) -> bool:
    """Whether they broadcast as one number for each part of a row."""
    if not (isinstance(weights, Tensor) and isinstance(dense, Tensor)):
        return False
    shape = weights.shape[1:]
    if shape.numel() == 1:
        return weights.dim() <= dense.dim()
    return shape == (*dense.shape[1:-1], 1)


def _are_alike(dense: Any, own: Any) -> bool:
    """Whether both have rows of one shape, so that nothing is broadcast."""
    are_tensors = isinstance(dense, Tensor) and isinstance(own, Tensor)
    return are_tensors and dense.dim() > 1 and dense.shape[1:] == own.shape[1:]


@PATCH.wraps("dgl.heterograph_index:HeteroGraphIndex.get_relation_graph")
def _relation(call: Callable[..., Any], self: Any, etype: Any) -> Any:
    """Each `update_all` makes a new index of its relation, which then finds the sorted edges."""
    relation = call(self, etype)
    if router.prefers_own():
        cache = cache_of(self)
        set_cache(
            relation, cache.setdefault(int(etype), {}) if self.number_of_etypes() > 1 else cache
        )
    return relation


@PATCH.wraps("dgl.ops.spmm:gspmm")
def _reduce(
    call: Callable[..., Tensor], g: Any, op: str, reduce_op: str, lhs_data: Any, rhs_data: Any
) -> Tensor:
    found = weights = None
    if router.prefers_own() and reduce_op in ("sum", "mean"):
        if op == "mul" and _is_per_head(rhs_data, lhs_data):
            found = _edges("u_mul_e", index_of(g), [(lhs_data, SOURCE), (rhs_data, EDGE)])
            weights = found and rhs_data.reshape(len(rhs_data), -1)
        elif op == "copy_lhs":
            found = _edges("copy_u", index_of(g), [(lhs_data, SOURCE)])
    if found is None:
        return call(g, op, reduce_op, lhs_data, rhs_data)
    edges, counts = found
    out = weighted_sum(edges, counts[TARGET], weights, lhs_data)
    return out if reduce_op == "sum" else out / edges.degrees(len(out), out).clamp(min=1)


@PATCH.wraps("dgl.backend.pytorch.sparse:_gspmm")
def _extremes(call: Callable[..., Any], gidx: Any, op: str, reduce_op: str, u: Any, e: Any) -> Any:
    """Beneath DGL's autograd, which gives each gradient to one winner."""
    wanted = router.prefers_own() and op == "copy_lhs" and reduce_op in _LOSERS and on_cpu(u)
    found = _edges(f"copy_u_{reduce_op}", gidx, [(u, SOURCE)]) if wanted else None
    if found is None:
        return call(gidx, op, reduce_op, u, e)
    edges, counts = found
    best, sources = maxima.winners(edges, counts[TARGET], u, reduce_op == "max")
    best = best.masked_fill(sources < 0, _LOSERS[reduce_op])
    return best, (sources.clamp_(min=0).to(getattr(torch, gidx.dtype)), None)


@PATCH.wraps("dgl.ops.sddmm:gsddmm")
def _per_edge(
    call: Callable[..., Tensor],
    g: Any,
    op: str,
    lhs_data: Any,
    rhs_data: Any,
    lhs_target: str,
    rhs_target: str,
) -> Tensor:
    if router.prefers_own() and op == "dot" and {lhs_target, rhs_target} == {"u", "v"}:
        dense, own = (lhs_data, rhs_data) if lhs_target == "u" else (rhs_data, lhs_data)
        tables = [(dense, SOURCE), (own, TARGET)]
        found = _are_alike(dense, own) and _edges("u_dot_v", index_of(g), tables)
        if found:
            heads = dense.shape[1:-1]
            return dots(found[0], own, dense, heads.numel()).view(-1, *heads, 1)
    return call(g, op, lhs_data, rhs_data, lhs_target, rhs_target)


@PATCH.wraps("dgl.ops:edge_softmax")
def _softmax(call: Callable[..., Any], graph: Any, logits: Any, eids: Any, norm_by: str) -> Any:
    wanted = router.prefers_own() and dgl.base.is_all(eids) and norm_by in ("src", "dst")
    found = _edges("edge_softmax", index_of(graph), [(logits, EDGE)]) if wanted else None
    if found is None:
        return call(graph, logits, eids, norm_by)
    edges, counts = found
    if norm_by == "src":
        return attention.softmax(edges.reversed(), counts[SOURCE], logits)
    return attention.softmax(edges, counts[TARGET], logits)


def reproduce() -> None:
    ids = torch.arange(4096)
    x = torch.ones(len(ids), 64, requires_grad=True)
    chosen = settings.active
    settings.active = chosen._replace(kernels="always")
    try:
        out = dgl.ops.u_mul_e_sum(dgl.graph((ids, ids)), x, torch.ones(len(ids), 1))
    finally:
        settings.active = chosen
    expect("GSpMM" not in out.grad_fn.name(), "a weighted sum takes DGL's generic kernel")
