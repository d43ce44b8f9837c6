"""The native samplers' parameters in each release of DGL. The matrix chooses the release."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from torch import Tensor

from ...core.errors import GuardValueError
from ...core.site import Site
from ...graph.sampling.edges import Deadlines
from .left_out import left_out
from .sampling import Fields, Sample, sample


def _sample(
    graph: Fields,
    seeds: Tensor | None,
    seed_offsets: Any,
    fanouts: Sequence[int],
    replace: bool,
    layer: bool,
    return_eids: bool,
    probs_or_mask: Any,
    random_seed: Tensor | None,
    seed2_contribution: float,
) -> Sample:
    if seeds is None:
        left_out("overlap_graph_fetch")
    weights = attribute("Edge", graph.edge_attributes, probs_or_mask)
    found = sample(graph, seeds, fanouts, replace, weights, layer, random_seed, seed2_contribution)
    return found if return_eids else found._replace(original_edge_ids=None)


def _sample_2_0(
    graph: Fields,
    nodes: Tensor,
    fanouts: Sequence[int],
    replace: bool,
    layer: bool,
    return_eids: bool,
    probs_name: str | None,
) -> Sample:
    return _sample(graph, nodes, None, fanouts, replace, layer, return_eids, probs_name, None, 0.0)


def _sample_2_4(
    graph: Fields,
    seeds: Tensor | None,
    seed_offsets: Any,
    fanouts: Sequence[int],
    replace: bool,
    layer: bool,
    returning_indices_is_optional: bool,
    *later: Any,
) -> Sample:
    return _sample(graph, seeds, seed_offsets, fanouts, replace, layer, True, *later)


def _temporal(
    graph: Fields,
    input_nodes: Tensor,
    input_nodes_timestamp: Tensor,
    fanouts: Sequence[int],
    replace: bool,
    layer: bool,
    return_eids: bool,
    input_nodes_pre_time_window: Tensor | None,
    probs_or_mask: Any,
    node_timestamp_attr_name: str | None,
    edge_timestamp_attr_name: str | None,
) -> Sample:
    shape = list(input_nodes_timestamp.shape)
    if shape != list(input_nodes.shape):
        problem = f"there are {len(input_nodes)} seeds and timestamps of shape {shape}"
        Site("temporal_sample_neighbors").refuse(
            problem, "Give one timestamp per seed", kind="wrong shape", value=shape
        )
    node_time = attribute("Node", graph.node_attributes, node_timestamp_attr_name)
    edge_time = attribute("Edge", graph.edge_attributes, edge_timestamp_attr_name)
    deadlines = Deadlines(input_nodes_timestamp, input_nodes_pre_time_window, node_time, edge_time)
    weights = attribute("Edge", graph.edge_attributes, probs_or_mask)
    found = sample(graph, input_nodes, fanouts, replace, weights, layer, deadlines=deadlines)
    return found if return_eids else found._replace(original_edge_ids=None)


def _temporal_2_0(
    graph: Fields,
    input_nodes: Tensor,
    input_nodes_timestamp: Tensor,
    fanouts: Sequence[int],
    replace: bool,
    return_eids: bool,
    *names: Any,
) -> Sample:
    deadlines = input_nodes_timestamp + 1  # an edge of the seed's own time counts
    return _temporal(
        graph, input_nodes, deadlines, fanouts, replace, False, return_eids, None, *names
    )


def _temporal_2_1(
    graph: Fields,
    input_nodes: Tensor,
    input_nodes_timestamp: Tensor,
    fanouts: Sequence[int],
    replace: bool,
    layer: bool,
    return_eids: bool,
    *names: Any,
) -> Sample:
    seeds = input_nodes, input_nodes_timestamp
    return _temporal(graph, *seeds, fanouts, replace, layer, return_eids, None, *names)


def _temporal_2_4(
    graph: Fields,
    seeds: Tensor,
    seed_offsets: Any,
    seeds_timestamp: Tensor,
    fanouts: Sequence[int],
    replace: bool,
    layer: bool,
    returning_indices_is_optional: bool,
    seeds_pre_time_window: Tensor | None,
    probs_or_mask: Any,
    node_timestamp_attr_name: str | None,
    edge_timestamp_attr_name: str | None,
    random_seed: Tensor | None,
    seed2_contribution: float,
) -> Sample:
    names = node_timestamp_attr_name, edge_timestamp_attr_name
    options = replace, layer, True, seeds_pre_time_window, probs_or_mask
    return _temporal(graph, seeds, seeds_timestamp, fanouts, *options, *names)


def attribute(kind: str, attributes: dict[str, Tensor] | None, name: Any) -> Any:
    """Releases differ in whether they pass a name or the tensor itself."""
    if not isinstance(name, str):
        return name
    if name not in (attributes or {}):
        raise GuardValueError(
            f"{kind} attribute {name} does not exist. There are {list(attributes or {})}."
        ).about("missing", name)
    return (attributes or {})[name]


SAMPLE: dict[str, Callable[..., Sample]] = {
    "2.0": _sample_2_0,
    "2.1": _sample_2_0,
    "2.2": _sample,
    "2.3": _sample,
    "2.4": _sample_2_4,
}
TEMPORAL: dict[str, Callable[..., Sample]] = {
    "2.0": _temporal_2_0,
    "2.1": _temporal_2_1,
    "2.2": _temporal_2_1,
    "2.3": _temporal,
    "2.4": _temporal_2_4,
}
