"""Neighbour search on blocks of the distance matrix, so that memory stays linear."""

from __future__ import annotations

import math
import sys
from typing import Iterator

import torch
from torch import Tensor

from ..layout import Clouds

_BLOCK_ELEMENTS = 2**22
_MOST_ROWS = 1024  # more would mostly compare points of different graphs


def k_nearest(clouds: Clouds, offsets: Tensor, out: Tensor) -> None:
    for rows, base, distances in _blocks(clouds):
        ends = offsets[rows.start : rows.stop + 1]
        counts = ends[1:] - ends[:-1]
        k = int(counts.max())
        if k > 0:
            wanted = torch.arange(k, device=out.device) < counts[:, None]
            out[int(ends[0]) : int(ends[-1])] = _smallest(distances, k)[wanted] + base


def count_within(clouds: Clouds, reach: float, most: int) -> Tensor:
    counts = [(distances < reach).sum(1) for _, _, distances in _blocks(clouds)]
    return torch.cat(counts).clamp(max=most)


def within(clouds: Clouds, reach: float, offsets: Tensor, out: Tensor) -> None:
    for rows, base, distances in _blocks(clouds):
        ends, near = offsets[rows.start : rows.stop + 1], distances < reach
        wanted = near & (near.cumsum(1) <= (ends[1:] - ends[:-1])[:, None])
        out[int(ends[0]) : int(ends[-1])] = wanted.nonzero()[:, 1] + base


def _smallest(distances: Tensor, k: int) -> Tensor:
    """Columns by rising distance, lower ones first in a tie, which topk does not promise."""
    if k > 32:
        return distances.sort(dim=1, stable=True)[1][:, :k]
    columns = []
    for _ in range(k):
        columns.append(distances.argmin(1, keepdim=True))
        distances.scatter_(1, columns[-1], math.inf)
    return torch.cat(columns, 1)


def _blocks(clouds: Clouds) -> Iterator[tuple[slice, int, Tensor]]:
    """Yield queries, their first point, and distances that are infinite where a pair is barred."""
    first, last = clouds.per_query(clouds.first), clouds.per_query(clouds.last)
    firsts, lasts, start = first.tolist(), last.tolist(), 0
    while start < len(firsts):
        stop, base = min(start + _MOST_ROWS, len(firsts)), firsts[start]
        while stop > start + 1 and (stop - start) * (lasts[stop - 1] - base) > _BLOCK_ELEMENTS:
            stop = (start + stop) // 2
        rows = slice(start, stop)
        queries, points = (
            clouds.queries[rows].double(),
            clouds.points[base : lasts[stop - 1]].double(),
        )
        distances = queries.new_zeros(len(queries), len(points))
        for dim in range(points.size(1)):
            distances += (queries[:, dim, None] - points[:, dim]).square_()
        columns = torch.arange(base, base + len(points), device=points.device)
        barred = (columns < first[rows, None]) | (columns >= last[rows, None])
        if clouds.skip_self:
            barred |= columns == torch.arange(start, stop, device=points.device)[:, None]
        yield rows, base, distances.clamp_(max=sys.float_info.max).masked_fill_(barred, math.inf)
        start = stop
