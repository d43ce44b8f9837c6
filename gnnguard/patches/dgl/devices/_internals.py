"""The private attributes of DGL's objects that only logical devices need."""

from __future__ import annotations

from typing import Any

import dgl


def structure_of(graph: Any) -> Any:
    return graph._graph


def target_features(graph: Any) -> Any:
    return graph._node_frames[graph.get_ntype_id_from_dst(graph.dsttypes[0])]


def empty_frame_like(frame: Any) -> Any:
    """It fills the rows that are never set as `frame` would."""
    empty = dgl.frame.Frame(num_rows=frame.num_rows)
    empty._initializers = frame._initializers
    empty._default_initializer = frame._default_initializer
    return empty


def batch_sizes(graph: Any) -> tuple[Any, Any]:
    """Of nodes and of edges, each by type, or None where it has not been set or asked for."""
    return graph._batch_num_nodes, graph._batch_num_edges


def set_batch_sizes(graph: Any, nodes: Any, edges: Any) -> None:
    graph._batch_num_nodes = nodes
    graph._batch_num_edges = edges
