"""The nearest point of y for each point of x."""

from typing import Any, Union

import torch
from torch import Tensor

from ...core.site import Site
from ...guards.points import Pointers
from ...kernels import neighbours
from ..registry import register
from .clouds import Side, prepare, query_offsets


def run(
    site: Site,
    x: Tensor,
    y: Tensor,
    batch_x: Union[Tensor, Pointers, None],
    batch_y: Union[Tensor, Pointers, None],
    allow_missing: bool,
    lenient: bool = False,
) -> Tensor:
    sides = Side("x", x, "batch_x", batch_x), Side("y", y, "batch_y", batch_y)
    clouds, queries, points = prepare(site, *sides, finite=True, lenient=lenient)
    served = clouds.last > clouds.first
    complete = bool(served.all())
    if not complete and not allow_missing:
        graph = int((~served).nonzero()[0])
        row = int(queries.original(queries.ptr[graph]))
        site.refuse(
            f"graph {int(queries.ids[graph])} has points in x, first x[{row}], and none in y: "
            "its id occurs in 'batch_x', but such batch indices do not occur in 'batch_y'"
            if len(y) > 0
            else f"y is empty, so x[{row}] in graph {int(queries.ids[graph])} has no nearest point",
            "Give each graph of x a point in y, or get -1 for such rows from "
            "gnnguard.ops.nearest(..., allow_missing=True)",
            kind="missing",
            value=int(queries.ids[graph]),
        )

    total = len(x) if complete else int((served * (clouds.ptr[1:] - clouds.ptr[:-1])).sum())
    if total == 0:
        return x.new_full((len(x),), -1, dtype=torch.long)
    offsets = query_offsets(clouds, served.long())
    found = offsets.new_empty(total)
    neighbours.k_nearest(clouds, 1, offsets, found)
    found = points.original(found)
    if not complete:
        found = found.new_full((len(x),), -1).masked_scatter_(offsets[1:] > offsets[:-1], found)
    return (
        found
        if queries.order is None
        else torch.empty_like(found).index_copy_(0, queries.order, found)
    )


def fake_indices(x: Tensor, *rest: Any) -> Tensor:
    return x.new_empty(x.size(0), dtype=torch.long)


op = register(
    "nearest(Tensor x, Tensor y, Tensor? batch_x, Tensor? batch_y, bool allow_missing) -> Tensor",
    run,
    fake_indices,
)
