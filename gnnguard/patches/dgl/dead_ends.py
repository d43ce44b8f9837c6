"""Nodes whose edges all have probability 0, at which DGL's walks take edge number -1."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...graph.messages.edges import SOURCE, TARGET
from ...guards import memo, values
from ...guards.mode import on_cpu, readable
from ..expect import expect
from ._internals import cache_of, edge_frames, index_of

PATCH = Patch(__name__)
_ALWAYS_SCANNED = 2**12  # edges, which cost no more than the call itself


def _weights(graph: Any, prob: Any) -> dict[Any, Tensor]:
    """By relation, where there is one number for each edge."""
    frames = zip(graph.canonical_etypes, edge_frames(graph)) if isinstance(prob, str) else ()
    found = {etype: frame[prob] for etype, frame in frames if prob in frame}
    return {etype: w for etype, w in found.items() if readable(w) and w.numel() == len(w) > 0}


def _dead_edges(graph: Any, etype: Any, weights: Tensor, side: int) -> Tensor | None:
    """A mask of the edges whose node on that side has no edge with a weight, if there are any."""

    def find() -> Tensor | None:
        if weights.dtype == torch.bool or not values.extremes(weights)[0] > 0:
            nodes = graph.edges(etype=etype)[side].to(weights.device).long()
            is_alive = nodes.new_zeros(graph.num_nodes(etype[2 * side]), dtype=torch.bool)
            is_alive[nodes[weights.reshape(-1) != 0]] = True
            dead = ~is_alive[nodes]
            if dead.any():
                return dead.to(graph.device)
        return None

    # A call reads few edges of a large graph, so the whole is scanned only once.
    structure = cache_of(index_of(graph)).setdefault("identity", object())
    question = structure, etype, side
    if not memo.is_watched(weights) or (on_cpu(weights) and len(weights) <= _ALWAYS_SCANNED):
        return find()
    if memo.recall(weights, question) is None:
        memo.remember(weights, question, [find()])
    return memo.recall(weights, question)[0]


def _without_dead_edges(graph: Any, weights: dict[Any, Tensor]) -> Any:
    """They start from a new node that no walk reaches, so all edges keep their ids."""
    dead = {etype: _dead_edges(graph, etype, w, SOURCE) for etype, w in weights.items()}
    dead = {etype: mask for etype, mask in dead.items() if mask is not None}
    if not dead:
        return graph
    cache = cache_of(index_of(graph))
    known, moved = cache.get("walkable", ({}, None))
    if known.keys() != dead.keys() or any(known[etype] is not dead[etype] for etype in dead):
        edges = {etype: graph.edges(etype=etype) for etype in graph.canonical_etypes}
        for etype, mask in dead.items():
            sources, targets = edges[etype]
            edges[etype] = sources.masked_fill(mask, graph.num_nodes(etype[0])), targets
        moved = dgl.heterograph(edges, {t: graph.num_nodes(t) + 1 for t in graph.ntypes})
        if graph.is_pinned():
            moved.create_formats_()
            moved.pin_memory_()
        cache["walkable"] = dead, moved
    return moved.local_var()


@PATCH.wraps("dgl.sampling:random_walk", "dgl.sampling:node2vec_random_walk")
def _walk(call: Callable[..., Any], g: Any, nodes: Any, prob: Any, **rest: Any) -> Any:
    site = PATCH.site(call.__name__)
    path = rest.get("metapath")
    if (rest.get("length") == 0 if path is None else not path) and g.is_homogeneous:
        site.stepped_in("upstream reads the first relation of an empty path")
        traces = dgl.utils.prepare_tensor(g, nodes, "nodes").clone()[:, None]
        types = traces.new_zeros(1)
        return (traces, traces[:, :0], types) if rest["return_eids"] else (traces, types)
    weights = {} if g.is_block else _weights(g, prob)
    walkable = _without_dead_edges(g, weights) if weights else g
    if walkable is not g:
        site.stepped_in("a node's edges all have probability 0")
        for etype, frame in zip(g.canonical_etypes, edge_frames(g)):
            if prob in frame:
                walkable.edges[etype].data[prob] = frame[prob]
    return call(g=walkable, nodes=nodes, prob=prob, **rest)


@PATCH.wraps("dgl.sampling:sample_labors")
def _layer(call: Callable[..., Any], g: Any, copy_edata: bool, **rest: Any) -> Any:
    """It takes all of such a node's edges, and its NaN spoils the importances of other nodes."""
    side = TARGET if rest["edge_dir"] == "in" else SOURCE
    weights = _weights(g, rest["prob"])
    found = {etype: _dead_edges(g, etype, w, side) for etype, w in weights.items()}
    dead = {etype: mask for etype, mask in found.items() if mask is not None}
    if not dead:
        return call(g=g, copy_edata=copy_edata, **rest)
    frontier, importances = call(g=g, copy_edata=True, **rest)  # for the edges' ids
    if any(_taken(frontier, etype, mask).any() for etype, mask in dead.items()):
        PATCH.site("sample_labors").stepped_in("a node's edges all have probability 0")
        graph = g.local_var()
        for etype, mask in dead.items():
            filled = weights[etype].masked_fill(mask.view_as(weights[etype]), 1)
            graph.edges[etype].data[rest["prob"]] = filled.pin_memory() if g.is_pinned() else filled
        frontier, importances = _without(dead, *call(g=graph, copy_edata=True, **rest))
    for frame in () if copy_edata else edge_frames(frontier):
        for name in list(frame):
            del frame[name]
    return frontier, importances


def _taken(frontier: Any, etype: Any, mask: Tensor) -> Tensor:
    """`mask`, for the sampled edges."""
    ids = frontier.edges[etype].data[dgl.EID]
    return mask[ids.to(mask.device).long()].to(ids.device)


def _without(dead: dict[Any, Tensor], frontier: Any, importances: list[Tensor]) -> Any:
    kept = {etype: frontier.edges("eid", etype=etype) for etype in frontier.canonical_etypes}
    for etype, mask in dead.items():
        is_kept = ~_taken(frontier, etype, mask)
        kept[etype] = kept[etype][is_kept]
        number = frontier.get_etype_id(etype)
        if len(importances[number]) == len(is_kept):
            importances[number] = importances[number][is_kept]
    return dgl.edge_subgraph(frontier, kept, relabel_nodes=False, store_ids=False), importances


def reproduce() -> None:
    graph = dgl.graph(([1, 2], [0, 0]))
    graph.edata["p"] = torch.zeros(2)
    count = dgl.sampling.sample_labors(graph, [0], 1, prob="p")[0].num_edges()
    expect(count == 0, f"{count} edges of probability 0 are drawn")
    # Second, since upstream may crash here.
    walk = dgl.sampling.random_walk(graph, [1], length=1, prob="p")[0].tolist()
    expect(walk == [[1, -1]], f"a walk over an edge of probability 0 is {walk}")
