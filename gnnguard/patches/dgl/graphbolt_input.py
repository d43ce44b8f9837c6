"""GraphBolt's samplers with bad seeds, fanouts or probabilities."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.errors import GuardKeyError
from ...core.patch import Patch
from ...graph.sampling.edges import in_edges
from ...guards import memo, values
from ...guards.indices import check_csr, check_ids
from ...guards.mode import eager
from ...guards.sampling import check_fanout, check_weights
from ...tensors import expand
from ..expect import expect_refusal
from ._graphbolt import SAMPLER_OF_2_4, SAMPLERS, out_of_order, seeds_of, two_relation_graph

PATCH = Patch(__name__)
_SITE = PATCH.site("sample_neighbors")
_LOOKUP = _SITE._replace(value_error=GuardKeyError)


@PATCH.wraps(SAMPLER_OF_2_4, since="2.4")
@PATCH.wraps(*SAMPLERS)
def _sample(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    name, seeds = seeds_of(rest)
    if eager() and seeds is not None:  # None: a pipeline's own slice of a checked graph
        if "fanouts" in rest:
            _check_fanouts(self, rest["fanouts"])
        rest[name] = seeds = _checked_seeds(self, name, seeds)
        if rest.get("probs_name"):
            _check_probabilities(self, seeds, rest["probs_name"], rest["fanouts"])
        _check_timestamps(self, rest)
    return call(self, **rest)


def _check_fanouts(graph: Any, fanouts: Any) -> None:
    if not isinstance(fanouts, Tensor) or fanouts.dim() != 1 or fanouts.is_floating_point():
        _SITE.refuse(
            f"fanouts is {fanouts!r}",
            "Fanouts should be a 1-D tensor of integers",
            kind="wrong type",
            value=repr(fanouts),
        )
    if len(fanouts) != 1:
        relations = len(graph.edge_type_to_id or ()) if graph.type_per_edge is not None else 0
        if len(fanouts) != relations or relations == 0:
            _SITE.refuse(
                f"fanouts has {len(fanouts)} entries and the graph has {relations} edge types",
                "Give one fanout, or the same number of elements as etypes",
                kind="lengths disagree",
                value=len(fanouts),
            )
        _check_type_order(graph.csc_indptr, graph.type_per_edge)
    for position, fanout in enumerate(fanouts.tolist()):
        check_fanout(_SITE, f"fanouts[{position}]", fanout)


def _check_type_order(indptr: Tensor, types: Tensor) -> None:
    """With a fanout per relation, each one's edges are found by bisection."""
    if not memo.passes_once(
        [types, indptr], "in order", lambda: not out_of_order(indptr, types).any()
    ):
        where = values.first("type_per_edge", types, out_of_order(indptr, types))
        _SITE.refuse(
            f"{where}, below the type before it",
            "Sort each node's edges by type",
            kind="not sorted",
        )


def _check_timestamps(graph: Any, arguments: dict[str, Any]) -> None:
    name = arguments.get("node_timestamp_attr_name")
    if name is not None and name in (graph.node_attributes or {}):
        check_csr(
            _SITE,
            graph.csc_indptr,
            graph.indices,
            len(graph.node_attributes[name]),
            f"{name!r} is too short: indices",
        )
    name = arguments.get("edge_timestamp_attr_name")
    if name is not None and name in (graph.edge_attributes or {}):
        times = graph.edge_attributes[name]
        if len(times) < graph.total_num_edges:
            _SITE.refuse(
                f"{name!r} has {len(times)} times for {graph.total_num_edges} edges",
                "Give one per edge",
                kind="lengths disagree",
                value=len(times),
            )


def _checked_seeds(graph: Any, name: str, seeds: Any) -> Any:
    if not isinstance(seeds, dict):
        return _checked_ids(graph, name, seeds, graph.total_num_nodes)
    type_ids = graph.node_type_to_id
    offsets = graph.node_type_offset
    if type_ids is None or offsets is None:
        _SITE.refuse(
            f"{name} is a dict, but the graph has no node types",
            "Pass one tensor",
            kind="wrong type",
            value="dict",
        )
    sizes = offsets.diff().tolist()
    checked = {}
    for ntype, ids in seeds.items():
        if ntype in type_ids and (isinstance(ids, Tensor) or len(ids) > 0):
            checked[ntype] = _checked_ids(graph, f"{name}[{ntype!r}]", ids, sizes[type_ids[ntype]])
        elif len(ids) > 0:
            _LOOKUP.refuse(
                f"{name}[{ntype!r}] is of no type in the graph",
                f"Use one of {list(type_ids)}",
                kind="missing",
                value=ntype,
            )
    return checked


def _checked_ids(graph: Any, name: str, ids: Any, count: int) -> Tensor:
    if not isinstance(ids, Tensor) or ids.dim() != 1:
        given = (
            f"has shape {list(ids.shape)}"
            if isinstance(ids, Tensor)
            else f"is a {type(ids).__name__}"
        )
        _SITE.refuse(
            f"{name} {given}",
            "Nodes should be a 1-D tensor of ids",
            kind="wrong type",
            value=type(ids).__name__,
        )
    check_ids(_SITE, name, ids, count)
    # The native kernel ignores strides.
    return ids.contiguous() if len(ids) > 0 else ids.to(graph.indices.dtype)


def _check_probabilities(graph: Any, seeds: Any, probs_name: str, fanouts: Tensor) -> None:
    attributes = graph.edge_attributes or {}
    if probs_name not in attributes:
        problem = f"probs_name is {probs_name!r}, an edge attribute that does not exist"
        _LOOKUP.refuse(problem, f"Use one of {list(attributes)}", kind="missing", value=probs_name)
    weights = attributes[probs_name]
    usable = weights.is_floating_point() or weights.dtype == torch.bool
    if list(weights.shape) != [graph.total_num_edges] or not usable:
        _SITE.refuse(
            f"probs_name {probs_name!r} has dtype {weights.dtype} and shape {list(weights.shape)}, "
            f"and the graph has {graph.total_num_edges} edges",
            "Probs should be a 1-D tensor with a floating-point or boolean value per edge",
            kind="wrong shape",
            value=list(weights.shape),
        )

    def reached() -> Tensor:
        nodes = seeds
        if isinstance(seeds, dict):
            starts = graph.node_type_offset.tolist()
            parts = [ids + starts[graph.node_type_to_id[ntype]] for ntype, ids in seeds.items()]
            nodes = torch.cat(parts or [graph.indices[:0]])
        first, last = in_edges(graph.csc_indptr, nodes)
        edges = expand(first, last - first)[1]
        drawn = fanouts.to(edges.device) != 0
        return edges[
            drawn[graph.type_per_edge[edges].long()] if len(drawn) > 1 else drawn.expand_as(edges)
        ]

    check_weights(_SITE, f"probs_name: edge_attributes[{probs_name!r}]", weights, reached)


def reproduce() -> None:
    graph = two_relation_graph({"a:to:b": 0, "b:back:a": 1})
    expect_refusal(
        "'a'",
        lambda: graph.sample_neighbors({"a": torch.tensor([2])}, torch.tensor([-1, -1])),
        "node 2 of a type with 2 nodes is accepted",
    )
