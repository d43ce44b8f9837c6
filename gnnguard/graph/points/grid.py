"""Clustering by voxel."""

import math
from typing import Any, Optional

import torch
from torch import Tensor

from ...core.site import Site
from ...guards import values
from ...guards.mode import worth_a_look
from ...guards.points import as_matrix, checked_points
from ...tensors import upload, widest_float
from ..registry import register


def run(
    site: Site,
    pos: Tensor,
    size: Tensor,
    start: Optional[Tensor] = None,
    end: Optional[Tensor] = None,
) -> Tensor:
    """On an accelerator the values are not checked: a bad one gives a wrong number, no crash."""
    looks = worth_a_look(pos)

    def matrix(name: str, given: Tensor) -> Tensor:
        if looks:
            return checked_points(site, name, given, finite=name != "size")
        return as_matrix(site, name, given)

    points = matrix("pos", pos.flatten(1) if pos.dim() > 2 else pos)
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
        dtype = torch.promote_types(points.dtype, given.dtype)
        dtype = widest_float(points.device) if dtype == torch.float64 else dtype
        return upload(matrix(name, given.reshape(-1))[:, 0].to(dtype), points.device)

    size = per_dimension("size", size)
    start = points.min(0)[0] if start is None else per_dimension("start", start)
    end = points.max(0)[0] if end is None else per_dimension("end", end)
    extent = (end - start) / size
    if looks:
        _check_grid(site, size, extent.cpu().trunc().double() + 1)
    strides = torch.cat([extent.new_zeros(1), extent[:-1]]).long().add_(1).cumprod(0)
    return (((points - start) / size).long() * strides).sum(1)


def _check_grid(site: Site, size: Tensor, cells: Tensor) -> None:
    if (size <= 0).any():
        site.refuse(
            values.first("size", size, size <= 0),
            "A voxel's size must be positive",
            kind="bad value",
            value=values.first_value(size, size <= 0),
        )
    count = float(cells.prod())
    if not count < 2**63 or not math.isfinite(cells.sum()):
        problem = f"size gives a grid of {count:.3g} voxels, more than int64 can number"
        site.refuse(problem, "Use larger voxels", kind="too large", value=count)


def _fake(pos: Tensor, *rest: Any) -> Tensor:
    return pos.new_empty(pos.size(0), dtype=torch.long)


op = register(
    "grid_cluster(Tensor pos, Tensor size, Tensor? start=None, Tensor? end=None) -> Tensor",
    run,
    _fake,
)
