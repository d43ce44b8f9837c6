"""A guard in front of `grid_cluster`, as torch_cluster and pyg-lib have it."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ..core.router import prefers_own, route
from ..core.site import Site
from ..graph.points import grid
from ..guards import values
from ..guards.mode import readable, worth_a_look
from ..guards.points import is_finite
from . import declines


def guarded_voxels(
    site: Site, call: Callable[..., Tensor], pos: Tensor, size: Tensor, start: Any, end: Any
) -> Tensor:
    if not readable(pos):
        return call(pos, size, start, end)
    looks = worth_a_look(pos)
    if looks and not prefers_own() and pos.is_floating_point() and not is_finite(pos):
        problem = f"is not finite, and so has no voxel: {values.first('pos', pos, ~pos.isfinite())}"
        site.warn("pos", problem, "Drop those points, or mend the step that produced them")
        return call(pos.contiguous(), size, start, end)
    fits = all(part is None or part.numel() == pos.shape[1:].numel() for part in (size, start, end))
    # The checks are most of the work.
    found = grid.run(site, pos, size, start, end) if looks or not fits else None

    def own() -> Tensor:
        return grid.run(site, pos, size, start, end) if found is None else found

    exact = pos.dtype == size.dtype and pos.dtype in (torch.float32, torch.float64)
    rounds_alike = exact and not pos.is_cuda  # so upstream would only compute the same again
    return route(
        site,
        lambda: None if pos.numel() > 0 else "upstream fails on an empty cloud",
        lambda: own() if rounds_alike else call(pos.contiguous(), size, start, end),
        own,
        declines.by_extension,
    )
