"""Check two batched point sets and pair up their graphs for the neighbour kernels."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from ..core.entry import Entry
from ..guards.points import Graphs, check_comparable, checked_batch, checked_points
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


def prepare(entry: Entry, queries: Side, points: Side, finite: bool = False) -> Search:
    sides = (queries,) if queries is points else (queries, points)
    matrices = [checked_points(entry, side.name, side.points, finite) for side in sides]
    if len(sides) == 2:
        check_comparable(entry, *(matrices if queries.name == "x" else matrices[::-1]))
    graphs = [checked_batch(entry, s.batch_name, s.batch, m) for s, m in zip(sides, matrices)]
    dtype = torch.promote_types(matrices[0].dtype, matrices[-1].dtype)
    matrices = [graph.sort(matrix).to(dtype) for graph, matrix in zip(graphs, matrices)]

    asked, offered = graphs[0], graphs[-1]
    first = offered.ptr[torch.searchsorted(offered.ids, asked.ids)]
    last = offered.ptr[torch.searchsorted(offered.ids, asked.ids, right=True)]
    return Search(Clouds(matrices[0], matrices[-1], asked.ptr, first, last), asked, offered)
