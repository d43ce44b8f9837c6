"""Before PyG 2.7, a directed k-hop subgraph has only the edges of its last hop."""

from __future__ import annotations

from typing import Any, Callable

import torch

from ...core.patch import Patch
from ...guards.mode import readable
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.wraps("torch_geometric.utils:k_hop_subgraph")
def _k_hop(call: Callable[..., Any], num_hops: int, edge_index: Any, **rest: Any) -> Any:
    result = call(num_hops=num_hops, edge_index=edge_index, **rest)
    if not rest["directed"] or num_hops == 1 or not readable(edge_index):
        return result
    nodes, _, seeds, last_hop = result
    inner = nodes[:0]
    if num_hops > 0:
        inner = call(num_hops=num_hops - 1, edge_index=edge_index, **rest)[0]
    kept = torch.isin(edge_index[int(rest["flow"] == "source_to_target")], inner)
    if torch.equal(kept, last_hop):
        return result
    PATCH.site("k_hop_subgraph").stepped_in()
    edges = edge_index[:, kept]
    if rest["relabel_nodes"]:
        edges = torch.searchsorted(nodes, edges.contiguous()).to(edges.dtype)
    return nodes, edges, seeds, kept


def reproduce() -> None:
    from torch_geometric.utils import k_hop_subgraph

    edges = k_hop_subgraph(2, 2, torch.tensor([[0, 1], [1, 2]]), directed=True)[1].tolist()
    expect(edges == [[0, 1], [1, 2]], f"two hops along a path give the edges {edges}")
