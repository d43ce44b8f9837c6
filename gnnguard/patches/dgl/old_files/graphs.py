"""Graphs of DGL 0.4, which had a class for plain graphs and kept its fields in FrameRefs."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from dgl.frame import Frame

from ....core.patch import Patch
from ..old_pickles import FrameRef


def renew(patch: Patch, graph: Any, state: Any, set_state: Callable[..., None]) -> None:
    if isinstance(state, dict):
        vars(graph).update(_plain_graph(state))
    elif isinstance(state, tuple) and len(state) == 5 and isinstance(state[3][0], FrameRef):
        *structure, node_frames, edge_frames = state
        graph._init(*structure, [*map(_frame, node_frames)], [*map(_frame, edge_frames)])
    else:
        return set_state(graph, state)
    site = patch.site("DGLGraph")
    return site.old_spelling("DGLGraph pickled by DGL 0.4", "a file saved by this release")


def _plain_graph(state: dict[str, Any]) -> dict[str, Any]:
    index = state["_graph"]
    sources, targets, _ = (ids.tousertensor() for ids in index.edges("eid"))
    graph = dgl.graph((sources, targets), num_nodes=index.num_nodes())
    nodes, edges = _frame(state["_node_frame"]), _frame(state["_edge_frame"])
    devices = {field.device for frame in (nodes, edges) for field in frame.values()}
    graph = graph.to(devices.pop()) if len(devices) == 1 else graph  # 0.4 moved only the fields
    graph._node_frames, graph._edge_frames = [nodes], [edges]
    if state.get("_batch_num_nodes") is not None:
        graph.set_batch_num_nodes(torch.tensor(state["_batch_num_nodes"], device=graph.device))
        graph.set_batch_num_edges(torch.tensor(state["_batch_num_edges"], device=graph.device))
    own = {name: value for name, value in state.items() if not name.startswith("_")}
    return {**own, **vars(graph)}


def _frame(view: Any) -> Frame:
    old, rows = vars(view._frame), view._index.slice_data()
    rows = view._index.tousertensor() if rows is None else rows
    fields = {name: vars(column)["data"][rows] for name, column in old["_columns"].items()}
    frame = Frame(fields, num_rows=len(view._index))
    frame._initializers = old["_initializers"]
    frame._default_initializer = old["_default_initializer"]
    return frame
