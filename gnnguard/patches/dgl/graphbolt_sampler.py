"""GraphBolt's samplers where the native kernel returns edges that do not exist."""

from __future__ import annotations

from typing import Any, Callable

import dgl.graphbolt
import torch

from ...core import settings
from ...core.patch import Patch
from .._expect import expect
from . import _graphbolt_kernel
from ._graphbolt import SAMPLERS, neighbour_lists, seeds_of

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("sample_neighbors")


def _sampler(by_layer: bool) -> Callable[..., Any]:
    def sample(call: Callable[..., Any], self: Any, fanouts: Any, **rest: Any) -> Any:
        seeds = seeds_of(rest)[1]
        typed = self.type_per_edge is not None
        describable = not typed or (self.edge_type_to_id and self.node_type_offset is not None)
        if seeds is None or rest.get("async_op") or not describable:
            return call(self, fanouts=fanouts, **rest)

        if not _needs_own_kernel(self, seeds, fanouts, typed):
            try:
                return call(self, fanouts=fanouts, **rest)
            except AssertionError as error:
                if "last element of indptr" not in str(error):
                    raise
        _ENTRY.stepped_in()
        labor = {key: rest[key] for key in ("random_seed", "seed2_contribution") if key in rest}
        return _graphbolt_kernel.sample(
            _ENTRY, self, seeds, fanouts, rest["replace"], rest["probs_name"], by_layer, **labor
        )

    return sample


def _needs_own_kernel(graph: Any, seeds: Any, fanouts: Any, typed: bool) -> bool:
    parts = list(seeds.values()) if isinstance(seeds, dict) else [seeds]
    parts = [part for part in parts if len(part) > 0]
    if not parts:
        return isinstance(seeds, dict)  # upstream cannot merge no seeds
    if any(part.dtype != graph.indices.dtype for part in parts):
        return False  # upstream has the error for that
    if settings.active.kernels == "always":
        return True
    device = parts[0].device.type
    if not typed or not PATCH.holds("per_relation_layout", device):
        return False
    return (
        PATCH.holds("racy_counts", device)
        or (len(fanouts) == 1 and PATCH.holds("one_fanout", device))
        # The kernel reads these offsets with the dtype of the indices.
        or (len(fanouts) > 1 and graph.node_type_offset.dtype != graph.indices.dtype)
    )


PATCH.wraps(SAMPLERS[0])(_sampler(by_layer=False))
PATCH.wraps(SAMPLERS[1])(_sampler(by_layer=True))


@PATCH.wraps("dgl.graphbolt:seed", optional=True)
def _seed(call: Callable[[int], None], val: int) -> None:
    call(val)
    _graphbolt_kernel.generator = torch.Generator().manual_seed(val)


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
