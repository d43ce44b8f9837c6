"""Operations on all relations of a heterograph at once.

DGL's fused kernels take sizes from the first relation and confuse node types with edge types in
backward. Where that matters, each relation runs on DGL's ordinary kernel.
"""

from __future__ import annotations

import collections
from typing import Any, Callable

import dgl
import torch

from ...core.patch import Patch
from ...guards.mode import eager
from ...ops import scatter_softmax
from ..expect import expect
from ._internals import columns_of, edge_count, edge_frames, end_types, node_frames, set_node_fields
from .min_max import overall_extreme

PATCH = Patch(__name__)
_SITE = PATCH.site("update_all")
_REDUCED_IN_ONE_KERNEL = ("u_add_e", "u_sub_e", "u_mul_e", "u_div_e")


def _is_whole(graph: Any, etype: Any, *functions: Any) -> bool:
    return (
        etype is None
        and len(graph.etypes) > 1
        and all(map(dgl.core.is_builtin, functions))
        and eager()
    )


def _fits_fused_kernel(graph: Any) -> bool:
    ends = end_types(graph)
    # It uses the id of the first relation's target type as the id of a relation.
    return (
        not graph.is_block
        and ends[0][1] < len(ends)
        and all(edge_count(graph, i) for i in range(len(ends)))
    )


def _fuses_rightly(graph: Any, message: Any, reducer: str | None) -> bool:
    """Whether values and gradients are right for this message, and this reducer or none."""
    if not _fits_fused_kernel(graph):
        return False
    ends = end_types(graph)
    operands = _operands(message)
    columns = [_columns(graph, ends, side, name) for side, name in operands]
    schemes: list[set[Any]] = [
        {None if column is None else column.scheme for column in found} for found in columns
    ]
    # It reads every type's tensor with the first one's shape, and aligns no ranks.
    if any(len(found) != 1 or None in found for found in schemes):
        return False
    ranks = {len(found.pop().shape) for found in schemes}
    in_one_kernel = reducer is not None and message.name in _REDUCED_IN_ONE_KERNEL
    if 0 in ranks or (len(ranks) > 1 and not in_one_kernel):
        return False
    sides = [side for side, _ in operands]
    differentiated = torch.is_grad_enabled() and any(
        column.data.requires_grad for found in columns for column in found
    )
    # Backward runs on the reversed graph, whose first target type is this one's first source type.
    if differentiated and 0 in sides and ends[0][0] >= len(ends):
        return False
    if PATCH.holds("fuses_only_plain_sums"):
        products = ["u_mul_e"] if len(graph.ntypes) > 1 else []
        return reducer == "sum" and message.name in ("copy_u", "copy_e", *products)
    if len(sides) == 1 and reducer is None:
        return all(target < len(ends) for _, target in ends)
    if len(sides) == 1:  # it keeps the winners only if one particular type needs a gradient
        deciding = columns[0][ends[0][1] if sides == [2] else 0]
        return reducer == "sum" or not differentiated or deciding.data.requires_grad
    if in_one_kernel:
        return reducer == "sum" or not (differentiated or len(ranks) > 1)
    return sides[0] != sides[1]


def _columns(graph: Any, ends: list[tuple[int, int]], side: int, name: str) -> list[Any]:
    frames = edge_frames(graph) if side == 2 else [node_frames(graph)[pair[side]] for pair in ends]
    return [columns_of(frame).get(name) for frame in frames]


