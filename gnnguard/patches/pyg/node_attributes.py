"""Transforms that renumber or replace the nodes, and leave something behind that names them."""

from __future__ import annotations

import copy
from typing import Any, Callable, Iterator

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import coalesce, remove_self_loops, sort_edge_index

from ...core.patch import Patch
from ...core.site import Site
from ...guards.mode import readable
from ..expect import expect
from ._attributes import is_surely_per_edge, per_edge, rows_of, warn_of_doubt
from ._internals import type_of
from ._timed_nodes import BY_TIME, follow_timed_nodes

PATCH = Patch(__name__)
_LINE_GRAPH = PATCH.site("LineGraph")
_RELABEL = "Relabel it yourself, or delete it beforehand"


def _id_lists(data: Any) -> Iterator[tuple[str, Any, Tensor]]:
    """The attributes beside `edge_index` that are known to hold node ids, by the ids' type."""
    for store in getattr(data, "edge_stores", ()):
        for name, ids in store.items():
            is_known = name == "face" or name.endswith("edge_label_index")
            if is_known and readable(ids) and ids.dim() == 2 and ids.numel() > 0:
                key = type_of(store)
                if key is None:
                    yield name, None, ids
                else:
                    yield from ((name, key[0], ids[0]), (name, key[-1], ids[-1]))


def _warn_of_old_ids(site: Site, data: Any, kept_of: Callable[[Any], Any]) -> None:
    """`kept_of(type)` is a mask, or at i the node that is now called i."""
    for name, node_type, ids in _id_lists(data):
        kept = kept_of(node_type)
        if readable(kept):
            kept = kept.nonzero()[:, 0] if kept.dtype == torch.bool else kept
            ids = ids.to(kept.device).long()
            if ids.max() >= len(kept) or not torch.equal(kept[ids].long(), ids):
                site.warn(name, "keeps the old ids of nodes that are renumbered or gone", _RELABEL)


@PATCH.wraps("torch_geometric.data:Data.subgraph")
def _subgraph(call: Callable[..., Any], self: Any, subset: Any) -> Any:
    result = call(self, subset)
    _warn_of_old_ids(PATCH.site("Data.subgraph"), result, lambda _: subset)
    return result


@PATCH.wraps("torch_geometric.data:HeteroData.subgraph")
def _typed_subgraph(call: Callable[..., Any], self: Any, subset_dict: Any) -> Any:
    result = call(self, subset_dict)
    _warn_of_old_ids(PATCH.site("HeteroData.subgraph"), result, subset_dict.get)
    return result


@PATCH.wraps("torch_geometric.transforms:RemoveIsolatedNodes.forward|__call__")
def _without_isolated(call: Callable[..., Any], self: Any, data: Any) -> Any:
    def connected(node_type: Any) -> Tensor | None:
        ends = [
            store.edge_index[side]
            for store in data.edge_stores
            for side in (0, -1)
            if readable(store.get("edge_index"))
            if node_type is None or type_of(store)[side] == node_type
        ]
        return torch.cat(ends).unique() if ends else None

    _warn_of_old_ids(PATCH.site("RemoveIsolatedNodes"), data, connected)
    return call(self, data)


@PATCH.wraps("torch_geometric.transforms:FixedPoints.forward|__call__")
def _fixed_points(call: Callable[..., Any], self: Any, data: Any) -> Any:
    for name in ("edge_index", "face"):
        ids = getattr(data, name, None)
        if isinstance(ids, Tensor) and ids.numel() > 0:
            PATCH.site("FixedPoints").warn(
                name, "keeps the old ids of the points", "Delete it, or build it after sampling"
            )
    return call(self, data)


def _by_time(name: str) -> Callable[..., Any]:
    site = PATCH.site(f"Data.{name}")

    def method(call: Callable[..., Any], self: Any, **given: Any) -> Any:
        result = call(self, **given)
        kept = follow_timed_nodes(site, self, result, name, given)
        _warn_of_old_ids(site, result, kept.get)
        return result

    return method


for _name in BY_TIME:
    PATCH.wraps(f"torch_geometric.data.data:BaseData.{_name}", since="2.5")(_by_time(_name))


def _tells_edges_apart(store: Any) -> bool:
    """Whether an attribute surely does. Those that only may get a warning."""
    varying = [
        name
        for name, value in per_edge(store).items()
        if not (readable(value) and (value == value[:1]).all())
    ]
    if any(is_surely_per_edge(store, name) for name in varying):
        return True
    for name in varying:
        warn_of_doubt(_LINE_GRAPH, name)
    return False


@PATCH.wraps("torch_geometric.transforms:LineGraph.forward|__call__")
def _line_graph(call: Callable[..., Any], self: Any, data: Any) -> Any:
    edges = data.edge_index
    if not readable(edges) or edges.shape[:-1] != (2,):
        return call(self, data)
    count = data.num_nodes
    store = data.stores[0]
    of_nodes = [name for name, value in store.items() if rows_of(value) == count != 1]
    of_nodes = [name for name in of_nodes if name != "x" and store.is_node_attr(name)]
    features = data.edge_attr
    given_ids = None
    if self.force_directed or data.is_directed():
        self = copy.copy(self)
        self.force_directed = True
        # Upstream numbers the sorted edges, and leaves their attributes in the given order.
        places = torch.arange(edges.size(1), device=edges.device)
        order = coalesce(edges, places, count, "min")[1] if per_edge(store) else places
        if len(order) == len(places):
            is_misnumbered = not torch.equal(order, places) and _tells_edges_apart(store)
            given_ids = order if is_misnumbered else None
        elif features is not None:
            data.edge_index, data.edge_attr = coalesce(edges, features, count)
    else:  # upstream leaves loops out of the structure, but counts them and takes their features
        data.edge_index, data.edge_attr = remove_self_loops(edges, features)
    if not torch.equal(data.edge_index, edges):
        _LINE_GRAPH.stepped_in()
    if data.edge_index.numel() == 0:
        data.x, data.edge_attr = data.edge_attr, None
        data.num_nodes = 0
    else:
        data = call(self, data)
    if given_ids is not None:
        _LINE_GRAPH.stepped_in()
        data.edge_index = sort_edge_index(given_ids[data.edge_index], num_nodes=len(given_ids))
    if features is None and data.x is not None:
        _LINE_GRAPH.stepped_in()
        data.x = None  # as upstream does on a directed graph
    for name in of_nodes:
        _LINE_GRAPH.warn(name, "still describes the nodes of the old graph", "Delete it beforehand")
    return data


def reproduce() -> None:
    from torch_geometric.transforms import LineGraph

    data = Data(edge_index=torch.tensor([[1, 0], [2, 1]]), num_nodes=3)
    data.edge_attr = torch.tensor([12.0, 1.0])
    line = LineGraph()(data)
    path = line.x[line.edge_index[:, 0]].tolist()
    expect(path == [1, 12], "the nodes of a line graph have each other's features")
