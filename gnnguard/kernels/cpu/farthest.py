"""Farthest point sampling. In large clouds, a tree skips the regions far from a new sample."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy import ndarray
from torch import Tensor

from ...tensors import as_array
from . import lanes, tree
from .lanes import WIDTH
from .runtime import helper, in_parallel, interruptibly, kernel
from .scan import lay_out, rough_distances
from .tree import BEGIN, END, TILE
from .tree_search import box_distance

# Rough nanoseconds, which decide the number of threads.
_SCAN_NS_PER_COORDINATE = 1 / 6
_TREE_NS_PER_SAMPLE = 300
_TREE_NS_PER_POINT = 100
_SCANNED_POINTS = 500  # times 2**dims: about where a tree overtakes a scan


def sample(points: Tensor, ptr: Tensor, offsets: Tensor, out: Tensor) -> None:
    exact = as_array(points).astype(np.float64, copy=False)
    dims = points.size(1)
    bounds = as_array(ptr)
    largest = int(np.diff(bounds).max())
    if _scans(largest, dims):
        room = largest + WIDTH
        work = len(out) * largest * dims * _SCAN_NS_PER_COORDINATE
        job = partial(in_parallel, _scan, len(ptr) - 1, work, exact, ptr, offsets, out)
        job = partial(job, scratch=lambda: (lanes.aligned(room * dims), lanes.aligned(room)))
    else:
        forest = tree.plant(exact, bounds[:-1], bounds[1:])
        nodes = len(forest.nodes)
        work = _TREE_NS_PER_SAMPLE * len(out) + _TREE_NS_PER_POINT * len(points)
        gaps = np.full(WIDTH * int((forest.nodes[:, TILE]).max() + 1), np.inf)
        state = gaps, np.full(nodes, np.inf), np.zeros(nodes, np.int64), np.empty(nodes, np.int64)
        job = partial(in_parallel, _in_trees, len(ptr) - 1, work, *forest, offsets, out, *state)
    interruptibly(job, work)


def _scans(points: int, dims: int) -> bool:
    """Whether a cloud is too small for a tree, which prunes less with every dimension."""
    return points <= _SCANNED_POINTS * 2**dims


@kernel
def _scan(
    start: int,
    stop: int,
    points: ndarray,
    ptr: ndarray,
    offsets: ndarray,
    out: ndarray,
    interrupted: ndarray,
    tiles: ndarray,
    gaps: ndarray,
) -> None:
    """`gaps` has each point's distance to the samples, or -1 for a sample and for padding."""
    for graph in range(start, stop):
        base = ptr[graph]
        size = ptr[graph + 1] - ptr[graph]
        lay_out(points, base, size, tiles, 0)
        for point in range(size + -size % WIDTH):
            gaps[point] = np.inf if point < size else -1.0
        for slot in range(offsets[graph] + 1, offsets[graph + 1]):
            if interrupted[0]:
                return
            gaps[out[slot - 1] - base] = -1
            widest = -1.0
            widest_tile = 0
            for tile in range(0, size, WIDTH):
                distances = rough_distances(tiles, tile, points, out[slot - 1])  # exact in float64
                distances = lanes.minimum(distances, lanes.load(gaps, tile))
                lanes.store(gaps, tile, distances)
                gap = lanes.largest(distances)
                widest, widest_tile = max(widest, gap), tile if gap > widest else widest_tile
            ties = ~lanes.below(lanes.load(gaps, widest_tile), widest)
            out[slot] = base + widest_tile + lanes.lowest_bit(ties)


@helper
def _farther(gap: float, index: int, other_gap: float, other_index: int) -> bool:
    return (gap > other_gap) | ((gap == other_gap) & (index < other_index))


@kernel
def _in_trees(
    start: int,
    stop: int,
    points: ndarray,
    index: ndarray,
    tiles: ndarray,
    roots: ndarray,
    nodes: ndarray,
    boxes: ndarray,
    offsets: ndarray,
    out: ndarray,
    gaps: ndarray,
    widest: ndarray,
    widest_row: ndarray,
    queue: ndarray,
    interrupted: ndarray,
) -> None:
    """`gaps` is as in `_scan`, and `widest` has each node's greatest."""
    for graph in range(start, stop):
        root = roots[graph]
        first = nodes[root, BEGIN]
        last = nodes[root, END]
        shift = nodes[root, TILE] * WIDTH - first  # from a row to its place in the tiles
        for padding in range(last, last + (first - last) % WIDTH):
            gaps[padding + shift] = -1
        newest = first
        while index[newest] != out[offsets[graph]]:
            newest += 1

        for slot in range(offsets[graph] + 1, offsets[graph + 1]):
            if interrupted[0]:
                return
            gaps[newest + shift] = -1
            queue[root] = root
            head = root
            tail = root + 1
            while head < tail:
                node = queue[head]
                head = head + 1
                if nodes[node, END] - nodes[node, BEGIN] > WIDTH:
                    for child in range(2 * node - root + 1, 2 * node - root + 3):
                        inside = (nodes[child, BEGIN] <= newest) & (newest < nodes[child, END])
                        fresh = slot == offsets[graph] + 1
                        nearer = box_distance(points, newest, boxes, child) < widest[child]
                        if inside | fresh | nearer:
                            queue[tail] = child
                            tail = tail + 1

            for visited in range(tail - 1, root - 1, -1):  # children before their parents
                node = queue[visited]
                begin = nodes[node, BEGIN]
                if nodes[node, END] - begin > WIDTH:
                    left = 2 * node - root + 1
                    rows = index[widest_row[left + 1]], index[widest_row[left]]
                    best = left + _farther(widest[left + 1], rows[0], widest[left], rows[1])
                    widest[node] = widest[best]
                    widest_row[node] = widest_row[best]
                    continue
                distances = rough_distances(
                    tiles, begin + shift, points, newest
                )  # exact in float64
                distances = lanes.minimum(distances, lanes.load(gaps, begin + shift))
                lanes.store(gaps, begin + shift, distances)
                widest[node] = lanes.largest(distances)
                ties = ~lanes.below(distances, widest[node])
                row = begin + lanes.lowest_bit(ties)
                while ties & (ties - 1) and widest[node] >= 0:
                    ties &= ties - 1
                    other = begin + lanes.lowest_bit(ties)
                    row = other if index[other] < index[row] else row
                widest_row[node] = row
            newest = widest_row[root]
            out[slot] = index[newest]
