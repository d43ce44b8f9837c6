"""GraphBolt reads its type maps in insertion order, where it needs the order of their ids."""

from __future__ import annotations

from typing import Any, Callable

import torch

from ...core.ledger import View, with_globals
from ...core.patch import Patch
from ..expect import expect
from ._graphbolt import GRAPH, neighbour_lists, two_relation_graph

PATCH = Patch(__name__)
_SITE = PATCH.site("sample_neighbors")


@PATCH.wraps(f"{GRAPH}._convert_to_homogeneous_nodes", rebinds=["torch"])
def _merge_seeds(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    if not any(len(ids) for ids in rest["nodes"].values()):  # it would concatenate no tensors
        none = self.indices.new_empty(0)
        call = with_globals(call, torch=View(torch, cat=lambda parts: torch.cat(parts or [none])))
    return call(_in_id_order(self, "node_type_to_id"), **rest)


@PATCH.wraps(f"{GRAPH}._convert_to_sampled_subgraph")
def _split_sample(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    ordered = _in_id_order(self, "edge_type_to_id")
    sample = call(ordered, **rest)
    if ordered is not self and isinstance(sample.sampled_csc, dict):
        sample.sampled_csc = {etype: sample.sampled_csc[etype] for etype in self.edge_type_to_id}
    return sample


def _in_id_order(graph: Any, type_map: str) -> Any:
    ids = getattr(graph, type_map) or {}
    if list(ids.values()) == sorted(ids.values()):
        return graph
    _SITE.stepped_in()
    return View(graph, **{type_map: dict(sorted(ids.items(), key=lambda item: item[1]))})


def reproduce() -> None:
    graph = two_relation_graph({"b:back:a": 1, "a:to:b": 0})
    seeds = {"a": torch.tensor([0]), "b": torch.tensor([0, 1, 2])}
    found = neighbour_lists(graph.sample_neighbors(seeds, torch.tensor([-1, -1])), "a:to:b")
    expect(found == [[0], [], [1]], f"wrong neighbours: {found}")
