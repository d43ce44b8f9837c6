"""What is well-formed in a PyG store, and still leads to a wrong result without an error."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

import torch
from torch import Tensor

from ..guards.groups import edge_between_graphs, is_sorted
from ..guards.mode import readable
from ..guards.names import sounds_like_edges

# Beyond this many times its own extent, a float32 cloud's squared distances have no digit left.
_FAR = 4096


class Hazard(NamedTuple):
    attribute: str
    severity: str
    kind: str
    value: Any
    problem: str
    remedy: str


def hazards_of(store: Any, nodes: int | None, edges: int | None) -> Iterator[Hazard]:
    tensors = {
        name: value for name, value in store._mapping.items() if readable(value) and value.dim()
    }
    problem = edge_between_graphs(tensors.get("edge_index"), tensors.get("batch"))
    if problem is not None:
        remedy = "Remove it, or correct batch"
        yield Hazard("edge_index", "error", "bad value", None, f"edge_index {problem}", remedy)
    if {"src", "dst", "t"} <= set(tensors) and not is_sorted(tensors["t"]):
        problem = "t is not sorted, and loaders take the events in their order"
        yield Hazard("t", "warning", "not sorted", None, problem, "Use data[data.t.argsort()]")
    if "pos" in tensors and _is_far(tensors["pos"]):
        problem = "pos is far from the origin for its extent, so distances lose their digits"
        yield Hazard("pos", "warning", "imprecise", None, problem, "Subtract its mean in float64")
    if store._key is None and nodes and nodes == edges:
        for name in filter(
            sounds_like_edges, set(tensors) - set(vars(store).get("_describes", ()))
        ):
            if len(tensors[name]) == nodes:
                problem = f"{name} fits the {nodes} nodes and the edges, and PyG takes the nodes"
                remedy = f"Call it edge_{name} or node_{name}"
                yield Hazard(name, "warning", "ambiguous", nodes, problem, remedy)


def _is_far(points: Tensor) -> bool:
    if points.dtype != torch.float32 or points.dim() != 2 or points.numel() == 0:
        return False
    extent = (points.max(0)[0] - points.min(0)[0]).max()
    return bool(0 < extent * _FAR < points.abs().max())
