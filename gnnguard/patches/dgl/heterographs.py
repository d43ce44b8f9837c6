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
from .._expect import expect
from .min_max import overall_extreme

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("update_all")
_FUSED_RIGHTLY = ("copy_u", "copy_e", "u_mul_e")


def _is_whole(graph: Any, etype: Any, *functions: Any) -> bool:
    return (
        etype is None
        and len(graph.etypes) > 1
        and all(map(dgl.core.is_builtin, functions))
        and eager()
    )


def _fits_fused_kernel(graph: Any) -> bool:
    index, relations = graph._graph, len(graph.etypes)
    count = getattr(index, "num_edges", None) or index.number_of_edges
    # It uses the id of the first relation's target type as the id of a relation.
    return all(map(count, range(relations))) and index.metagraph.find_edge(0)[1] < relations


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
    simple = (
        reduce_func.name == "sum"
        and message_func.name in _FUSED_RIGHTLY
        and apply_node_func is None
    )
    if PATCH.holds("binary_needs_two_node_types") and len(self.ntypes) == 1:
        simple = simple and message_func.name != "u_mul_e"
    if simple and _fits_fused_kernel(self) and _uniform_fields(self, message_func):
        return call(self, message_func, reduce_func, apply_node_func, etype)

    _ENTRY.stepped_in()
    field, parts = reduce_func.out_field, collections.defaultdict(list)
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
            data, ids = {**relation.dstdata, **fields}, relation.dstdata.get(dgl.NID)
            fields = dgl.core.invoke_node_udf(
                relation, dgl.ALL, ntype, apply_node_func, ndata=data, orig_nid=ids
            )
        self._set_n_repr(self.get_ntype_id_from_dst(ntype), dgl.ALL, fields)


def _operands(function: Any) -> list[tuple[int, str]]:
    """Each operand's side (0 source, 1 target, 2 edge) and field."""
    if hasattr(function, "in_field"):
        return [(function.target, function.in_field)]
    return [(function.lhs, function.lhs_field), (function.rhs, function.rhs_field)]


def _uniform_fields(graph: Any, function: Any) -> bool:
    """The fused kernel reads every type's tensor with the first one's shape."""
    for side, name in _operands(function):
        frames = graph._edge_frames if side == 2 else graph._node_frames
        schemes = {frame._columns[name].scheme for frame in frames if name in frame}
        if len(schemes) != 1 or schemes.pop().shape == ():
            return False
    return True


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
    if not _is_whole(self, etype, func) or not dgl.base.is_all(edges):
        return call(self, func, edges, etype, **rest)
    # Edges do not interact, so this is the fused result bit for bit wherever that is right.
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
    _ENTRY.stepped_in()
    side, starts, count = int(norm_by == "dst"), {}, 0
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
