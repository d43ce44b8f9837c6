"""Neighbour search by scanning every point, 64 at a time.

Distances in the input's precision only shortlist points, with a margin that covers their
rounding error. The exact distance then decides.
"""

from __future__ import annotations

import numpy as np
from numpy import ndarray

from . import heap, lanes
from .lanes import WIDTH
from .runtime import helper, kernel, subroutine

_BLOCK = 8  # queries that use a tile while it is in the first-level cache


@helper
def exact_distance(queries: ndarray, query: int, points: ndarray, point: int) -> float:
    total = np.float64(0)
    for dim in range(points.shape[1]):
        gap = np.float64(queries[query, dim]) - np.float64(points[point, dim])
        total += gap * gap
    return total


@helper
def with_margin(distance: float, dims: int) -> float:
    """No rough distance exceeds this if its exact one is at most that of `distance`."""
    return distance * (1.0 + (dims + 4) * 2.4e-7) + (dims + 1) * 2.4e-38


@subroutine
def lay_out(points: ndarray, first: int, size: int, tiles: ndarray, at: int) -> None:
    """Copy a cloud to point `at` of `tiles`: [tile, dimension, lane], padded with infinity."""
    dims = points.shape[1]
    for tile in range(0, size, WIDTH):
        for lane in range(WIDTH):
            for dim in range(dims):
                value = points[first + tile + lane, dim] if tile + lane < size else np.inf
                tiles[(at + tile) * dims + dim * WIDTH + lane] = value


@helper
def rough_distances(tiles: ndarray, tile: int, queries: ndarray, query: int) -> lanes.Lanes:
    dims = queries.shape[1]
    total = lanes.filled(tiles, 0.0)
    for dim in range(dims):
        column = lanes.load(tiles, tile * dims + dim * WIDTH)
        total = lanes.add_squared_gap(total, column, queries[query, dim])
    return total


@helper
def bound_of(least: lanes.Lanes, rank: int, minima: ndarray) -> float:
    """The `rank`-th smallest lane, or infinity. `minima` is scratch."""
    if rank == 1:
        return lanes.smallest(least)
    lanes.store(minima, 0, least)
    bound = np.inf
    undecided = -1
    while undecided:  # quickselect
        pivot = minima[lanes.lowest_bit(undecided)]
        reached = lanes.at_most(least, pivot)
        if lanes.count_bits(reached) >= rank:
            bound = pivot
            undecided &= lanes.below(least, pivot)
        else:
            undecided &= ~reached
    return bound


@subroutine
def _write_best(
    exact: ndarray, listed: ndarray, count: int, k: int, out: ndarray, start: int, ties: ndarray
) -> None:
    """Write the k nearest of the shortlist, which is in the order of the points."""
    if k > 1 and count <= WIDTH:  # rank by counting: no branch to mispredict
        distances = lanes.load(exact, 0)
        real = -1 if count == WIDTH else (1 << count) - 1
        for slot in range(count):
            ties[slot] = 0
        for slot in range(count):
            nearer = lanes.count_bits(lanes.below(distances, exact[slot]) & real)
            ties[WIDTH + nearer + ties[nearer]] = listed[slot]
            ties[nearer] += 1
        for slot in range(k):
            out[start + slot] = ties[WIDTH + slot]
        return
    for slot in range(count):  # the heap takes over the front of the shortlist as it is read
        distance = exact[slot]
        point = listed[slot]
        if slot < k:
            heap.insert(exact, listed, slot, distance, point)
        elif distance < exact[0]:
            heap.replace_worst(exact, listed, k, distance, point)
    heap.drain(exact, listed, k, out, start)


