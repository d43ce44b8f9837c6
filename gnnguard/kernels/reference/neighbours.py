"""Neighbour search on blocks of the distance matrix, so that memory stays linear."""

from __future__ import annotations

import math
import sys
from typing import Iterator

import torch
from torch import Tensor

from ..layout import Clouds

_BLOCK_ELEMENTS = 2**22  # 32 MB of float64 distances at a time
_MAX_ROWS = 1024  # more would mostly compare points of different graphs
_FIRST_STRETCH = 128  # in a dense cloud, the usual caps are reached within it
_MAX_ARGMINS = 32  # for a larger k one sort is quicker


def k_nearest(clouds: Clouds, k: int, offsets: Tensor, out: Tensor) -> None:
    for rows, base, distances in _blocks(clouds):
        ends = offsets[rows.start : rows.stop + 1]
        counts = ends[1:] - ends[:-1]
        width = min(k, distances.size(1))
        if width > 0:
            wanted = torch.arange(width, device=out.device) < counts[:, None]
            out[int(ends[0]) : int(ends[-1])] = _smallest(distances, width)[wanted] + base


def count_within(clouds: Clouds, radius_squared: float, max_neighbors: int) -> Tensor:
    limits = clouds.queries.new_full((len(clouds.queries),), max_neighbors, dtype=torch.long)
    counts = torch.zeros_like(limits)
    for rows, _, wanted, _ in _hits(clouds, radius_squared, limits):
        counts[rows] += wanted.sum(1)
    return counts


def within(clouds: Clouds, radius_squared: float, offsets: Tensor, out: Tensor) -> None:
    for rows, base, wanted, ranks in _hits(clouds, radius_squared, offsets[1:] - offsets[:-1]):
        out[(offsets[rows, None] + ranks)[wanted]] = wanted.nonzero()[:, 1] + base


def _hits(
    clouds: Clouds, radius_squared: float, limits: Tensor
) -> Iterator[tuple[slice, int, Tensor, Tensor]]:
    """Yield queries, a first point, the pairs that are kept, and their ranks among a query's.

    Points are taken a stretch at a time, until every query has reached its limit or its last point.
    """
    first = clouds.per_query(clouds.first)
    last = clouds.per_query(clouds.last)
    for start in range(0, len(first), _MAX_ROWS):
        rows = slice(start, min(start + _MAX_ROWS, len(first)))
        found = torch.zeros_like(limits[rows])
        base = 0
        width = _FIRST_STRETCH
        while True:
            waiting = (found < limits[rows]) & (last[rows] > base)
            if not waiting.any():
                break
            base = max(base, int(first[rows][waiting].min()))
            near = _distances(clouds, first, last, rows, slice(base, base + width)) < radius_squared
            ranks = found[:, None] + near.cumsum(1) - 1
            wanted = near & (ranks < limits[rows, None])
            yield rows, base, wanted, ranks
            found = found + wanted.sum(1)
            base = base + width
            width = min(2 * width, _BLOCK_ELEMENTS // _MAX_ROWS)


def _smallest(distances: Tensor, k: int) -> Tensor:
    """Columns by rising distance, lower ones first in a tie, which topk does not promise."""
    if k > _MAX_ARGMINS:
        return distances.sort(dim=1, stable=True)[1][:, :k]
    columns = []
    for _ in range(k):
        columns.append(distances.argmin(1, keepdim=True))
        distances.scatter_(1, columns[-1], math.inf)
    return torch.cat(columns, 1)


def _blocks(clouds: Clouds) -> Iterator[tuple[slice, int, Tensor]]:
    """Yield queries, their first point, and their distances to all their points."""
    first = clouds.per_query(clouds.first)
    last = clouds.per_query(clouds.last)
    firsts = first.tolist()
    lasts = last.tolist()
    start = 0
    while start < len(firsts):
        stop = min(start + _MAX_ROWS, len(firsts))
        base = firsts[start]
        while stop > start + 1 and (stop - start) * (lasts[stop - 1] - base) > _BLOCK_ELEMENTS:
            stop = (start + stop) // 2
        rows = slice(start, stop)
        yield rows, base, _distances(clouds, first, last, rows, slice(base, lasts[stop - 1]))
        start = stop


def _distances(clouds: Clouds, first: Tensor, last: Tensor, rows: slice, columns: slice) -> Tensor:
    """Infinite where a pair is barred. `first` and `last` are per query."""
    queries = clouds.queries[rows].double()
    points = clouds.points[columns].double()
    distances = queries.new_zeros(len(queries), len(points))
    for dim in range(points.size(1)):
        distances += (queries[:, dim, None] - points[:, dim]).square_()
    ids = torch.arange(len(points), device=points.device) + columns.start
    barred = (ids < first[rows, None]) | (ids >= last[rows, None])
    if clouds.skip_self:
        barred |= ids == torch.arange(rows.start, rows.stop, device=points.device)[:, None]
    return distances.clamp_(max=sys.float_info.max).masked_fill_(barred, math.inf)
