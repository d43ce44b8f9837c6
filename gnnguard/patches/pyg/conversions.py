"""Conversions that lose nodes, edges or features, or forget which attribute describes which."""

from __future__ import annotations

import copy
import warnings
from typing import Any, Callable

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from ...core.patch import Patch
from ...guards.mode import readable
from ..expect import expect
from ._attributes import note_origins

PATCH = Patch(__name__)
_FROM_DGL = PATCH.site("from_dgl")
_TO_TYPES = PATCH.site("Data.to_heterogeneous")
_TYPES = ("node_type", "edge_type")


@PATCH.wraps("torch_geometric.utils:from_networkx")
def _from_networkx(call: Callable[..., Any], G: Any, **rest: Any) -> Any:
    data = call(G, **rest)
    of_nodes, of_edges = (
        set(map(str, next(iter(view(data=True)), ({},))[-1])) for view in (G.nodes, G.edges)
    )
    note_origins(data, of_nodes, of_edges - of_nodes)  # upstream renames an edge's twin
    return data


@PATCH.wraps("torch_geometric.utils:from_dgl", since="2.4")
def _from_dgl(call: Callable[..., Any], g: Any) -> Any:
    data = call(g)
    if isinstance(data, Data):
        for name in [name for name in g.ndata if name in g.edata and not name.startswith("_")]:
            _FROM_DGL.repair(
                name,
                f"is a feature of both nodes and edges, so the edges' becomes edge_{name}",
                "Rename one of them in the DGL graph",
            )
            data[name], data[f"edge_{name}"] = g.ndata[name], g.edata[name]
        note_origins(data, g.ndata, set(g.edata) - set(g.ndata))
        _keep_count(data, g.num_nodes())
    elif not g.is_block:
        for node_type in g.ntypes:
            _keep_count(data[node_type], g.num_nodes(node_type))
        for edge_type in g.canonical_etypes:
            for name, value in g.edges[edge_type].data.items():  # upstream stores their schemes
                _FROM_DGL.stepped_in()
                data[edge_type][name] = value
    return data


def _keep_count(store: Any, count: int) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the count is a guess
        if store.num_nodes != count:
            _FROM_DGL.stepped_in()
            store.num_nodes = count


@PATCH.wraps("torch_geometric.utils:to_dgl", since="2.4")
def _to_dgl(call: Callable[..., Any], data: Any) -> Any:
    """With types, upstream counts nodes by their edges, and takes `num_nodes` for a feature."""
    if not isinstance(data, HeteroData):
        return call(data)
    edges_alone = copy.copy(data)
    for node_type in data.node_types:
        del edges_alone[node_type]
    graph = call(edges_alone)
    for node_type, store in data.node_items():
        features = {name: value for name, value in store.items() if name != "num_nodes"}
        if node_type not in graph.ntypes:
            return call(data)  # no type can be added, and upstream says what is missing
        counts = [store.num_nodes] if "num_nodes" in store else map(len, features.values())
        isolated = max(counts, default=0) - graph.num_nodes(node_type)
        if isolated > 0:
            PATCH.site("to_dgl").stepped_in()
            graph.add_nodes(isolated, ntype=node_type)
        graph.nodes[node_type].data.update(features)
    return graph


@PATCH.wraps("torch_geometric.data:HeteroData.to_homogeneous")
def _to_homogeneous(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    data = call(self, **rest)
    of_graph, of_nodes, of_edges = (
        {name for store in stores for name in store}
        for stores in (self.stores[:1], self.node_stores, self.edge_stores)
    )
    # Programs put their nodes' labels and masks in these places afterwards.
    unsure = of_graph | {name for name in of_edges if name == "y" or name.endswith("_mask")}
    note_origins(data, of_nodes - of_edges - unsure, of_edges - of_nodes - unsure)
    return data


@PATCH.wraps("torch_geometric.data:Data.to_heterogeneous")
def _to_heterogeneous(call: Callable[..., Any], self: Any, **given: Any) -> Any:
    """Upstream names the types that occur, and then looks for the types 0, 1, 2 and so on."""
    store = self.stores[0]
    types = [store.get(key) if given[key] is None else given[key] for key in _TYPES]
    names: list[Any] = [
        given[f"{key}_names"] or getattr(store, f"_{key}_names", None) for key in _TYPES
    ]
    edges = store.get("edge_index")
    if not readable(edges) or not all(ids is None or readable(ids) for ids in types):
        return call(self, **given)
    node_type = edges.new_zeros(self.num_nodes) if types[0] is None else types[0]
    edge_type = edges.new_zeros(edges.size(1)) if types[1] is None else types[1]
    if names[0] is None:
        node_type, numbers = _without_gaps(node_type)
        names[0] = list(map(str, numbers))
        if types[0] is not None:
            given.update(node_type=node_type, node_type_names=names[0])
    if names[1] is None:
        edge_type, numbers = _without_gaps(edge_type)
        ends = torch.stack([edge_type.long(), *node_type[edges.long()].long()], 1).unique(dim=0)
        given["edge_type"] = edge_type
        if len(ends) > len(numbers):
            _refuse_mixed(numbers[int(ends[:, 0].mode().values)])
        given["edge_type_names"] = [
            (names[0][source], str(numbers[relation]), names[0][target])
            for relation, source, target in ends.tolist()
        ]
    return call(self, **given)


def _without_gaps(types: Tensor) -> tuple[Tensor, list[int]]:
    numbers, dense = types.unique(return_inverse=True)
    if numbers.tolist() == list(range(len(numbers))):
        return types, numbers.tolist()
    _TO_TYPES.stepped_in()
    return dense, numbers.tolist()


def _refuse_mixed(relation: int) -> None:
    _TO_TYPES.refuse(
        f"the edges of edge_type {relation} span over multiple node types",
        "Give each pair of node types an edge type of its own",
        kind="bad value",
        value=relation,
    )


def reproduce() -> None:
    data = Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=2)
    count = data.to_heterogeneous(edge_type=torch.tensor([0, 2])).num_edges
    expect(count == 2, f"{count} of 2 edges are left where an edge type is unused")
