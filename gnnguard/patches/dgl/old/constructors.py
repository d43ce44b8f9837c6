"""The ways in which DGL 0.4 built, joined and converted graphs."""

from __future__ import annotations

from typing import Any

import dgl
import networkx
import numpy
import scipy.sparse


def _from_networkx(source: Any, node_attrs: Any, edge_attrs: Any, id_name: str = "id") -> Any:
    source = source if source.is_directed() else source.to_directed()
    edges = source.edges(data=True)
    has_ids = len(edges) > 0 and id_name in next(iter(edges))[-1]
    return dgl.from_networkx(source, node_attrs, edge_attrs, id_name if has_ids else None)


def _relation(data: Any, etype: tuple[str, str, str], sizes: Any = None, **options: Any) -> Any:
    """A graph with one relation. `sizes` are the numbers of its sources and targets."""
    source, _, target = etype
    if isinstance(data, networkx.Graph) and source == target:
        fields = options.get("node_attrs"), options.get("edge_attrs")
        data = _from_networkx(data, *fields, options.get("edge_id_attr_name", "id"))
    elif isinstance(data, networkx.Graph):
        sides = dict(data.nodes(data="bipartite"))
        forward = data.to_directed()
        forward.remove_edges_from([edge for edge in forward.edges if sides[edge[0]] == 1])
        data = dgl.bipartite_from_networkx(forward, *etype, e_attrs=options.get("edge_attrs"))
    elif scipy.sparse.issparse(data):
        entries = data.tocoo()
        data, sizes = (entries.row, entries.col), entries.shape
    if not isinstance(data, dgl.DGLGraph):
        return dgl.heterograph({etype: data}, sizes and dict(zip((source, target), sizes)))
    built = _relation(data.edges(), etype, (data.num_src_nodes(), data.num_dst_nodes()))
    for side in ("srcdata", "dstdata", "edata"):
        getattr(built, side).update(getattr(data, side))
    return built


def graph(
    call: Any,
    data: Any,
    ntype: str = "_N",
    etype: str = "_E",
    num_nodes: int | None = None,
    card: int | None = None,
    *_checks_and_formats: Any,
    idtype: Any = None,
    device: Any = None,
    **options: Any,
) -> Any:
    count = num_nodes if card is None else card
    sizes = None if count is None else (count, count)
    return _relation(data, (ntype, etype, ntype), sizes, **options).astype(idtype).to(device)


def bipartite(
    data: Any,
    utype: str = "_U",
    etype: str = "_E",
    vtype: str = "_V",
    num_nodes: Any = None,
    card: Any = None,
    *_checks_and_formats: Any,
    **options: Any,
) -> Any:
    return _relation(data, (utype, etype, vtype), card or num_nodes, **options)


def hetero_from_relations(rel_graphs: Any, num_nodes_per_type: Any = None) -> Any:
    parts = {part.canonical_etypes[0]: part for part in rel_graphs}
    sizes: dict[str, int] = {}
    for part in parts.values():
        sizes.update({name: max(part.num_nodes(name), sizes.get(name, 0)) for name in part.ntypes})
    edges = {etype: part.edges() for etype, part in parts.items()}
    whole = dgl.heterograph(edges, num_nodes_per_type or sizes)
    for etype, part in parts.items():
        whole.edges[etype].data.update(part.edata)
        for ntype in part.ntypes:
            whole.nodes[ntype].data.update(part.nodes[ntype].data)
    return whole


def heterograph(call: Any, data_dict: Any, num_nodes_dict: Any, idtype: Any, device: Any) -> Any:
    parts = [_relation(data, etype).long() for etype, data in data_dict.items()]
    return hetero_from_relations(parts, num_nodes_dict).astype(idtype).to(device)


def initialize(call: Any, gidx: Any, **rest: Any) -> None:
    """From nothing, from the structure of another graph, or from a dense adjacency matrix."""
    if isinstance(gidx, numpy.ndarray):
        gidx = scipy.sparse.coo_matrix(gidx)
    call(gidx=[] if gidx is None else getattr(gidx, "_graph", gidx), **rest)


def initialize_by_name(call: Any, gidx: Any, graph_data: Any, **rest: Any) -> None:
    initialize(call, graph_data, **rest)


def from_networkx(self: Any, nx_graph: Any, node_attrs: Any = None, edge_attrs: Any = None) -> None:
    vars(self).update(vars(_from_networkx(nx_graph, node_attrs, edge_attrs)))


def from_scipy_sparse_matrix(self: Any, spmat: Any, multigraph: Any = None) -> None:
    vars(self).update(vars(dgl.from_scipy(spmat)))


def clear(self: Any) -> None:
    vars(self).update(vars(dgl.graph([])))


def batch(call: Any, *args: Any, **kwargs: Any) -> Any:
    """The fields to keep were one name or any collection of names."""
    for old, today in (("node_attrs", "ndata"), ("edge_attrs", "edata")):
        if old in kwargs:
            names = kwargs.pop(old)
            if names is not None and not dgl.base.is_all(names):
                names = [names] if isinstance(names, str) else list(names)
            kwargs[today] = names
    return call(*args, **kwargs)


def batch_by_position(call: Any, graphs: Any, ndata: Any, edata: Any) -> Any:
    return batch(call, graphs, node_attrs=ndata, edge_attrs=edata)


def batch_hetero(graph_list: Any, *args: Any, **kwargs: Any) -> Any:
    """The fields to keep had a dict each, by type."""
    options = {**dict(zip(("node_attrs", "edge_attrs"), args)), **kwargs}
    by_type = {key: options.pop(key) for key in list(options) if isinstance(options[key], dict)}
    whole = batch(dgl.batch, graph_list, **options)
    for key, wanted in by_type.items():
        views, types = whole.nodes, whole.ntypes
        if key == "edge_attrs":
            views, types = whole.edges, whole.canonical_etypes
        for each in types:
            names = wanted.get(each, ())
            for name in set(views[each].data) - {*([names] if isinstance(names, str) else names)}:
                del views[each].data[name]
    return whole


def to_homo(G: Any) -> Any:
    """With the fields that all types have alike, which DGL 0.4 kept."""

    def shared(schemes: list[dict[str, Any]]) -> list[str]:
        return [key for key in schemes[0] if all(s.get(key) == schemes[0][key] for s in schemes)]

    ndata = shared([G.node_attr_schemes(ntype) for ntype in G.ntypes])
    edata = shared([G.edge_attr_schemes(etype) for etype in G.canonical_etypes])
    return dgl.to_homogeneous(G, ndata, edata)


def same_graph(g: Any, *_types: str, **_named_types: str) -> Any:
    """There is one class of graphs now, so nothing is left to convert."""
    return g
