"""send_and_recv, push and pull with nothing selected, where upstream creates no field."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from dgl.frame import Frame

from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect
from ..zero_rows import run_unasked
from ._dummy_frames import (
    PROPAGATIONS,
    empty_graph,
    is_propagating,
    no_rows,
    propagate,
    write_fields,
)
from ._internals import edge_frames, end_types, node_frames

PATCH = Patch(__name__)
_SITE = PATCH.site("send_and_recv")
PATCH.wraps(*PROPAGATIONS)(propagate)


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
    if not eager() or is_propagating() or PATCH.holds("empty_launch", graph.device.type):
        return

    def pass_messages() -> Any:
        etid = graph.get_etype_id(etype)
        frames = [node_frames(graph)[i] for i in end_types(graph)[etid]]
        empty = empty_graph(graph, graph.canonical_etypes[etid])
        node_frames(empty)[:] = [Frame(no_rows(frame), num_rows=0) for frame in frames]
        empty.edata.update(no_rows(edge_frames(graph)[etid]))
        return dgl.core.message_passing(empty, message_func, reduce_func, apply_node_func), frames[
            1
        ]

    outcome = run_unasked(_SITE, apply_node_func, graph.device, pass_messages)
    if outcome is not None:
        fields, target = outcome
        write_fields(_SITE, graph, fields, target, target)


def reproduce() -> None:
    graph = dgl.graph(([0], [1]))
    graph.ndata["x"] = torch.ones(2, 3)
    graph.push([1], dgl.function.copy_u("x", "m"), dgl.function.sum("m", "y"))
    expect("y" in graph.ndata, "the output field does not exist")
    expect(torch.equal(graph.ndata["y"], torch.zeros(2, 3)), "the output is not zero")
