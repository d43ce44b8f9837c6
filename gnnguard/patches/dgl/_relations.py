"""Facts about a graph's relations, read from its index: DGL's own methods cost ten times more."""

from __future__ import annotations

from typing import Any


def edge_count(graph: Any, relation: int) -> int:
    index = graph._graph
    return (getattr(index, "num_edges", None) or index.number_of_edges)(relation)


def end_types(graph: Any) -> list[tuple[int, int]]:
    """The ids of each relation's source and target type."""
    sources, targets = graph._srctypes_invmap, graph._dsttypes_invmap
    return [(sources[source], targets[target]) for source, _, target in graph.canonical_etypes]
