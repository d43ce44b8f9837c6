"""Neighbour search in k-d trees, one per cloud, for large clouds of few dimensions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from . import heap
from .runtime import helper, in_parallel, kernel, subroutine
from .scan import exact_distance

LEAF = 24
BEGIN, END, LOWEST = range(3)  # a node's rows in `points`, and the least of their indices


class Forest(NamedTuple):
    points: ndarray  # reordered, so that each node's are adjacent
    index: ndarray  # their rows before that
    roots: ndarray  # node i of a tree has the children 2i + 1 and 2i + 2
    nodes: ndarray
    boxes: ndarray  # [node, lower or upper corner, dimension]


def plant(points: ndarray, first: ndarray, last: ndarray, leaf: int = LEAF) -> Forest:
    depths = np.ceil(np.log2(np.maximum((last - first) / leaf, 1))).astype(np.int64)
    roots = np.concatenate([[0], np.cumsum(2 ** (depths + 1) - 1)])
    forest = Forest(
        points.copy(),
        np.arange(len(points)),
        roots,
        np.empty((roots[-1], 3), np.int64),
        np.empty((roots[-1], 2, points.shape[1]), points.dtype),
    )
    forest.nodes[roots[:-1], BEGIN], forest.nodes[roots[:-1], END] = first, last
    for depth in range(depths.max() + 1):  # the nodes of one level are independent
        trees = np.flatnonzero(depths >= depth)
        in_parallel(_grow, len(trees) << depth, 10 * len(points), trees, depth, *forest)
    return forest


@subroutine
def _split(points: ndarray, index: ndarray, begin: int, end: int, middle: int, dim: int) -> None:
    """Reorder so that no point before `middle` is beyond one after it."""
    low, high, luck = begin, end - 1, begin + 1
    while low < high:
        luck = (luck * 48271 + 11) % 2147483647  # no input order makes random pivots slow
        pivot, left, right = points[low + luck % (high - low + 1), dim], low, high
        while left <= right:
            while points[left, dim] < pivot:
                left += 1
            while points[right, dim] > pivot:
                right -= 1
            if left <= right:
                index[left], index[right] = index[right], index[left]
                for d in range(points.shape[1]):
                    points[left, d], points[right, d] = points[right, d], points[left, d]
                left, right = left + 1, right - 1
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
    roots: ndarray,
    nodes: ndarray,
    boxes: ndarray,
) -> None:
    for job in range(start, stop):
        tree, local = trees[job >> depth], (1 << depth) - 1 + (job & ((1 << depth) - 1))
        node, child = roots[tree] + local, roots[tree] + 2 * local + 1
        begin, end = nodes[node, BEGIN], nodes[node, END]
        lowest, widest, width = 2**62, 0, -1.0
        for row in range(begin, end):
            lowest = min(lowest, index[row])
        nodes[node, LOWEST] = lowest
        for dim in range(points.shape[1]):
            lower, upper = np.inf, -np.inf
            for row in range(begin, end):
                lower, upper = min(lower, points[row, dim]), max(upper, points[row, dim])
            boxes[node, 0, dim], boxes[node, 1, dim] = lower, upper
            if upper - lower > width:
                widest, width = dim, upper - lower
        if child < roots[tree + 1]:
            middle = (begin + end) >> 1
            _split(points, index, begin, end, middle, widest)
            nodes[child, BEGIN], nodes[child, END] = begin, middle
            nodes[child + 1, BEGIN], nodes[child + 1, END] = middle, end


@helper
def box_distance(queries: ndarray, query: int, boxes: ndarray, node: int) -> float:
    """Rounds as `exact_distance` does, so it never exceeds that of a point in the box."""
    total = 0.0
    for dim in range(queries.shape[1]):
        value = queries[query, dim]
        closest = min(max(value, boxes[node, 0, dim]), boxes[node, 1, dim])
        gap = np.float64(value) - np.float64(closest)
        total += gap * gap  # type: ignore[assignment]
    return total


@kernel
def search(
    start: int,
    stop: int,
    queries: ndarray,
    order: ndarray,
    graphs: ndarray,
    skip_self: bool,
    reach: float,
    most: int,
    points: ndarray,
    index: ndarray,
    roots: ndarray,
    nodes: ndarray,
    boxes: ndarray,
    offsets: ndarray,
    out: ndarray,
) -> None:
    """Find the nearest points, or with a finite `reach` the lowest indices within it.

    Without `offsets`, write each query's number of points within reach to `out`, up to `most`.
    """
    by_index, counting = reach < np.inf, len(offsets) == 0
    keys, items = np.empty(most, np.float64), np.empty(most, np.int64)
    stack, stack_keys = np.empty(128, np.int64), np.empty(128, np.float64)
    for job in range(start, stop):
        query = order[job]
        root, size = roots[graphs[query]], roots[graphs[query] + 1] - roots[graphs[query]]
        k = most if counting else offsets[query + 1] - offsets[query]
        worst, worst_item, found = np.inf, 2**62, 0
        stack[0], stack_keys[0], top = 0, 0.0, 1 if k > 0 else 0
        while top > 0:
            top -= 1
            local = stack[top]
            # Comparing indices too keeps a mass of equal points from being searched in full.
            if not heap.before(stack_keys[top], nodes[root + local, LOWEST], worst, worst_item):
                continue
            near = 2 * local + 1
            if near < size:
                for child in range(near, near + 2):
                    key = box_distance(queries, query, boxes, root + child)
                    stack[top], stack_keys[top] = child, 0.0 if by_index else key
                    top += (key < reach) | (not by_index)
                if top >= 2 and stack[top - 2] == near and heap.before(
                    stack_keys[top - 2], nodes[root + near, LOWEST],
                    stack_keys[top - 1], nodes[root + near + 1, LOWEST],
                ):
                    stack[top - 2], stack[top - 1] = near + 1, near
                    stack_keys[top - 2], stack_keys[top - 1] = stack_keys[top - 1], stack_keys[top - 2]
                continue
            for row in range(nodes[root + local, BEGIN], nodes[root + local, END]):
                key, item = exact_distance(queries, query, points, row), index[row]
                if by_index:
                    if key >= reach:
                        continue
                    key = 0.0
                if not heap.before(key, item, worst, worst_item) or (skip_self and item == query):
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
                    worst, worst_item = keys[0], items[0]
        if counting:
            out[query] = min(found, k)
        else:
            heap.drain(keys, items, k, out, offsets[query])
