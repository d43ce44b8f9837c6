"""`batch` and `unbatch` with a fixed number of copies, however many graphs there are."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, Mapping, Sequence

import dgl
import torch
from torch import Tensor

from ....guards import memo
from ....tensors import download, upload
from ._internals import batch_sizes, set_batch_sizes, structure_of
from .contexts import CPU
from .placement import device_of_graph, on_host


@contextlib.contextmanager
def sizes_in_one_copy(graphs: Sequence[Any]) -> Iterator[None]:
    """DGL would upload two tensors of one element for each graph that is not a batch yet."""
    single = [g for g in graphs if isinstance(g, dgl.DGLGraph) and batch_sizes(g) == (None, None)]
    device = single and not single[0].is_block and device_of_graph(structure_of(single[0]))
    if not device or any(graph.is_block or graph.device != device for graph in single):
        yield
        return
    counts: list[int] = []
    for graph in single:
        counts += map(graph.num_nodes, graph.ntypes)
        counts += map(graph.num_edges, graph.canonical_etypes)
    sizes = iter(upload(torch.tensor(counts, dtype=single[0].idtype, device=CPU), device).split(1))
    try:
        for graph in single:
            types = graph.ntypes, graph.canonical_etypes
            set_batch_sizes(graph, *(dict(zip(names, sizes)) for names in types))
        yield
    finally:
        for graph in single:
            set_batch_sizes(graph, None, None)


def vouch_for_sizes(graph: Any, origins: Sequence[Any]) -> None:
    """Spare a readout the syncs of its guard, if the host can tell that the sizes add up."""
    if device_of_graph(structure_of(graph)) is None or graph is origins[0]:
        return
    sides = ("num_nodes", graph.ntypes), ("num_edges", graph.canonical_etypes)
    for side, (count, names) in enumerate(sides):
        tables = [(origin, batch_sizes(origin)[side]) for origin in origins]
        for name, sizes in (batch_sizes(graph)[side] or {}).items():
            are_sound = name in names and all(
                table is None or _add_up(table.get(name), getattr(origin, count)(name))
                for origin, table in tables
            )
            if are_sound and memo.is_watched(sizes):
                memo.vouch(sizes, getattr(graph, count)(name))


def _add_up(sizes: Tensor | None, count: int) -> bool:
    is_on_host = sizes is not None and sizes.is_cpu and sizes.dim() == 1
    numbers = sizes.tolist() if is_on_host else [-1]  # type: ignore[union-attr]
    return sum(numbers) == count and min(numbers, default=0) >= 0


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
