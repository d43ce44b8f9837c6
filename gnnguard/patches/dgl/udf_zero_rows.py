"""User-defined edge and node functions that DGL calls with zero rows."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch

from ...core.patch import Patch
from ...guards.mode import eager
from .. import zero_rows
from ..expect import expect
from ._dummy_frames import DummyEdges, DummyNodes, dummy_frame, no_ids, no_rows

PATCH = Patch(__name__)
_SITE = PATCH.site("update_all")


@PATCH.wraps("dgl.core:invoke_edge_udf")
def _edge_function(call: Callable[..., Any], graph: Any, func: Any, **rest: Any) -> Any:
    def rebuild(edges: Any, frames: list[Any]) -> Any:
        return DummyEdges(graph, no_ids(graph), edges.canonical_etype, *frames)

    safe = _safe(func, graph, lambda edges: [edges.src, edges.data, edges.dst], rebuild)
    return call(graph, func=safe, **rest)


@PATCH.wraps("dgl.core:invoke_node_udf")
def _node_function(
    call: Callable[..., Any],
    graph: Any,
    nid: Any,
    func: Any,
    ndata: Any,
    orig_nid: Any,
    **rest: Any,
) -> Any:
    def rebuild(nodes: Any, frames: list[Any]) -> Any:
        return DummyNodes(graph, no_ids(graph), nodes.ntype, *frames)

    if dgl.base.is_all(nid) and ndata is not None and orig_nid is None:
        # Upstream would give the text "__ALL__" as the ids, so that len(nodes) is always 7.
        orig_nid = graph.dstnodes(rest["ntype"])
    safe = _safe(func, graph, lambda nodes: [nodes.data], rebuild)
    return call(graph, nid, func=safe, ndata=ndata, orig_nid=orig_nid, **rest)


def _safe(
    func: Callable[[Any], Any],
    graph: Any,
    frames_of: Callable[[Any], list[Any]],
    rebuild: Callable[[Any, list[Any]], Any],
) -> Callable[[Any], Any]:
    def safe(batch: Any) -> Any:
        if not eager() or len(batch) > 0:
            return func(batch)

        def on_dummy_rows() -> Any:
            frames = [no_rows(frame) for frame in frames_of(batch)]
            result = func(rebuild(batch, [dummy_frame(columns) for columns in frames]))
            return zero_rows.emptied(
                result, [rows for columns in frames for rows in columns.values()]
            )

        harmful = PATCH.holds("empty_launch", graph.device.type)
        return zero_rows.run(_SITE, func, graph.device, lambda: func(batch), on_dummy_rows, harmful)

    return safe


def reproduce() -> None:
    graph = dgl.graph(([], []), num_nodes=4)
    linear = torch.nn.Linear(6, 2)
    graph.ndata["x"] = torch.ones(4, 3, 2)
    graph.update_all(
        lambda edges: {"m": linear(edges.src["x"].view(len(edges), -1))}, dgl.function.sum("m", "y")
    )
    expect(torch.equal(graph.ndata["y"], torch.zeros(4, 2)), "the output is not zero")
