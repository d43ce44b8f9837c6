"""GraphBolt's samplers where the native kernel returns edges that do not exist."""

from __future__ import annotations

from typing import Any, Callable

import dgl.graphbolt
import torch

from ...core import settings
from ...core.ledger import View, with_globals
from ...core.patch import Patch
from ...standins.graphbolt import ops, sampling
from ...standins.graphbolt.graph import Graph
from .._expect import expect
from ._graphbolt import SAMPLERS, neighbour_lists, seeds_of

PATCH = Patch(__name__)
_SITE = PATCH.site("sample_neighbors")


@PATCH.wraps(*SAMPLERS)
def _sample(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    seeds = seeds_of(rest)[1]
    if seeds is None or rest.get("async_op") or isinstance(self._c_csc_graph, Graph):
        return call(self, **rest)
    if not _needs_own_kernel(self, seeds, rest):
        try:
            return call(self, **rest)
        except AssertionError as error:
            if "last element of indptr" not in str(error):
                raise
    _SITE.stepped_in()
    twin = object.__new__(type(self))
    vars(twin).update(vars(self), _c_csc_graph=Graph.sharing(self._c_csc_graph))
    return call(twin, **rest)


def _needs_own_kernel(graph: Any, seeds: Any, arguments: dict[str, Any]) -> bool:
    parts = [p for p in (seeds.values() if isinstance(seeds, dict) else [seeds]) if len(p) > 0]
    if settings.active.kernels == "always" or not parts or graph.total_num_edges == 0:
        return True
    device, offsets = parts[0].device.type, graph.node_type_offset
    weights = (graph.edge_attributes or {}).get(arguments.get("probs_name"))
    if weights is not None and (weights.dtype == torch.bfloat16 or not weights.is_contiguous()):
        return True
    untimed = "fanouts" in arguments and "node_timestamp_attr_name" not in arguments
    if graph.type_per_edge is None or not untimed or not PATCH.holds("per_relation_layout", device):
        return False
    if len(arguments["fanouts"]) == 1:
        return PATCH.holds("one_fanout", device)
    # The kernel reads the offsets with the dtype of the indices, and counts by seed type.
    unreadable = offsets is None or offsets.dtype != graph.indices.dtype
    return PATCH.holds("racy_counts", device) or (unreadable and isinstance(seeds, dict))


@PATCH.wraps(
    "dgl.graphbolt.internal:unique_and_compact",
    "dgl.graphbolt.internal:unique_and_compact_csc_formats",
)
def _compact(call: Callable[..., Any], **arguments: Any) -> Any:
    if settings.active.kernels == "always" and not arguments.get("async_op"):
        call = with_globals(
            call, torch=View(torch, ops=View(torch.ops, graphbolt=View(None, **ops.OPS)))
        )
    return call(**arguments)


@PATCH.wraps("dgl.graphbolt:seed", optional=True)
def _seed(call: Callable[[int], None], val: int) -> None:
    call(val)
    sampling.set_seed(val)


def reproduce() -> None:
    graph = dgl.graphbolt.fused_csc_sampling_graph(
        torch.tensor([0, 3, 4, 4, 4]),
        torch.tensor([1, 2, 3, 0]),
        node_type_offset=torch.tensor([0, 4]),
        type_per_edge=torch.tensor([0, 1, 1, 0], dtype=torch.uint8),
        node_type_to_id={"n": 0},
        edge_type_to_id={"n:likes:n": 0, "n:knows:n": 1},
    )
    sample = graph.sample_neighbors({"n": torch.tensor([1, 0])}, torch.tensor([10]))
    found = [neighbour_lists(sample, etype) for etype in ("n:likes:n", "n:knows:n")]
    expect(found == [[[0], [1]], [[], [2, 3]]], f"edges that do not exist: {found}")
