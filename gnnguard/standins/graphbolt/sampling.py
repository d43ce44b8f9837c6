"""Neighbour, layer (LABOR) and temporal sampling."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import torch
from torch import Tensor

from ...core import stored
from ...core.site import Site
from ...graph.sampling.edges import (
    Deadlines,
    Layer,
    Picking,
    gather,
    in_edges,
    pick_edges,
    timely_edges,
    upper_bounds,
)
from ...guards.indices import check_ids
from ...guards.mode import on_cpu
from ...tensors import draw_seed, offsets_of, repeat, upload

_SITE = Site("sample_neighbors")
# Set by dgl.graphbolt.seed(). Until then, sampling follows torch.manual_seed().
generator: torch.Generator | None = None


class Fields(NamedTuple):
    csc_indptr: Tensor
    indices: Tensor
    node_type_offset: Tensor | None = None
    type_per_edge: Tensor | None = None
    node_type_to_id: dict[str, int] | None = None
    edge_type_to_id: dict[str, int] | None = None
    node_attributes: dict[str, Tensor] | None = None
    edge_attributes: dict[str, Tensor] | None = None


@stored.public
class Sample(NamedTuple):
    """The fields of the native result, for all relations in one CSC."""

    indptr: Tensor
    indices: Tensor
    original_column_node_ids: Tensor
    original_edge_ids: Tensor | None
    type_per_edge: Tensor | None
    etype_offsets: None = None


def set_seed(seed: int) -> None:
    global generator
    generator = torch.Generator().manual_seed(seed)


def sample(
    graph: Fields,
    seeds: Tensor,
    fanouts: Sequence[int],
    replace: bool = False,
    weights: Tensor | None = None,
    by_layer: bool = False,
    random_seed: Tensor | None = None,
    second_share: float = 0.0,
    deadlines: Deadlines | None = None,
) -> Sample:
    check_ids(_SITE, "seeds", seeds, len(graph.csc_indptr) - 1)
    device = graph.indices.device
    types = graph.type_per_edge
    nodes = seeds.to(device, torch.long)
    first, last = in_edges(graph.csc_indptr, nodes)
    fanout = upload(torch.tensor(fanouts, dtype=torch.long, device="cpu"), device)
    owners = None
    if len(fanouts) > 1 and types is not None:
        owners, relations = _seed_relation_pairs(graph, nodes)
        ranges = first[owners], last[owners]
        first, last = (upper_bounds(types, *ranges, relations - i) for i in (1, 0))
        fanout = fanout[relations]
    else:
        fanout = (
            repeat(fanout, fanout.new_tensor([len(nodes)]))  # leaves torch's threads asleep
            if on_cpu(fanout)
            else fanout.expand(len(nodes))
        )

    neighbours = graph.indices.contiguous()
    timely = None
    if deadlines is not None:  # pick from a list of just the edges that are early enough
        timely, counts = timely_edges(graph.indices, deadlines, owners, first, last)
        bounds = offsets_of(counts)
        first = bounds[:-1]
        last = bounds[1:]
        neighbours = neighbours[timely]
        weights = None if weights is None else weights[timely]

    given = [_next_seed()] if random_seed is None else random_seed.tolist()
    layer = Layer(neighbours, given[-1], float(second_share)) if by_layer else None
    offsets, edges = pick_edges(
        _SITE, Picking(first, last, fanout, bool(replace), weights, given[0]), layer
    )
    edges = edges if timely is None else timely[edges]
    if owners is not None:
        offsets = offsets[torch.searchsorted(owners, torch.arange(len(nodes) + 1, device=device))]
    return Sample(
        offsets.to(seeds.device, graph.csc_indptr.dtype),
        gather(graph.indices, edges).to(seeds.device),
        seeds,
        edges.to(seeds.device, graph.csc_indptr.dtype),
        None if types is None else gather(types, edges).to(seeds.device),
    )


def _next_seed() -> int:
    worker = torch.utils.data.get_worker_info()
    # Forked workers all inherit one copy of the generator; their own seeds tell them apart.
    return draw_seed(generator) ^ (worker.seed % 2**62 if worker and generator else 0)


def _seed_relation_pairs(graph: Any, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Pair each seed's position with each relation that ends at its type."""
    relation_ids = graph.edge_type_to_id
    if graph.node_type_offset is None:
        leads_to = torch.ones(1, len(relation_ids), dtype=torch.bool, device="cpu")
        node_types = nodes * 0
    else:
        targets = [graph.node_type_to_id[etype.split(":")[-1]] for etype in relation_ids]
        leads_to = torch.zeros(
            len(graph.node_type_to_id), len(relation_ids), dtype=torch.bool, device="cpu"
        )
        leads_to[targets, list(relation_ids.values())] = True
        starts = upload(graph.node_type_offset.long(), nodes.device)
        node_types = torch.searchsorted(starts, nodes, right=True) - 1
    positions, relations = upload(leads_to, nodes.device)[node_types].nonzero().t()
    return positions.contiguous(), relations.contiguous()