def scratch(points: ndarray, largest: int) -> tuple[ndarray, ...]:
    """The arrays that `k_nearest` works in, for clouds of up to `largest` points."""
    room = (largest // WIDTH + 1) * WIDTH
    rough = [
        lanes.aligned(size, points.dtype) for size in (room * points.shape[1], room * _BLOCK, WIDTH)
    ]
    return (*rough, np.empty(room), np.empty(room, np.int64), np.empty(2 * WIDTH, np.int64))


@kernel
def k_nearest(
    start: int,
    stop: int,
    queries: ndarray,
    points: ndarray,
    ptr: ndarray,
    first: ndarray,
    last: ndarray,
    skip_self: bool,
    offsets: ndarray,
    out: ndarray,
    tiles: ndarray,
    rough: ndarray,
    minima: ndarray,
    exact: ndarray,
    listed: ndarray,
    ties: ndarray,
) -> None:
    dims = points.shape[1]
    room = len(exact)
    for graph in range(len(first)):
        begin = max(start, ptr[graph])
        end = min(stop, ptr[graph + 1])
        if begin >= end or offsets[begin] == offsets[end]:
            continue
        base = first[graph]
        size = last[graph] - first[graph]
        k = offsets[begin + 1] - offsets[begin]
        lay_out(points, base, size, tiles, 0)
        for block in range(begin, end, _BLOCK):
            rows = min(_BLOCK, end - block)
            for tile in range(0, size, WIDTH):
                for row in range(rows):
                    distances = rough_distances(tiles, tile, queries, block + row)
                    lanes.store(rough, row * room + tile, distances)
            for row in range(rows):
                query = block + row
                count = 0
                # Of the lanes' minima, the k-th is rarely far beyond the k-th of all points.
                least = lanes.load(rough, row * room)
                for tile in range(WIDTH, size, WIDTH):
                    least = lanes.minimum(least, lanes.load(rough, row * room + tile))
                limit = with_margin(bound_of(least, k + skip_self, minima), dims)
                for tile in range(0, size, WIDTH):
                    near = lanes.at_most(lanes.load(rough, row * room + tile), limit)
                    while near:
                        point = base + tile + lanes.lowest_bit(near)
                        near &= near - 1
                        listed[count] = point
                        count += (point < base + size) & (not (skip_self and point == query))
                if count == 1:
                    out[offsets[query]] = listed[0]
                    continue
                for slot in range(count):
                    exact[slot] = exact_distance(queries, query, points, listed[slot])
                _write_best(exact, listed, count, k, out, offsets[query], ties)


@kernel
def within(
    start: int,
    stop: int,
    queries: ndarray,
    points: ndarray,
    ptr: ndarray,
    first: ndarray,
    last: ndarray,
    skip_self: bool,
    radius_squared: float,
    max_neighbors: int,
    offsets: ndarray,
    out: ndarray,
    tiles: ndarray,
) -> None:
    """Write the lowest indices within the radius, or without `offsets` their capped number."""
    counting = len(offsets) == 0
    limit = with_margin(radius_squared, points.shape[1])
    certain = radius_squared - (limit - radius_squared)
    for graph in range(len(first)):
        begin = max(start, ptr[graph])
        end = min(stop, ptr[graph + 1])
        base = first[graph]
        size = last[graph] - first[graph]
        if begin < end:
            lay_out(points, base, size, tiles, 0)
        for query in range(begin, end):
            found = 0
            k = max_neighbors if counting else offsets[query + 1] - offsets[query]
            for tile in range(0, size, WIDTH):
                if found >= k:
                    break
                rough = rough_distances(tiles, tile, queries, query)
                near = lanes.below(rough, certain)
                doubtful = lanes.at_most(rough, limit) & ~near
                while doubtful:
                    lane = lanes.lowest_bit(doubtful)
                    doubtful &= doubtful - 1
                    if tile + lane < size:
                        near |= (
                            exact_distance(queries, query, points, base + tile + lane)
                            < radius_squared
                        ) << lane
                if skip_self and 0 <= query - base - tile < WIDTH:
                    near &= ~(1 << (query - base - tile))
                if counting:
                    found += lanes.count_bits(near)
                    continue
                while near and found < k:
                    out[offsets[query] + found] = base + tile + lanes.lowest_bit(near)
                    near = near & (near - 1)
                    found = found + 1
            if counting:
                out[query] = min(found, k)
