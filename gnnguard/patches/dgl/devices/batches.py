"""`batch` and `unbatch` with a fixed number of copies, however many graphs there are."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

import dgl
import torch
from torch import Tensor

from ....tensors import download, upload
from ._internals import has_batch_sizes, set_batch_sizes, structure_of
from .contexts import CPU
from .placement import device_of_graph, on_host


def prefill_sizes(graphs: Sequence[Any]) -> None:
    """DGL would upload two tensors of one element for each graph that is not a batch yet."""
    single = [g for g in graphs if isinstance(g, dgl.DGLGraph) and not has_batch_sizes(g)]
    kinds = {
        (device_of_graph(structure_of(graph)), graph.idtype, graph.is_block) for graph in single
    }
    if len(kinds) != 1:
        return
    ((device, dtype, are_blocks),) = kinds
    if device is None or are_blocks:
        return
    counts = [
        count
        for graph in single
        for count in (
            *map(graph.num_nodes, graph.ntypes),
            *map(graph.num_edges, graph.canonical_etypes),
        )
    ]
    sizes = iter(upload(torch.tensor(counts, dtype=dtype, device=CPU), device).split(1))
    for graph in single:
        set_batch_sizes(
            graph, dict(zip(graph.ntypes, sizes)), dict(zip(graph.canonical_etypes, sizes))
        )


def _on_host(splits: list[Any]) -> list[Any]:
    """Each is a tensor or a table of them."""
    tables = [split if isinstance(split, Mapping) else {None: split} for split in splits]
    tensors = [each for table in tables for each in table.values() if isinstance(each, Tensor)]
    copies = dict(zip(map(id, tensors), download(*tensors)))
    tables = [{key: copies.get(id(each), each) for key, each in table.items()} for table in tables]
    return [table.get(None, table) for table in tables]


def taken_apart(unbatch: Callable[..., list[Any]], graph: Any, nodes: Any, edges: Any) -> list[Any]:
    """DGL splits the bare structure on the host, where its look at each part's ids is no sync."""
    if nodes is None:
        nodes = {ntype: graph.batch_num_nodes(ntype) for ntype in graph.ntypes}
    if edges is None:
        edges = {etype: graph.batch_num_edges(etype) for etype in graph.canonical_etypes}
    structure = dgl.DGLGraph(on_host(structure_of(graph)), graph.ntypes, graph.etypes)
    parts = [part.to(graph.device) for part in unbatch(structure, *_on_host([nodes, edges]))]
    for kind, names in (("nodes", graph.ntypes), ("edges", graph.canonical_etypes)):
        for name in names:
            sizes = [getattr(part, f"num_{kind}")(name) for part in parts]
            for key, values in getattr(graph, kind)[name].data.items():
                for part, rows in zip(parts, values.split(sizes)):
                    getattr(part, kind)[name].data[key] = rows
    return parts
