"""Check two batched point sets and pair up their graphs for the neighbour kernels."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from ..core.entry import Entry
from ..guards.points import (
    Graphs,
    as_matrix,
    check_comparable,
    checked_batch,
    checked_points,
    is_finite,
    warn_of_nan,
)
from ..kernels.layout import Clouds


class Side(NamedTuple):
    """One point set, with the caller's names for it."""

    name: str
    points: Tensor
    batch_name: str
    batch: Tensor | None


class Search(NamedTuple):
    clouds: Clouds
    query_graphs: Graphs
    point_graphs: Graphs


def prepare(
    entry: Entry, queries: Side, points: Side, finite: bool = False, as_upstream: bool = False
) -> Search:
    """`as_upstream` takes negative graph ids, and leaves out the points that are not finite."""
    sides = (queries,) if queries is points else (queries, points)
    leaves_out = as_upstream and not finite
    matrices = [
        as_matrix(entry, s.name, s.points)
        if leaves_out
        else checked_points(entry, s.name, s.points, finite)
        for s in sides
    ]
    if len(sides) == 2:
        check_comparable(entry, *(matrices if queries.name == "x" else matrices[::-1]))
    graphs = []
    for side, matrix in zip(sides, matrices):
        graphs.append(checked_batch(entry, side.batch_name, side.batch, matrix, as_upstream))
        if leaves_out and not is_finite(matrix):
            warn_of_nan(entry, side.name, side.points)
            graphs[-1] = graphs[-1].only(matrix.isfinite().all(1))
    dtype = torch.promote_types(matrices[0].dtype, matrices[-1].dtype)
    matrices = [graph.sort(matrix).to(dtype) for graph, matrix in zip(graphs, matrices)]

    asked, offered = graphs[0], graphs[-1]
    first = offered.ptr[torch.searchsorted(offered.ids, asked.ids)]
    last = offered.ptr[torch.searchsorted(offered.ids, asked.ids, right=True)]
    return Search(Clouds(matrices[0], matrices[-1], asked.ptr, first, last), asked, offered)
