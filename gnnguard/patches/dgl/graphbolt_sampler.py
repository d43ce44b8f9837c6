"""GraphBolt's samplers where the native kernel returns edges that do not exist."""

from __future__ import annotations

from typing import Any, Callable

import dgl.graphbolt
import torch

from ...core.ledger import View, with_globals
from ...core.patch import Patch
from ...core.router import no_fault, route
from ...standins.graphbolt import ops, sampling
from ...standins.graphbolt.graph import Graph
from ..expect import expect
from ._graphbolt import SAMPLER_OF_2_4, SAMPLERS, neighbour_lists, seeds_of

PATCH = Patch(__name__)
_SITE = PATCH.site("sample_neighbors")
_COMPACT = PATCH.site("unique_and_compact")


@PATCH.wraps(SAMPLER_OF_2_4, since="2.4")
@PATCH.wraps(*SAMPLERS)
def _sample(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    seeds = seeds_of(rest)[1]
    if seeds is None or rest.get("async_op") or isinstance(self._c_csc_graph, Graph):
        return call(self, **rest)

    def own() -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _c_csc_graph=Graph.sharing(self._c_csc_graph))
        return call(twin, **rest)

    return route(
        _SITE, lambda: _fault(self, seeds, rest), lambda: call(self, **rest), own, _declined
    )


def _declined(error: Exception) -> str | None:
    miscounted = isinstance(error, AssertionError) and "last element of indptr" in str(error)
    return "upstream miscounts the edges that it samples" if miscounted else None


def _fault(graph: Any, seeds: Any, arguments: dict[str, Any]) -> str | None:
    parts = [p for p in (seeds.values() if isinstance(seeds, dict) else [seeds]) if len(p) > 0]
    if not parts or graph.total_num_edges == 0:
        return "upstream fails without seeds or edges"
    device = parts[0].device.type
    offsets = graph.node_type_offset
    weights = (graph.edge_attributes or {}).get(arguments.get("probs_name"))
    if weights is not None and (weights.dtype == torch.bfloat16 or not weights.is_contiguous()):
        return "upstream misreads weights that are strided or bfloat16"
    untimed = "fanouts" in arguments and "node_timestamp_attr_name" not in arguments
    if graph.type_per_edge is None or not untimed or not PATCH.holds("per_relation_layout", device):
        return None
    if len(arguments["fanouts"]) == 1:
        mixes = PATCH.holds("one_fanout", device)
        return "with one fanout, upstream mixes up the relations" if mixes else None
    if PATCH.holds("racy_counts", device):
        return "upstream's threads race over the counts"
    if isinstance(seeds, dict) and (offsets is None or offsets.dtype != graph.indices.dtype):
        return "upstream reads node_type_offset with the dtype of indices"
    return None


@PATCH.wraps(
    "dgl.graphbolt.internal:unique_and_compact",
    "dgl.graphbolt.internal:unique_and_compact_csc_formats",
    rebinds=["torch"],
)
def _compact(call: Callable[..., Any], **arguments: Any) -> Any:
    def own() -> Any:
        ours = View(torch, ops=View(torch.ops, graphbolt=View(None, **ops.OPS)))
        return with_globals(call, torch=ours)(**arguments)

    follows_setting = not arguments.get("async_op")
    return route(_COMPACT, no_fault, lambda: call(**arguments), own, None, follows_setting)


@PATCH.wraps("dgl.graphbolt:seed", since="2.0")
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
