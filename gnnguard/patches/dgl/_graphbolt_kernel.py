"""GraphBolt's neighbour and layer sampling on gnnguard's kernel."""

from __future__ import annotations

from typing import Any

import torch
from dgl.graphbolt import ORIGINAL_EDGE_ID, CSCFormatBase, SampledSubgraphImpl
from torch import Tensor

from ...core.entry import Entry
from ...guards.indices import check_ids
from ...kernels.layout import Layer, Picking, offsets_of, repeat
from ...ops._pick import draw_seed, gather, pick_edges, upper_bounds
from ._graphbolt import global_ids, in_edges

# Set by dgl.graphbolt.seed(). Until then, sampling follows torch.manual_seed().
generator: torch.Generator | None = None


def sample(
    entry: Entry,
    graph: Any,
    seeds: Any,
    fanouts: Tensor,
    replace: bool,
    probs_name: str | None,
    by_layer: bool,
    random_seed: Tensor | None = None,
    seed2_contribution: float = 0.0,
) -> Any:
    nodes = global_ids(graph, seeds)
    check_ids(entry, "seeds", nodes, graph.total_num_nodes)  # even if the guard's patch is skipped
    first, last = in_edges(graph, nodes)
    device, types = first.device, graph.type_per_edge
    fanout = fanouts.to(device, torch.long)
    if len(fanouts) > 1:
        owners, relations = _seed_relation_pairs(graph, nodes.to(device))
        first, last = (
            upper_bounds(types, first[owners], last[owners], relations - i) for i in (1, 0)
        )
        fanout = fanout[relations]
    else:
        owners = torch.arange(0 if types is None else len(nodes), device=device)
        fanout = repeat(fanout, fanout.new_tensor([len(nodes)]))

    given = [_next_seed()] if random_seed is None else random_seed.tolist()
    share = float(seed2_contribution) if len(given) == 2 else 0.0
    layer = Layer(graph.indices.contiguous(), given[-1], share) if by_layer else None
    weights = graph.edge_attributes[probs_name] if probs_name else None
    job = Picking(first, last, fanout, bool(replace), weights, given[0])
    offsets, edges = pick_edges(entry, job, layer)

    if types is None:
        pieces = offsets, gather(graph.indices, edges), edges
        return _subgraph(graph, *(piece.to(nodes.device) for piece in pieces))
    return _split_by_relation(graph, nodes, repeat(owners, offsets.diff()), edges)


def _next_seed() -> int:
    worker = torch.utils.data.get_worker_info()
    # Forked workers all inherit one copy of the generator; their own seeds tell them apart.
    return draw_seed(generator) ^ (worker.seed % 2**62 if worker and generator else 0)


def _relations(graph: Any) -> list[tuple[str, int, int, int]]:
    """Each relation's name, id, and the ids of its source and target types."""
    type_ids = graph.node_type_to_id
    return [
        (etype, relation, type_ids[etype.split(":")[0]], type_ids[etype.split(":")[-1]])
        for etype, relation in graph.edge_type_to_id.items()
    ]


def _node_types(graph: Any, nodes: Tensor) -> Tensor:
    return torch.searchsorted(graph.node_type_offset.to(nodes), nodes, right=True) - 1


def _seed_relation_pairs(graph: Any, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Pair each seed's position with each relation that ends at its type."""
    leads_to = torch.zeros(len(graph.node_type_to_id), len(graph.edge_type_to_id), dtype=torch.bool)
    relations = _relations(graph)
    leads_to[[r[3] for r in relations], [r[1] for r in relations]] = True
    positions, relation_ids = leads_to.to(nodes.device)[_node_types(graph, nodes)].nonzero().t()
    return positions.contiguous(), relation_ids.contiguous()


def _split_by_relation(graph: Any, nodes: Tensor, owners: Tensor, edges: Tensor) -> Any:
    relations, device = _relations(graph), nodes.device
    types, order = gather(graph.type_per_edge, edges).sort(stable=True)
    edges, owners = edges[order], owners[order].to(device)
    sources = gather(graph.indices, edges).to(device)
    ends = offsets_of(types.bincount(minlength=max(r[1] for r in relations) + 1)).tolist()
    node_types, node_offsets = _node_types(graph, nodes), graph.node_type_offset.tolist()
    # Per node type, the positions of its seeds and one past them all.
    beyond = nodes.new_full((1,), len(nodes))
    positions = [
        torch.cat([(node_types == t).nonzero()[:, 0], beyond]) for t in range(len(node_offsets) - 1)
    ]

    indptr, indices, picked = {}, {}, {}
    for etype, relation, source, target in relations:
        part = slice(ends[relation], ends[relation + 1])
        indptr[etype] = torch.searchsorted(owners[part], positions[target])
        indices[etype] = sources[part] - node_offsets[source]
        picked[etype] = edges[part].to(device)
    return _subgraph(graph, indptr, indices, picked)


def _subgraph(graph: Any, indptr: Any, indices: Any, edges: Any) -> Any:
    """Each argument is a tensor, or a dict with one per relation."""
    original, dtype = (graph.edge_attributes or {}).get(ORIGINAL_EDGE_ID), graph.csc_indptr.dtype
    # From DGL 2.4, a sample always has edge ids.
    always = hasattr(SampledSubgraphImpl, "_edge_ids_in_fused_csc_sampling_graph")

    def edge_ids(picked: Tensor) -> Tensor:
        if original is None:
            return picked.to(dtype)
        return original[picked.to(original.device)].to(picked.device)

    if isinstance(indptr, dict):
        csc: Any = {e: CSCFormatBase(indptr[e].to(dtype), indices[e]) for e in indptr}
    else:
        csc = CSCFormatBase(indptr.to(dtype), indices)
    if original is None and not always:
        return SampledSubgraphImpl(sampled_csc=csc)
    ids = {e: edge_ids(edges[e]) for e in edges} if isinstance(edges, dict) else edge_ids(edges)
    return SampledSubgraphImpl(sampled_csc=csc, original_edge_ids=ids)
