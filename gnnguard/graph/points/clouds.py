"""Check two batched point sets and pair up their graphs for the neighbour kernels."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ...core.site import Site
from ...guards.mode import on_cpu
from ...guards.points import (
    Graphs,
    Pointers,
    as_matrix,
    check_comparable,
    checked_batch,
    checked_pointers,
    checked_points,
    look,
    warn_of_nan,
)
from ...guards.values import extremes
from ...kernels.layout import Clouds
from ...tensors import offsets_of


class Side(NamedTuple):
    """One point set, with the caller's names for it."""

    name: str
    points: Tensor
    batch_name: str
    batch: Tensor | Pointers | None


class Search(NamedTuple):
    clouds: Clouds
    query_graphs: Graphs
    point_graphs: Graphs


def query_offsets(clouds: Clouds, counts: Tensor) -> Tensor:
    """Where each query's results begin, if one of graph g has `counts[g]`. Not all are 0."""
    min_count, max_count = extremes(counts)
    # On the CPU a long arange wakes torch's threads, which then spin on the cores that ours need.
    if min_count < max_count or on_cpu(clouds.queries):
        return offsets_of(clouds.per_query(counts))
    return torch.arange(
        0, max_count * len(clouds.queries) + 1, max_count, device=clouds.queries.device
    )


def prepare(
    site: Site, queries: Side, points: Side, finite: bool = False, lenient: bool = False
) -> Search:
    """`lenient` takes negative graph ids, and leaves out the points that are not finite."""
    same = queries.points is points.points and queries.batch is points.batch
    sides = (min(queries, points, key=lambda side: side.name),) if same else (queries, points)
    matrices = [as_matrix(site, side.name, side.points) for side in sides]
    if len(sides) == 2:
        check_comparable(site, *(matrices if queries.name == "x" else matrices[::-1]))
    given = [side.batch.ptr if isinstance(side.batch, Pointers) else side.batch for side in sides]
    graphs = []
    for number, (side, span, seen) in enumerate(zip(sides, *look(matrices, given))):
        matrix = matrices[number]
        if isinstance(side.batch, Pointers):
            graphs.append(checked_pointers(site, side.batch.name, seen, len(matrix), whole=True))
        else:
            graphs.append(checked_batch(site, side.batch_name, side.batch, seen, matrix, lenient))
        if math.isfinite(span):
            continue
        if lenient and not finite:
            warn_of_nan(site, side.name, side.points)
            graphs[-1] = graphs[-1].only(matrix.isfinite().all(1))
        else:
            matrices[number] = checked_points(site, side.name, side.points, finite)
    dtype = torch.promote_types(matrices[0].dtype, matrices[-1].dtype)
    matrices = [graph.sort(matrix).to(dtype) for graph, matrix in zip(graphs, matrices)]
    if matrices[0].size(1) == 0:  # all distances are 0, and the kernels need a coordinate
        matrices = [matrix.new_zeros(len(matrix), 1) for matrix in matrices]

    asked = graphs[0]
    offered = graphs[-1]
    if same:
        first = offered.ptr[:-1]
        last = offered.ptr[1:]
    else:
        first = offered.ptr[torch.searchsorted(offered.ids, asked.ids)]
        last = offered.ptr[torch.searchsorted(offered.ids, asked.ids, right=True)]
    return Search(Clouds(matrices[0], matrices[-1], asked.ptr, first, last), asked, offered)
