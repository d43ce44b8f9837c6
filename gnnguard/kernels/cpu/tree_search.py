"""Neighbour search in the trees of `tree.plant`, for large clouds of few dimensions."""

from __future__ import annotations

import numpy as np
from numpy import ndarray

from . import heap, lanes
from .lanes import WIDTH
from .runtime import kernel, subroutine
from .scan import bound_of, exact_distance, rough_distances, with_margin
from .tree import BEGIN, END, LOWEST, SPLIT, TILE


@subroutine
def box_distance(queries: ndarray, query: int, boxes: ndarray, node: int) -> float:
    """Rounds as `exact_distance` does, so it never exceeds that of a point in the box."""
    total = np.float64(0)
    for dim in range(queries.shape[1]):
        value = queries[query, dim]
        closest = min(max(value, boxes[node, 0, dim]), boxes[node, 1, dim])
        gap = np.float64(value) - np.float64(closest)
        total += gap * gap
    return total


def scratch(points: ndarray, max_neighbors: int) -> tuple[ndarray, ...]:
    """The heap, the stack and the tile that `search` works in."""
    heap_and_stack = (
        np.empty(max_neighbors),
        np.empty(max_neighbors, np.int64),
        np.empty(64),
        np.empty(64, np.int64),
    )
    return (*heap_and_stack, np.empty(WIDTH, points.dtype))


@kernel
def search(
    start: int,
    stop: int,
    queries: ndarray,
    order: ndarray,
    graphs: ndarray,
    skip_self: bool,
    radius_squared: float,
    max_neighbors: int,
    points: ndarray,
    index: ndarray,
    tiles: ndarray,
    roots: ndarray,
    nodes: ndarray,
    boxes: ndarray,
    offsets: ndarray,
    out: ndarray,
    keys: ndarray,
    items: ndarray,
    gaps: ndarray,
    stack: ndarray,
    spare: ndarray,
) -> None:
    """Find the nearest points, or with a finite `radius_squared` the lowest indices within it.

    Without `offsets`, write each query's number of points within reach to `out`, up to the limit.
    """
    by_index = radius_squared < np.inf
    counting = len(offsets) == 0
    dims = points.shape[1]
    for job in range(start, stop):
        query = order[job]
        root = roots[graphs[query]]
        k = max_neighbors if counting else offsets[query + 1] - offsets[query]
        worst = radius_squared
        worst_item = 2**62
        found = 0
        stack[0] = 0
        gaps[0] = 0.0
        top = 1 if k > 0 else 0
        while top > 0:
            top -= 1
            local = stack[top]
            if gaps[top] > worst:
                continue
            gap = box_distance(queries, query, boxes, root + local)
            # Comparing indices too keeps a mass of equal points from being searched in full.
            late = nodes[root + local, LOWEST] > worst_item
            if gap > worst or (late and (by_index or gap == worst)):
                continue

            while nodes[root + local, END] - nodes[root + local, BEGIN] > WIDTH:
                dim = nodes[root + local, SPLIT]
                left = 2 * local + 1
                if by_index or dim < 0:
                    go_right = nodes[root + left + 1, LOWEST] < nodes[root + left, LOWEST]
                    gap = 0.0
                else:
                    gap = np.float64(queries[query, dim]) - np.float64(boxes[root + left, 1, dim])
                    go_right = gap > 0
                stack[top] = left + 1 - go_right
                gaps[top] = gap * gap
                top = top + 1
                local = left + go_right

            begin = nodes[root + local, BEGIN]
            end = nodes[root + local, END]
            rough = rough_distances(tiles, nodes[root + local, TILE] * WIDTH, queries, query)
            limit = worst if worst < np.inf else bound_of(rough, k + skip_self, spare)
            near = lanes.at_most(rough, with_margin(limit, dims))
            while near:
                row = begin + lanes.lowest_bit(near)
                near &= near - 1
                if row >= end or (skip_self and index[row] == query):
                    continue
                key = exact_distance(queries, query, points, row)
                item = index[row]
                if by_index:
                    if key >= radius_squared or item > worst_item:
                        continue
                    key = radius_squared
                elif not heap.before(key, item, worst, worst_item):
                    continue
                if counting:
                    found += 1
                    top = top if found < k else 0
                    continue
                if found < k:
                    heap.insert(keys, items, found, key, item)
                    found += 1
                else:
                    heap.replace_worst(keys, items, k, key, item)
                if found == k:
                    worst = keys[0]
                    worst_item = items[0]
        if counting:
            out[query] = min(found, k)
        else:
            heap.drain(keys, items, k, out, offsets[query])
