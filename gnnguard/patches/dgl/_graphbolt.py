"""What the patches of GraphBolt's samplers share."""

from __future__ import annotations

from typing import Any

import dgl.graphbolt
import torch
from torch import Tensor

GRAPH = "dgl.graphbolt:FusedCSCSamplingGraph"
SAMPLERS = [
    f"{GRAPH}.{name}"
    for name in (
        "sample_neighbors",
        "sample_layer_neighbors",
        "temporal_sample_neighbors",
        "in_subgraph",
    )
]
SAMPLER_OF_2_4 = f"{GRAPH}.temporal_sample_layer_neighbors"


def seeds_of(arguments: dict[str, Any]) -> tuple[str, Any]:
    """The seeds and the name of their parameter, which changed in DGL 2.2."""
    name = "seeds" if "seeds" in arguments else "nodes"
    return name, arguments[name]


def out_of_order(indptr: Tensor, types: Tensor) -> Tensor:
    """The edges whose type is below that of the same node's edge before them."""
    falls = torch.zeros(len(types) + 1, dtype=torch.bool, device=types.device)
    falls[1:-1] = types[1:] < types[:-1]
    falls[indptr.long()] = False  # a new node starts there
    return falls[:-1]


def two_relation_graph(edge_type_to_id: dict[str, int]) -> Any:
    """For reproducers: a0 <- b0, b1 and a1 <- b2 under `back`; b0 <- a0 and b2 <- a1 under `to`."""
    return dgl.graphbolt.fused_csc_sampling_graph(
        torch.tensor([0, 2, 3, 4, 4, 5]),
        torch.tensor([2, 3, 4, 0, 1]),
        node_type_offset=torch.tensor([0, 2, 5]),
        type_per_edge=torch.tensor([1, 1, 1, 0, 0], dtype=torch.uint8),
        node_type_to_id={"a": 0, "b": 1},
        edge_type_to_id=edge_type_to_id,
    )


def neighbour_lists(sample: Any, etype: str) -> list[list[int]]:
    csc = sample.sampled_csc[etype]
    return [sorted(part.tolist()) for part in csc.indices.split(csc.indptr.diff().tolist())]
