"""Message passing over grouped edges, with a span of a node's columns held in registers.

The spans begin at `firsts`. A head's last one may overlap the one before, and then repeats it.
"""

from __future__ import annotations

from typing import Any

import numpy
from numpy import ndarray

from . import lanes
from .lanes import add, filled_span, load_span, multiply, store
from .runtime import helper, kernel

_PREFETCH_AHEAD = 12  # entries, which take about as long as one miss of the cache
_CACHE_LINE = 64  # bytes


@helper
def _node_at(ptr: ndarray, step: int) -> int:
    """The first node that starts at `step` or later. Each node and each entry is a step."""
    low = 0
    high = len(ptr) - 1
    while low < high:
        middle = (low + high) // 2
        if ptr[middle] + middle < step:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _at(array: ndarray, place: int) -> Any:
    """numba tests a signed index for counting from the end."""
    return array[numpy.uint64(place)]


@helper
def _later(ids: ndarray, entry: int) -> int:
    return _at(ids, min(entry + _PREFETCH_AHEAD, len(ids) - 1))


@helper
def _fetch(dense: ndarray, sources: ndarray, entry: int, first: int, span: ndarray) -> Any:
    """It also sends for the same span of a later entry."""
    later = _later(sources, entry) * dense.shape[1] + first
    for column in range(0, lanes.width_of(span), _CACHE_LINE // dense.itemsize):
        lanes.prefetch(dense, later + column)
    return load_span(dense, _at(sources, entry) * dense.shape[1] + first, span)


@helper
def _weight(weights: ndarray, edges: ndarray, entry: int, head: int, span: ndarray) -> Any:
    lanes.prefetch(weights, _later(edges, entry) * weights.shape[1])
    return filled_span(weights, _at(_at(weights, _at(edges, entry)), head), span)


@kernel
def sums(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    firsts: ndarray,
    span: ndarray,
    dense: ndarray,
    weights: ndarray,
    out: ndarray,
) -> None:
    per_head = len(firsts) // weights.shape[1]
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        for head in range(weights.shape[1]):
            for first in firsts[head * per_head : (head + 1) * per_head]:
                total = filled_span(out, 0, span)
                for entry in range(ptr[node], ptr[node + 1]):
                    term = _fetch(dense, sources, entry, first, span)
                    if len(weights):
                        term = multiply(term, _weight(weights, edges, entry, head, span))
                    total = add(total, term)
                store(out, node * out.shape[1] + first, total)


@kernel
def leaky_slopes(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    firsts: ndarray,
    span: ndarray,
    dense: ndarray,
    weights: ndarray,
    own: ndarray,
    slope: float,
    out: ndarray,
) -> None:
    size = dense.shape[1] // weights.shape[1]
    leak = filled_span(out, slope, span)
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        for first in firsts:
            head = first // size
            near = load_span(own, node * own.shape[1] + first, span)
            total = filled_span(out, 0, span)
            for entry in range(ptr[node], ptr[node + 1]):
                both = add(near, _fetch(dense, sources, entry, first, span))
                weight = _weight(weights, edges, entry, head, span)
                total = add(total, lanes.if_positive(both, weight, multiply(weight, leak)))
            store(out, node * out.shape[1] + first, total)


@kernel
def largest(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    firsts: ndarray,
    span: ndarray,
    dense: ndarray,
    best: ndarray,
    ties: ndarray,
) -> None:
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        for first in firsts:
            peak = filled_span(best, -numpy.inf if ptr[node] < ptr[node + 1] else 0.0, span)
            for entry in range(ptr[node], ptr[node + 1]):
                peak = lanes.maximum_or_nan(peak, _fetch(dense, sources, entry, first, span))
            equal = filled_span(ties, 0, span)
            for entry in range(ptr[node], ptr[node + 1]):
                values = load_span(dense, _at(sources, entry) * dense.shape[1] + first, span)
                equal = add(equal, lanes.one_if_equal(values, peak))
            store(best, node * best.shape[1] + first, peak)
            store(ties, node * ties.shape[1] + first, equal)


@kernel
def matching_sums(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    firsts: ndarray,
    span: ndarray,
    dense: ndarray,
    own: ndarray,
    rivals: ndarray,
    out: ndarray,
) -> None:
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        for first in firsts:
            near = load_span(own, node * own.shape[1] + first, span)
            total = filled_span(out, 0, span)
            for entry in range(ptr[node], ptr[node + 1]):
                wins = lanes.one_if_equal(near, _fetch(rivals, sources, entry, first, span))
                total = add(total, multiply(wins, _fetch(dense, sources, entry, first, span)))
            store(out, node * out.shape[1] + first, total)


@kernel
def dots(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    firsts: ndarray,
    span: ndarray,
    dense: ndarray,
    own: ndarray,
    probe: ndarray,
    slope: float,
    out: ndarray,
) -> None:
    """Of the two rows, or with a `probe`, of it and their sum's `leaky_relu`. No spans overlap."""
    heads = out.shape[1]
    size = dense.shape[1] // heads
    step = lanes.width_of(span)
    whole = size - size % step
    leak = filled_span(out, slope, span)
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        for head in range(heads):
            for entry in range(ptr[node], ptr[node + 1]):
                lanes.prefetch(out, _later(edges, entry) * heads)
                totals = filled_span(out, 0, span)
                for first in range(head * size, head * size + whole, step):
                    near = load_span(own, node * own.shape[1] + first, span)
                    far = _fetch(dense, sources, entry, first, span)
                    if len(probe):
                        both = add(near, far)
                        near = lanes.if_positive(both, both, multiply(both, leak))
                        far = load_span(probe, first, span)
                    totals = add(totals, multiply(near, far))
                total = lanes.sum_of(totals)
                for column in range(whole, size):
                    left = own[node, head * size + column]
                    right = dense[_at(sources, entry), head * size + column]
                    if len(probe):
                        left += right
                        left = left if left > 0 else left * out.dtype.type(slope)
                        right = probe[head, column]
                    total += left * right
                _at(out, _at(edges, entry))[head] = total
