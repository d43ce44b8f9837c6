"""Clustering by voxel."""

import math
from typing import Any, Optional

import torch
from torch import Tensor

from ...core.site import Site
from ...guards import values
from ...guards.points import checked_points
from ..registry import register


def run(
    site: Site, pos: Tensor, size: Tensor, start: Optional[Tensor], end: Optional[Tensor]
) -> Tensor:
    points = checked_points(site, "pos", pos.flatten(1) if pos.dim() > 2 else pos, finite=True)
    if len(points) == 0:
        return points.new_empty(0, dtype=torch.long)

    def per_dimension(name: str, given: Tensor) -> Tensor:
        if given.numel() != points.size(1):
            problem = f"{name} has {given.numel()} values and pos {points.size(1)} dimensions"
            site.refuse(
                problem,
                "Give one value per dimension",
                kind="lengths disagree",
                value=given.numel(),
            )
        return checked_points(site, name, given.reshape(-1), finite=name != "size")[:, 0].to(
            points.device, torch.promote_types(points.dtype, given.dtype)
        )

    size = per_dimension("size", size)
    if (size <= 0).any():
        site.refuse(
            values.first("size", size, size <= 0),
            "A voxel's size must be positive",
            kind="bad value",
            value=values.first_value(size, size <= 0),
        )
    start = points.min(0)[0] if start is None else per_dimension("start", start)
    end = points.max(0)[0] if end is None else per_dimension("end", end)
    cells = ((end - start) / size).trunc().double() + 1
    if not float(cells.prod()) < 2**63 or not math.isfinite(cells.sum()):
        problem = (
            f"size gives a grid of {float(cells.prod()):.3g} voxels, more than int64 can number"
        )
        site.refuse(problem, "Use larger voxels", kind="too large", value=float(cells.prod()))
    strides = torch.cat([cells.new_ones(1), cells[:-1]]).long().cumprod(0)
    return (((points - start) / size).long() * strides).sum(1)


def _fake(pos: Tensor, *rest: Any) -> Tensor:
    return pos.new_empty(pos.size(0), dtype=torch.long)


op = register(
    "grid_cluster(Tensor pos, Tensor size, Tensor? start, Tensor? end) -> Tensor", run, _fake
)
