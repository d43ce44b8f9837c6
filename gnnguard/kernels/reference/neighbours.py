"""Neighbour search on blocks of distances, so that memory stays linear.

A block's row holds one query's distances to its own cloud, so many small graphs share a block.
"""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

import numpy
import torch
from torch import Tensor

from ...tensors import as_array, widest_float
from ..layout import Clouds

_BLOCK_ELEMENTS = 2**22  # 32 MB of float64 distances at a time
_FIRST_STRETCH = 128  # in a dense cloud, the usual caps are reached within it
_MAX_STRETCH = 4096  # a cloud up to this size is searched whole, without a sync
_MAX_ARGMINS = 32  # for a larger k one sort is quicker


class _Block(NamedTuple):
    rows: slice
    largest: int  # of its clouds
    first: Tensor  # a column, with one entry if all queries search the same cloud
    last: Tensor


def k_nearest(clouds: Clouds, k: int, offsets: Tensor, out: Tensor) -> None:
    padded = out.new_empty(len(out) + 1)  # what is unwanted goes to the last slot
    for block in _blocks(clouds, len(clouds.points)):
        nearest = _smallest(_distances(clouds, block, 0, block.largest)[1], min(k, block.largest))
        slots = offsets[block.rows, None] + torch.arange(nearest.size(1), device=out.device)
        unwanted = slots >= offsets[1:][block.rows, None]
        padded[slots.masked_fill_(unwanted, len(out))] = block.first + nearest
    out.copy_(padded[:-1])


def count_within(clouds: Clouds, radius_squared: float, max_neighbors: int) -> Tensor:
    limits = clouds.queries.new_full((len(clouds.queries),), max_neighbors, dtype=torch.long)
    counts = torch.zeros_like(limits)
    for rows, _, wanted, _ in _hits(clouds, radius_squared, limits):
        counts[rows] += wanted.sum(1)
    return counts


def within(clouds: Clouds, radius_squared: float, offsets: Tensor, out: Tensor) -> None:
    padded = out.new_empty(len(out) + 1)
    for rows, ids, wanted, ranks in _hits(clouds, radius_squared, offsets[1:] - offsets[:-1]):
        padded[(offsets[rows, None] + ranks).masked_fill_(~wanted, len(out))] = ids
    out.copy_(padded[:-1])


def _hits(
    clouds: Clouds, radius_squared: float, limits: Tensor
) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
    """Yield queries, points, the pairs that are kept, and their ranks among a query's.

    A large cloud is taken a stretch at a time, until every query has reached its limit.
    """
    if radius_squared > torch.finfo(widest_float(limits.device)).max:
        radius_squared = math.inf
    for block in _blocks(clouds, _MAX_STRETCH):
        limit = limits[block.rows, None]
        found = torch.zeros_like(limit)
        base = 0
        width = block.largest if block.largest <= _MAX_STRETCH else _FIRST_STRETCH
        while base < block.largest:
            if base > 0 and not ((found < limit) & (block.first + base < block.last)).any():
                break
            ids, distances = _distances(clouds, block, base, width)
            near = distances < radius_squared
            ranks = found + near.cumsum(1) - 1
            yield block.rows, ids, near & (ranks < limit), ranks
            found = ranks[:, -1:] + 1
            base += width
            width = min(2 * width, _MAX_STRETCH)


def _smallest(distances: Tensor, k: int) -> Tensor:
    """Columns by rising distance, lower ones first in a tie, which topk does not promise."""
    if k > _MAX_ARGMINS:
        return distances.sort(dim=1, stable=True)[1][:, :k]
    columns = []
    for _ in range(k):
        columns.append(distances.argmin(1, keepdim=True))
        distances.scatter_(1, columns[-1], math.inf)
    return torch.cat(columns, 1)


def _blocks(clouds: Clouds, max_width: int) -> Iterator[_Block]:
    """Runs of queries that have points. They are planned on the host."""
    ptr = as_array(clouds.ptr)
    graphs = numpy.arange(len(ptr) - 1).repeat(numpy.diff(ptr))
    sizes = (as_array(clouds.last) - as_array(clouds.first))[graphs]
    first, last = (clouds.per_query(ends)[:, None] for ends in (clouds.first, clouds.last))
    start = 0
    while start < len(sizes):
        max_rows = _BLOCK_ELEMENTS // max(min(sizes[start], max_width), 1) + 1
        largest = numpy.maximum.accumulate(sizes[start : start + max_rows])
        elements = largest.clip(max=max_width) * numpy.arange(1, len(largest) + 1)
        count = max(int(elements.searchsorted(_BLOCK_ELEMENTS, "right")), 1)
        rows = slice(start, start + count)
        ends = slice(start, start + 1) if graphs[start] == graphs[rows.stop - 1] else rows
        if largest[count - 1] > 0:
            yield _Block(rows, int(largest[count - 1]), first[ends], last[ends])
        start = rows.stop


def _distances(clouds: Clouds, block: _Block, base: int, width: int) -> tuple[Tensor, Tensor]:
    """Each cloud's points from number `base` on, and their distances, infinite where barred."""
    device = clouds.points.device
    queries = clouds.queries[block.rows].to(widest_float(device))
    ids = block.first + torch.arange(base, base + width, device=device)
    barred = ids >= block.last
    if clouds.skip_self:
        own = torch.arange(block.rows.start, block.rows.stop, device=device)
        barred = barred | (ids == own[:, None])
    ids.clamp_(max=len(clouds.points) - 1)
    distances = queries.new_zeros(len(queries), width)
    for query, column in zip(queries.t(), clouds.points.t()):
        distances += (query[:, None] - column[ids]).square_()
    return ids, distances.clamp_(max=torch.finfo(queries.dtype).max).masked_fill_(barred, math.inf)
