"""torch_cluster's grid_cluster, graclus_cluster and random_walk."""

from __future__ import annotations

from typing import Any, Callable

import torch
import torch_cluster
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...guards import values
from ...guards.indices import checked_node_count
from ...guards.mode import readable
from ...guards.points import is_finite
from ...ops import _graclus, _grid, _walk
from ...ops._pick import draw_seed
from .._expect import expect
from .._point_ops import is_biased_wrongly, keeps_upstream, unless_declined
from .._script_functions import unscript

PATCH = Patch(__name__)
_GRID, _GRACLUS, _WALK = map(PATCH.site, ("grid_cluster", "graclus_cluster", "random_walk"))


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for site in (_GRID, _GRACLUS, _WALK):
        unscript(ledger, torch_cluster, site.name)


@PATCH.wraps("torch_cluster:grid_cluster")
def _voxels(call: Callable[..., Tensor], pos: Tensor, size: Tensor, start: Any, end: Any) -> Tensor:
    if not readable(pos):
        return call(pos, size, start, end)
    native = keeps_upstream() and pos.numel() > 0
    if native and pos.is_floating_point() and not is_finite(pos):
        problem = f"is not finite, and so has no voxel: {values.first('pos', pos, ~pos.isfinite())}"
        _GRID.warn("pos", problem, "Drop those points, or mend the step that produced them")
        return call(pos.contiguous(), size, start, end)
    own = _grid.run(_GRID, pos, size, start, end)  # the checks are most of the work
    round_alike = (
        not pos.is_cuda and pos.dtype == size.dtype and pos.dtype in (torch.float32, torch.float64)
    )
    theirs = (
        unless_declined(call, pos.contiguous(), size, start, end)
        if native and not round_alike
        else None
    )
    return own if theirs is None else theirs


@PATCH.wraps("torch_cluster:graclus_cluster")
def _pairs(
    call: Callable[..., Tensor], row: Tensor, col: Tensor, weight: Any, num_nodes: Any
) -> Tensor:
    if not readable(row):
        return call(row, col, weight, num_nodes)
    if keeps_upstream() and len(row) > 0:
        _graclus.checked_count(_GRACLUS, row, col, weight, num_nodes)
        theirs = unless_declined(call, row, col, weight, num_nodes)
        if theirs is not None:
            return theirs
    _GRACLUS.stepped_in()
    return _graclus.run(_GRACLUS, row, col, weight, num_nodes, draw_seed())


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
    request = (walk_length, p, q, coalesced, num_nodes)
    if not readable(row):
        return call(row, col, start, *request, **rest)
    count = checked_node_count(_WALK, row, col, num_nodes, start)
    _walk.check_walks(_WALK, start, count, walk_length, p, q)
    # Its rejection sampling may never end, and a length of 0 divides by zero.
    safe = min(len(row), len(start), walk_length) > 0 and max(p, q, 1) / min(p, q, 1) <= 1e4
    grouped = coalesced or not (row[1:] < row[:-1]).any()
    if keeps_upstream() and safe and grouped and not is_biased_wrongly(p, q, row.is_cuda):
        theirs = unless_declined(call, row, col.contiguous(), start.contiguous(), *request, **rest)
        if theirs is not None:
            return theirs
    _WALK.stepped_in()
    walks = _walk.run(_WALK, row, col, start, *request, draw_seed())
    return walks if rest.get("return_edge_indices") else walks[0]


def reproduce() -> None:
    # From 0 to 1 on the path 0 - 1 - 2, going on should be 100 times as likely as going back.
    row, col = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    walks = torch_cluster.random_walk(row, col, torch.zeros(1000, dtype=torch.long), 2, 1.0, 0.01)
    back = int((walks[:, 2] == 0).sum())
    expect(back < 50, f"with q = 0.01, {back} of 1000 walks turn back, not about 10")
