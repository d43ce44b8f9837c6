"""send_and_recv, push and pull with nothing selected, where upstream creates no field."""

from __future__ import annotations

import warnings
from typing import Any, Callable

import dgl
import torch

from ...core.patch import Patch
from ...guards.mode import eager
from .._expect import expect
from .._zero_rows import emptied, traceless
from ._stand_ins import no_rows, stand_in_frame, stand_in_graph, write_fields

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("send_and_recv")


@PATCH.wraps("dgl:DGLHeteroGraph.send_and_recv")
def _send(call: Callable[..., None], self: Any, edges: Any, etype: Any, **rest: Any) -> None:
    call(self, edges, etype=etype, **rest)
    ids = edges[0] if isinstance(edges, tuple) else edges
    if self.number_of_edges(etype) == 0 if dgl.base.is_all(ids) else _is_empty(ids):
        _create_fields(self, etype, **rest)


@PATCH.wraps("dgl:DGLHeteroGraph.pull")
def _pull(call: Callable[..., None], self: Any, v: Any, etype: Any, **rest: Any) -> None:
    call(self, v, etype=etype, **rest)
    if _is_empty(v):
        _create_fields(self, etype, **rest)


def _is_empty(ids: Any) -> bool:
    return 0 in ids.shape if hasattr(ids, "shape") else hasattr(ids, "__len__") and len(ids) == 0


def _create_fields(
    graph: Any, etype: Any, message_func: Any, reduce_func: Any, apply_node_func: Any, **_: Any
) -> None:
    if not eager() or (etype is None and len(graph.etypes) != 1):
        return
    etid = graph.get_etype_id(etype)
    source, target = (graph._node_frames[i] for i in graph._graph.metagraph.find_edge(etid))
    sides, edge_columns = [no_rows(source), no_rows(target)], no_rows(graph._edge_frames[etid])
    small = stand_in_graph(graph, graph.canonical_etypes[etid], with_edges=False)
    small._node_frames = [stand_in_frame(columns) for columns in sides]
    small.edata.update(edge_columns)
    inputs = [rows for columns in (*sides, edge_columns) for rows in columns.values()]
    try:
        with traceless(apply_node_func, graph.device), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # DGL's, about a function that gets no edges
            result = dgl.core.message_passing(small, message_func, reduce_func, apply_node_func)
            fields = emptied(result, inputs)
    except Exception:  # upstream does not call the functions here, so they must not raise
        return
    write_fields(_ENTRY, graph, fields, target, target)


def reproduce() -> None:
    graph = dgl.graph(([0], [1]))
    graph.ndata["x"] = torch.ones(2, 3)
    graph.push([1], dgl.function.copy_u("x", "m"), dgl.function.sum("m", "y"))
    expect("y" in graph.ndata, "the output field does not exist")
    expect(torch.equal(graph.ndata["y"], torch.zeros(2, 3)), "the output is not zero")
