"""PyG picks and sorts nodes by their times, and leaves the edges with the old ids."""

from __future__ import annotations

import copy
from typing import Any, Callable

import torch
import torch_geometric
from torch import Tensor

from ...core.site import Site
from ...guards import indices
from ...guards.mode import readable
from ...tensors import stable_order
from ._attributes import described_by, is_surely_per_edge, per_edge, taken, warn_of_doubt
from ._internals import end_types, plain_ids, type_of


def _between(times: Tensor, start_time: Any, end_time: Any, **_: Any) -> Tensor:
    return ((times >= start_time) & (times <= end_time)).nonzero()[:, 0]


# By method, the nodes that it keeps, in their new order.
BY_TIME: dict[str, Callable[..., Tensor]] = {
    "sort_by_time": stable_order,
    "up_to": lambda times, end_time: _between(times, times.min(), end_time),
    "snapshot": _between,
}


def follow_timed_nodes(
    site: Site, data: Any, result: Any, method: str, arguments: dict[str, Any]
) -> dict[Any, Tensor]:
    """Relabel the edges of `result`, and return the nodes that were kept of each changed type."""
    attr = arguments.get("attr", "time")
    data = copy.copy(data)  # a store remembers its guesses about attributes
    kept, new_ids = {}, {}
    for store in getattr(data, "node_stores", ()):
        times, key = store.get(attr), type_of(store)
        if not readable(times) or times.dim() != 1 or not store.is_node_attr(attr):
            continue
        nodes = BY_TIME[method](times, **arguments)
        places = torch.arange(len(times), device=nodes.device)
        if torch.equal(nodes, places):
            continue
        fits_edges = key is None and store.num_edges == len(times)
        if fits_edges and "node" not in attr and described_by(store, attr) is None:
            problem = "is taken to describe nodes, since there are as many nodes as edges"
            site.warn(attr, problem, "Use subgraph or edge_subgraph")
        else:
            kept[key] = nodes
            new_ids[key] = torch.full_like(places, -1).index_copy(0, nodes, places[: len(nodes)])
    for old, store in zip(data.edge_stores, result.edge_stores) if kept else ():
        # Without types, the remaining nodes may be as many as the edges, and confuse the guesses.
        _relabel(site, store, store if type_of(store) else old, new_ids)
    return kept


def _relabel(site: Site, store: Any, source: Any, new_ids: dict[Any, Tensor]) -> None:
    edges = store.get("edge_index")
    if not readable(edges) or edges.shape[:-1] != (2,) or edges.numel() == 0:
        return
    ends = list(plain_ids(edges).long())
    for side, key in enumerate(end_types(type_of(store))):
        if key in new_ids:
            if not indices.in_range(ends[side], (len(new_ids[key]),)):
                return
            ends[side] = new_ids[key].to(edges.device)[ends[side]]
    relabelled = torch.stack(ends).to(edges.dtype)
    if torch.equal(relabelled, edges):
        return
    problem = "had the old ids of nodes that their times renumber or leave out"
    site.repair("edge_index", problem, "Use subgraph instead, and do not relabel the edges again")
    rows = (relabelled >= 0).all(0).nonzero()[:, 0]
    attributes = per_edge(source) if len(rows) < edges.size(1) else {}
    for name, value in attributes.items():
        if is_surely_per_edge(source, name):
            store[name] = taken(value, rows)
        else:
            warn_of_doubt(site, name)
    is_wrapped = isinstance(edges, torch_geometric.EdgeIndex)
    relabelled = relabelled[:, rows]
    store.edge_index = torch_geometric.EdgeIndex(relabelled) if is_wrapped else relabelled
