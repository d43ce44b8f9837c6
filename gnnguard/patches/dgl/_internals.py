"""The private attributes of DGL's objects. Its public methods copy, or cost ten times more."""

from __future__ import annotations

from typing import Any

import dgl


def edge_count(graph: Any, relation: int) -> int:
    index = graph._graph
    return (getattr(index, "num_edges", None) or index.number_of_edges)(relation)


def index_of(graph: Any) -> Any:
    """Its structure, which never changes: adding an edge makes a new one."""
    return graph._graph


def cache_of(index: Any) -> dict[Any, Any]:
    """It lives as long as the structure, and is neither pickled nor copied."""
    return index._cache.setdefault("gnnguard", {})


def set_cache(index: Any, cache: dict[Any, Any]) -> None:
    index._cache["gnnguard"] = cache


def end_types(graph: Any) -> list[tuple[int, int]]:
    """The ids of each relation's source and target type."""
    sources = graph._srctypes_invmap
    targets = graph._dsttypes_invmap
    return [(sources[source], targets[target]) for source, _, target in graph.canonical_etypes]


def node_frames(graph: Any) -> list[Any]:
    return graph._node_frames


def edge_frames(graph: Any) -> list[Any]:
    return graph._edge_frames


def columns_of(frame: Any) -> dict[str, Any]:
    """Without loading those that are lazy."""
    return frame._columns


def set_node_fields(graph: Any, type_id: int, fields: Any) -> None:
    graph._set_n_repr(type_id, dgl.ALL, fields)


def batch_sizes(graph: Any) -> tuple[Any, Any]:
    """Of nodes and of edges, each by type, or None where it has not been set or asked for."""
    return graph._batch_num_nodes, graph._batch_num_edges


def set_batch_sizes(graph: Any, nodes: Any, edges: Any) -> None:
    graph._batch_num_nodes = nodes
    graph._batch_num_edges = edges
