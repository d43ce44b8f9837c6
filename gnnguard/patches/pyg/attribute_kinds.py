"""PyG tells node, edge and other attributes apart by their lengths, which may happen to match."""

from __future__ import annotations

import contextlib
import copy
import weakref
from typing import Any, Callable

import torch
from torch_geometric.data import Data

from ...core.ledger import View
from ...core.patch import Patch
from ...guards.mode import readable
from ...guards.names import sounds_like_edges
from ..expect import expect
from ._attributes import (
    EDGES,
    NEITHER,
    NODES,
    described_by,
    hidden,
    labelled_pairs,
    per_edge,
    rows_of,
)
from ._internals import attributes_in

PATCH = Patch(__name__)
_SITE = PATCH.site("Data")
_CHANGING_NODES = ("VirtualNode", "ToDense", "Pad", "RemoveIsolatedNodes")
_STORAGE = "torch_geometric.data.storage"
# By a transform's id, the rows of its last graph's `y`, or None if those were its nodes or edges.
_rows_per_graph: dict[int, int | None] = {}
# By a ToUndirected's id, the attributes that have not fitted the edges of some graph.
_not_per_edge: dict[int, set[str]] = {}


def _asks_for(wanted: str) -> Callable[..., bool]:
    def answer(call: Callable[..., bool], self: Any, key: Any) -> bool:
        guess = call(self, key)
        known = described_by(self, key) if isinstance(key, str) else None
        if known is None:
            if guess is (wanted == NODES) and isinstance(key, str) and sounds_like_edges(key):
                _warn_if_in_doubt(self, key)
            return guess
        if known != NEITHER and not _fits_both(self, key):
            return guess
        if guess is not (known == wanted):
            _SITE.stepped_in()
        return known == wanted

    return answer


PATCH.wraps(f"{_STORAGE}:GlobalStorage.is_node_attr")(_asks_for(NODES))
PATCH.wraps(f"{_STORAGE}:GlobalStorage.is_edge_attr", f"{_STORAGE}:EdgeStorage.is_edge_attr")(
    _asks_for(EDGES)
)


def _fits_both(store: Any, name: str) -> bool:
    return store._key is None and rows_of(store[name]) == store.num_edges == store.num_nodes


def _warn_if_in_doubt(store: Any, name: str) -> None:
    if _fits_both(store, name) and len(store[name]):
        _SITE.warn(
            name,
            "is taken to describe nodes, since there are as many nodes as edges",
            f"Call it edge_{name} if it describes edges, or else node_{name}",
        )


@PATCH.wraps("torch_geometric.transforms:ToUndirected.forward|__call__")
def _to_undirected(call: Callable[..., Any], self: Any, data: Any) -> Any:
    with contextlib.ExitStack() as stack:
        typed = []
        for store in data.edge_stores:
            if not readable(store.get("edge_index")):
                continue
            reverses = store._key is not None and (store.is_bipartite() or not self.merge)
            labels = [
                name
                for name in store
                if labelled_pairs(store, name) is not None
                and (not reverses or described_by(store, name) == NEITHER)
            ]
            if labels:
                stack.enter_context(hidden(store, labels))
            if not reverses and self.reduce in ("add", "sum") and "edge_type" in store:
                typed.append((store, store.edge_type))
        doubtful = _only_now_per_edge(self, data) if isinstance(data, Data) else {}
        result = call(self, data)
    for name, rows in doubtful.items():
        if rows_of(result[name]) != rows:
            PATCH.site("ToUndirected").warn(
                name,
                f"is doubled with this graph's {rows} edge(s), and did not fit those of others",
                "If it is the graph's, set it after this transform",
            )
    for store, types in typed:
        if readable(types) and len(store.edge_type) < 2 * len(types):
            _warn_of_summed_types(types, store.edge_type)
    return result


def _only_now_per_edge(transform: Any, data: Data) -> dict[str, int]:
    """Attributes that are as long as this graph's edges, and were not in an earlier graph."""
    edges = data.edge_index
    if not readable(edges) or edges.dim() != 2:
        return {}
    if id(transform) not in _not_per_edge:
        _not_per_edge[id(transform)] = set()
        weakref.finalize(transform, _not_per_edge.pop, id(transform), None)
    known = _not_per_edge[id(transform)]
    attributes = attributes_in(data.stores)[0]
    rows = {name: rows_of(value) for name, value in attributes.items() if "edge" not in name}
    known.update(name for name in rows if rows[name] != edges.size(1))
    return {name: edges.size(1) for name in known if rows.get(name) == edges.size(1)}


def _warn_of_summed_types(given: torch.Tensor, merged: torch.Tensor) -> None:
    if (merged != 0).sum() < 2 * (given != 0).sum():
        PATCH.site("ToUndirected").warn(
            "edge_type",
            "is added up where an edge meets its reverse, which gives it another type",
            "Pass reduce='max'",
        )


@PATCH.wraps(*(f"torch_geometric.transforms:{name}.forward|__call__" for name in _CHANGING_NODES))
def _labels(call: Callable[..., Any], self: Any, data: Any) -> Any:
    """A `y` as long as the nodes may be the graph's. Earlier graphs decide only the warning."""
    rows = rows_of(data.y) if isinstance(data, Data) else None
    if rows is None:
        return call(self, data)
    if id(self) not in _rows_per_graph:
        _rows_per_graph[id(self)] = 1
        weakref.finalize(self, _rows_per_graph.pop, id(self), None)
    is_in_doubt = rows == data.num_nodes == _rows_per_graph[id(self)]
    if not is_in_doubt and (rows, data.num_nodes) != (1, 1):
        is_of_graph = rows == 1 or rows not in (data.num_nodes, data.num_edges)
        _rows_per_graph[id(self)] = rows if is_of_graph else None
    result = call(self, data)
    if is_in_doubt and rows_of(result.y) not in (rows, None):
        PATCH.site(type(self).__name__).warn(
            "y",
            f"gains or loses rows in a graph of {rows} node(s), as the nodes' labels would",
            "If it is the nodes', call it node_y; if the graph's, set it after this transform",
        )
    return result


@PATCH.wraps(
    "torch_geometric.loader:GraphSAINTSampler._collate|__collate__",
    "torch_geometric.loader:ShaDowKHopSampler.__collate__",
)
def _collate(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    """Given a tie, these pick all attributes by node. An edge that is never drawn breaks it."""
    data = self.data
    edges = data.edge_index
    if not readable(edges) or not 0 < edges.size(1) == data.num_nodes:
        return call(self, **rest)
    longer = copy.copy(data)
    longer.edge_index = torch.cat([edges, edges[:, :1]], 1)
    for name, value in per_edge(data.stores[0]).items():
        if readable(value):
            PATCH.site(type(self).__name__).stepped_in()
            longer[name] = torch.cat([value, value[:1]])
    return call(View(self, data=longer, E=longer.num_edges), **rest)


def reproduce() -> None:
    from torch_geometric.transforms import ToUndirected

    data = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]]), y=torch.tensor([1]))
    label = ToUndirected()(data).y.tolist()
    expect(label == [1], f"the label of a graph with one edge becomes {label}")