@PATCH.wraps("dgl:DGLHeteroGraph.update_all")
def _update_all(
    call: Callable[..., None],
    self: Any,
    message_func: Any,
    reduce_func: Any,
    apply_node_func: Any,
    etype: Any,
) -> None:
    if not _is_whole(self, etype, message_func, reduce_func) or reduce_func.name == "mean":
        return call(self, message_func, reduce_func, apply_node_func, etype)
    if apply_node_func is None and _fuses_rightly(self, message_func, reduce_func.name):
        return call(self, message_func, reduce_func, apply_node_func, etype)

    _SITE.stepped_in()
    field = reduce_func.out_field
    parts = collections.defaultdict(list)
    for relation in _relations(self, message_func):
        result = dgl.core.message_passing(relation, message_func, reduce_func, None)[field]
        parts[relation.canonical_etypes[0][2]].append((result, relation))
    for ntype, results in parts.items():
        if reduce_func.name == "sum":
            fields = {field: sum((values for values, _ in results[1:]), results[0][0])}
        else:
            fields = {
                field: overall_extreme([(v, r.in_degrees()) for v, r in results], reduce_func.name)
            }
        relation = results[0][1]
        if apply_node_func is not None:
            data = {**relation.dstdata, **fields}
            ids = relation.dstdata.get(dgl.NID)
            fields = dgl.core.invoke_node_udf(
                relation, dgl.ALL, ntype, apply_node_func, ndata=data, orig_nid=ids
            )
        set_node_fields(self, self.get_ntype_id_from_dst(ntype), fields)


def _operands(function: Any) -> list[tuple[int, str]]:
    """Each operand's side (0 source, 1 target, 2 edge) and field."""
    if hasattr(function, "in_field"):
        return [(function.target, function.in_field)]
    return [(function.lhs, function.lhs_field), (function.rhs, function.rhs_field)]


def _relations(graph: Any, function: Any) -> list[Any]:
    """All relations but the empty ones that lack an operand."""

    def has_operands(relation: Any) -> bool:
        sides = relation.srcdata, relation.dstdata, relation.edata
        return all(name in sides[side] for side, name in _operands(function))

    relations = [graph[etype] for etype in graph.canonical_etypes]
    return [r for r in relations if r.number_of_edges() > 0 or has_operands(r)]


@PATCH.wraps("dgl:DGLHeteroGraph.apply_edges")
def _apply_edges(
    call: Callable[..., None], self: Any, func: Any, edges: Any, etype: Any, **rest: Any
) -> None:
    if (
        not _is_whole(self, etype, func)
        or not dgl.base.is_all(edges)
        or _fuses_rightly(self, func, None)
    ):
        return call(self, func, edges, etype, **rest)
    for relation in _relations(self, func):
        call(self, func, edges, relation.canonical_etypes[0], **rest)


@PATCH.wraps("dgl.ops:edge_softmax")
def _edge_softmax(
    call: Callable[..., Any], graph: Any, logits: Any, eids: Any, norm_by: str
) -> Any:
    if not _is_whole(graph, None) or not dgl.base.is_all(eids):
        return call(graph, logits, eids, norm_by)
    logits = {graph.to_canonical_etype(etype): given for etype, given in logits.items()}
    shapes = {given.shape[1:] for given in logits.values()}
    if norm_by == "dst" and _fits_fused_kernel(graph) and len(shapes) == 1 and () not in shapes:
        return call(graph, logits, eids, norm_by)
    _SITE.stepped_in()
    side = int(norm_by == "dst")
    starts = {}
    count = 0
    for ntype in graph.dsttypes if side else graph.srctypes:  # number all nodes in a row
        starts[ntype] = count
        count += (graph.number_of_dst_nodes if side else graph.number_of_src_nodes)(ntype)
    etypes = [e for e in graph.canonical_etypes if e in logits or graph.number_of_edges(e) > 0]
    nodes = torch.cat([graph.edges(etype=e)[side].long() + starts[e[2 * side]] for e in etypes])
    shares = scatter_softmax(torch.cat([logits[etype] for etype in etypes]), nodes, 0, count)
    return dict(zip(etypes, shares.split([len(logits[etype]) for etype in etypes])))


def reproduce() -> None:
    graph = dgl.heterograph({("a", "idle", "b"): ([], []), ("a", "sends", "b"): ([0, 1], [0, 0])})
    graph.nodes["a"].data["x"] = torch.tensor([[1.0], [2.0]])
    graph.update_all(dgl.function.copy_u("x", "m"), dgl.function.sum("m", "y"))
    found = graph.nodes["b"].data["y"].item()
    expect(found == 3, f"after an empty relation, the sum of 1 and 2 is {found}")
