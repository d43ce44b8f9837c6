"""torch_cluster's grid_cluster, graclus_cluster and random_walk."""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch
import torch_cluster
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...core.router import route
from ...graph import matching, walks
from ...guards.groups import is_sorted
from ...guards.indices import checked_node_count
from ...guards.mode import readable
from ...tensors import draw_seed
from .. import declines
from ..expect import expect
from ..script_functions import unscript
from ..voxels import guarded_voxels
from ..walk_bias import bias_fault

PATCH = Patch(__name__)
_GRID, _GRACLUS, _WALK = map(PATCH.site, ("grid_cluster", "graclus_cluster", "random_walk"))
_MAX_REJECTIONS = 10_000  # expected in one step, at worst


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for site in (_GRID, _GRACLUS, _WALK):
        unscript(ledger, torch_cluster, site.name)


PATCH.wraps("torch_cluster:grid_cluster")(functools.partial(guarded_voxels, _GRID))


@PATCH.wraps("torch_cluster:graclus_cluster")
def _pairs(
    call: Callable[..., Tensor], row: Tensor, col: Tensor, weight: Any, num_nodes: Any
) -> Tensor:
    if not readable(row):
        return call(row, col, weight, num_nodes)

    def upstream() -> Tensor:
        return call(row, col, weight, matching.checked_count(_GRACLUS, row, col, weight, num_nodes))

    return route(
        _GRACLUS,
        lambda: None if len(row) > 0 else "upstream fails without edges",
        upstream,
        lambda: matching.run(_GRACLUS, row, col, weight, num_nodes, draw_seed()),
        declines.by_extension,
    )


@PATCH.wraps("torch_cluster:random_walk")
def _walks(
    call: Callable[..., Any],
    row: Tensor,
    col: Tensor,
    start: Tensor,
    walk_length: int,
    p: float,
    q: float,
    coalesced: bool,
    num_nodes: Any,
    **rest: Any,
) -> Any:
    if not readable(row):
        return call(row, col, start, walk_length, p, q, coalesced, num_nodes, **rest)
    # Given the count, upstream does not wait for the device to find it again.
    request = (walk_length, p, q, coalesced, checked_node_count(_WALK, row, col, num_nodes, start))
    walks.check_walks(_WALK, start, walk_length, p, q)

    def fault() -> str | None:
        if min(len(row), len(start), walk_length) == 0:
            return "upstream divides by zero on an empty walk"
        if max(p, q, 1) / min(p, q, 1) > _MAX_REJECTIONS:
            return "upstream's rejection sampling may never end"
        if not coalesced and not is_sorted(row):
            return "upstream needs the edges grouped by row"
        return bias_fault(p, q, row.is_cuda)

    def upstream() -> Any:
        return call(row, col.contiguous(), start.contiguous(), *request, **rest)

    def own() -> Any:
        found = walks.run(_WALK, row, col, start, *request, draw_seed())
        return found if rest.get("return_edge_indices") else found[0]

    return route(_WALK, fault, upstream, own, declines.by_extension)


def reproduce() -> None:
    # From 0 to 1 on the path 0 - 1 - 2, going on should be 100 times as likely as going back.
    row, col = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    found = torch_cluster.random_walk(row, col, torch.zeros(1000, dtype=torch.long), 2, 1.0, 0.01)
    back = int((found[:, 2] == 0).sum())
    expect(back < 50, f"with q = 0.01, {back} of 1000 walks turn back, not about 10")
