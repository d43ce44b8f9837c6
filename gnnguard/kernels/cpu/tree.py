"""Build k-d trees, one per cloud, whose leaves are tiles of 64 points."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from .lanes import WIDTH, aligned
from .runtime import in_parallel, kernel, subroutine
from .scan import lay_out

# A node's rows in `points`, the least of their indices, its first tile, and the dimension that
# it is split in: -1 if all its points are equal.
BEGIN, END, LOWEST, TILE, SPLIT = range(5)
_NS_PER_POINT = 10  # roughly, for one level; it decides the number of threads


class Forest(NamedTuple):
    points: ndarray  # reordered, so that each node's are adjacent
    rows: ndarray  # their rows before that
    tiles: ndarray  # the same points, as `scan.lay_out` writes them
    roots: ndarray  # node i of a tree has the children 2i + 1 and 2i + 2
    nodes: ndarray
    boxes: ndarray  # [node, lower or upper corner, dimension]


def plant(points: ndarray, first: ndarray, last: ndarray) -> Forest:
    leaves = -((first - last) // WIDTH)
    dims = points.shape[1]
    depths = np.ceil(np.log2(np.maximum(leaves, 1))).astype(np.int64)
    roots = np.concatenate([[0], np.cumsum(2 ** (depths + 1) - 1)])
    forest = Forest(
        points.copy(),
        np.arange(len(points)),
        aligned(leaves.sum() * WIDTH * dims, points.dtype),
        roots,
        np.zeros((roots[-1], 5), np.int64),
        np.empty((roots[-1], 2, dims), points.dtype),
    )
    for column, values in ((BEGIN, first), (END, last), (TILE, np.cumsum(leaves) - leaves)):
        forest.nodes[roots[:-1], column] = values
    for depth in range(depths.max() + 1):  # the nodes of one level are independent
        trees = np.flatnonzero(depths >= depth)
        in_parallel(_grow, len(trees) << depth, _NS_PER_POINT * len(points), trees, depth, *forest)
    return forest


@subroutine
def _split(points: ndarray, index: ndarray, begin: int, end: int, middle: int, dim: int) -> None:
    """Reorder so that no point before `middle` is beyond one after it."""
    low = begin
    high = end - 1
    luck = begin + 1
    while low < high:
        luck = (luck * 48271 + 11) % 2147483647  # no input order makes random pivots slow
        pivot = points[low + luck % (high - low + 1), dim]
        left = low
        right = high
        while left <= right:
            while points[left, dim] < pivot:
                left += 1
            while points[right, dim] > pivot:
                right -= 1
            if left <= right:
                index[left], index[right] = index[right], index[left]
                for d in range(points.shape[1]):
                    points[left, d], points[right, d] = points[right, d], points[left, d]
                left = left + 1
                right = right - 1
        if right < middle:
            low = left
        if middle < left:
            high = right


@kernel
def _grow(
    start: int,
    stop: int,
    trees: ndarray,
    depth: int,
    points: ndarray,
    index: ndarray,
    tiles: ndarray,
    roots: ndarray,
    nodes: ndarray,
    boxes: ndarray,
) -> None:
    for job in range(start, stop):
        root = roots[trees[job >> depth]]
        local = (1 << depth) - 1 + (job & ((1 << depth) - 1))
        node = root + local
        child = root + 2 * local + 1
        begin = nodes[node, BEGIN]
        end = nodes[node, END]
        tile = nodes[node, TILE]
        lowest = 2**62
        widest = -1
        width = 0.0
        for row in range(begin, end):
            lowest = min(lowest, index[row])
        for dim in range(points.shape[1]):
            lower = np.inf
            upper = -np.inf
            for row in range(begin, end):
                lower = min(lower, points[row, dim])
                upper = max(upper, points[row, dim])
            boxes[node, 0, dim], boxes[node, 1, dim] = lower, upper
            if upper - lower > width:
                widest = dim
                width = upper - lower
        nodes[node, LOWEST], nodes[node, SPLIT] = lowest, widest
        if end - begin <= WIDTH:
            lay_out(points, begin, end - begin, tiles, tile * WIDTH)
            continue
        half = (end - begin + WIDTH - 1) // WIDTH // 2  # in tiles, so that the leaves are full
        middle = begin + half * WIDTH
        if widest >= 0:
            _split(points, index, begin, end, middle, widest)
        nodes[child, BEGIN], nodes[child, END], nodes[child, TILE] = begin, middle, tile
        nodes[child + 1, BEGIN], nodes[child + 1, END] = middle, end
        nodes[child + 1, TILE] = tile + half
