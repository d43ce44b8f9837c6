"""The dicts in which pyg-lib and torch_sparse take a typed graph, and an untyped one as such."""

from __future__ import annotations

from typing import Any

from ..graph.sampling.subgraphs import Relation

NODE = "node"
EDGE = "node__to__node"


def relations_of(
    edge_types: Any,
    colptrs: Any,
    rows: Any,
    fanouts: Any,
    weights: Any,
    edge_time: Any = None,
    node_time: Any = None,
) -> dict[str, Relation]:
    relations = {}
    for source, name, target in edge_types:
        key = f"{source}__{name}__{target}"
        attributes = (
            (weights or {}).get(key),
            (edge_time or {}).get(key),
            (node_time or {}).get(source),
        )
        relations[key] = Relation(
            source, target, colptrs[key], rows[key], fanouts[key], *attributes
        )
    return relations


def typed(colptr: Any, row: Any, seed: Any, fanouts: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
    """The first six arguments of both libraries' typed samplers."""
    return [NODE], [EDGE.split("__")], {EDGE: colptr}, {EDGE: row}, {NODE: seed}, {EDGE: fanouts}


def untyped(results: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(next(iter(result.values())) for result in results)
