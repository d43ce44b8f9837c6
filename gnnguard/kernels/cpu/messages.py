"""Message passing. Most of its time goes into fetching the sources' rows."""

from __future__ import annotations

from typing import Any

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from ...tensors import as_array
from ..layout import Grouped
from . import lanes
from .runtime import helper, in_parallel, kernel, on_huge_pages, reordering_kernel

_PREFETCH_AHEAD = 8  # entries, which take about as long as one miss of the cache
_PREFETCHED_COLUMNS = 256  # the processor follows a longer row by itself
_CACHE_LINE = 16  # float32 values; of wider ones, the processor fetches the next line too
_COLUMNS_PER_EXP = 32  # an exponential takes as long as fetching this many


def _rows(tensor: Tensor) -> ndarray:
    return as_array(tensor).reshape(tensor.shape[0], -1)


def _fresh(count: int, like: Tensor) -> Tensor:
    return on_huge_pages(like.new_empty(count, *like.shape[1:]))


def _per_node(function: Any, grouped: Grouped, columns: int, *arguments: Any) -> None:
    """Threads share out nodes and entries together, since a few nodes may have most edges."""
    steps = len(grouped.ptr) - 1 + len(grouped.edges)
    arrays = [_rows(a) if isinstance(a, Tensor) else a for a in arguments]
    in_parallel(function, steps, steps * (2 + columns / 4), *grouped, *arrays)


def _width(dense: Tensor) -> int:
    return dense.shape[1:].numel()


def _or_none(weights: Tensor | None, dense: ndarray) -> ndarray:
    """Without a column for none, so that one compiled kernel serves both."""
    return numpy.empty((0, 0), dense.dtype) if weights is None else as_array(weights)


def group(sources: Tensor, targets: Tensor, count: int) -> Grouped:
    narrow = [torch.empty_like(targets, dtype=torch.int32) for _ in range(2)]
    grouped = Grouped(targets.new_zeros(count + 1), *narrow)
    _group(*map(as_array, (sources, targets, *grouped)))
    return grouped


def sums(grouped: Grouped, weights: Tensor | None, dense: Tensor) -> Tensor:
    out = _fresh(len(grouped.ptr) - 1, dense)
    rows = _rows(dense)
    _per_node(_sums, grouped, _width(dense), _or_none(weights, rows), rows, out)
    return out


def sums_along(
    sources: Tensor, targets: Tensor, count: int, weights: Tensor | None, dense: Tensor
) -> Tensor:
    out = _fresh(count, dense)
    rows = _rows(dense)
    _sums_along(as_array(sources), as_array(targets), _or_none(weights, rows), rows, _rows(out))
    return out


def dots(grouped: Grouped, own: Tensor, dense: Tensor, heads: int) -> Tensor:
    out = own.new_empty(len(grouped.edges), heads)
    _per_node(_dots, grouped, _width(dense), own, dense, out)
    return out


def largest(grouped: Grouped, dense: Tensor) -> tuple[Tensor, Tensor]:
    best = _fresh(len(grouped.ptr) - 1, dense)
    ties = _fresh(len(best), dense)
    _per_node(_largest, grouped, _width(dense), dense, best, ties)
    return best, ties


def matching_sums(grouped: Grouped, own: Tensor, rivals: Tensor, dense: Tensor) -> Tensor:
    out = _fresh(len(own), own)
    _per_node(_matching_sums, grouped, _width(dense), own, rivals, dense, out)
    return out


def softmax(grouped: Grouped, scores: Tensor) -> Tensor:
    out = torch.empty_like(scores)
    _per_node(_softmax, grouped, _width(scores) * _COLUMNS_PER_EXP, scores, out)
    return out


def softmax_gradient(grouped: Grouped, shares: Tensor, grad_output: Tensor) -> Tensor:
    out = torch.empty_like(shares)
    _per_node(_softmax_gradient, grouped, _width(shares) * _CACHE_LINE, shares, grad_output, out)
    return out


def leaky_dots(grouped: Grouped, own: Tensor, dense: Tensor, probe: Tensor, slope: float) -> Tensor:
    out = own.new_empty(len(grouped.edges), len(probe))
    _per_node(_leaky_dots, grouped, _width(dense), own, dense, probe, float(slope), out)
    return out


def leaky_slopes(
    grouped: Grouped, weights: Tensor, own: Tensor, dense: Tensor, slope: float
) -> Tensor:
    out = _fresh(len(own), own)
    _per_node(_leaky_slopes, grouped, _width(dense), weights, own, dense, float(slope), out)
    return out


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
def _row_of(dense: ndarray, ids: ndarray, entry: int) -> ndarray:
    """It also sends for a later entry's row."""
    width = dense.shape[1]
    later = ids[min(entry + _PREFETCH_AHEAD, len(ids) - 1)] * width
    for column in range(0, min(width, _PREFETCHED_COLUMNS), _CACHE_LINE):
        lanes.prefetch(dense, later + column)
    return dense[ids[entry]]


@helper
def _fill(row: ndarray, value: float) -> None:
    for column in range(len(row)):
        row[column] = value


@helper
def _add(totals: ndarray, row: ndarray) -> None:
    for column in range(len(totals)):
        totals[column] += row[column]


@helper
def _add_weighted(totals: ndarray, row: ndarray, weights: ndarray, size: int) -> None:
    for head in range(len(weights)):
        weight = weights[head]
        part = totals[head * size :]
        given = row[head * size :]
        for column in range(size):
            part[column] += weight * given[column]


@kernel
def _group(
    sources: ndarray, targets: ndarray, ptr: ndarray, grouped_sources: ndarray, edges: ndarray
) -> None:
    for target in targets:
        ptr[target] += 1
    for node in range(1, len(ptr)):
        ptr[node] += ptr[node - 1]
    for edge in range(len(targets) - 1, -1, -1):
        ptr[targets[edge]] -= 1
        entry = ptr[targets[edge]]
        grouped_sources[entry] = sources[edge]
        edges[entry] = edge


@kernel
def _sums(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    weights: ndarray,
    dense: ndarray,
    out: ndarray,
) -> None:
    size = dense.shape[1] // max(weights.shape[1], 1)
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        totals = out[node]
        _fill(totals, 0)
        for entry in range(ptr[node], ptr[node + 1]):
            row = _row_of(dense, sources, entry)
            if len(weights) == 0:
                _add(totals, row)
            else:
                _add_weighted(totals, row, _row_of(weights, edges, entry), size)


@kernel
def _sums_along(
    sources: ndarray, targets: ndarray, weights: ndarray, dense: ndarray, out: ndarray
) -> None:
    size = dense.shape[1] // max(weights.shape[1], 1)
    for node in range(len(out)):
        _fill(out[node], 0)
    for edge in range(len(sources)):
        totals = _row_of(out, targets, edge)
        row = _row_of(dense, sources, edge)
        if len(weights) == 0:
            _add(totals, row)
        else:
            _add_weighted(totals, row, weights[edge], size)


@reordering_kernel
def _dots(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    own: ndarray,
    dense: ndarray,
    out: ndarray,
) -> None:
    size = dense.shape[1] // out.shape[1]
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        for entry in range(ptr[node], ptr[node + 1]):
            row = _row_of(dense, sources, entry)
            results = _row_of(out, edges, entry)
            for head in range(len(results)):
                near = own[node, head * size :]
                far = row[head * size :]
                total = out.dtype.type(0)
                for column in range(size):
                    total += near[column] * far[column]
                results[head] = total


@kernel
def _largest(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    dense: ndarray,
    best: ndarray,
    ties: ndarray,
) -> None:
    zero = ties.dtype.type(0)
    one = ties.dtype.type(1)
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        leaders = best[node]
        counts = ties[node]
        _fill(leaders, -numpy.inf if ptr[node] < ptr[node + 1] else 0)
        _fill(counts, 0)
        for entry in range(ptr[node], ptr[node + 1]):
            row = _row_of(dense, sources, entry)
            for column in range(len(row)):
                new = row[column]
                old = leaders[column]
                leaders[column] = new if (new > old) | (new != new) else old
        for entry in range(ptr[node], ptr[node + 1]):
            row = dense[sources[entry]]
            for column in range(len(row)):
                counts[column] += one if row[column] == leaders[column] else zero


@kernel
def _matching_sums(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    own: ndarray,
    rivals: ndarray,
    dense: ndarray,
    out: ndarray,
) -> None:
    zero = out.dtype.type(0)
    one = out.dtype.type(1)
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        totals = out[node]
        near = own[node]
        _fill(totals, 0)
        for entry in range(ptr[node], ptr[node + 1]):
            far = _row_of(rivals, sources, entry)
            row = _row_of(dense, sources, entry)
            for column in range(len(row)):
                totals[column] += (one if near[column] == far[column] else zero) * row[column]


@kernel
def _softmax(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    scores: ndarray,
    out: ndarray,
) -> None:
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        entries = range(ptr[node], ptr[node + 1])
        for entry in entries:
            _row_of(scores, edges, entry)
            _row_of(out, edges, entry)
        for head in range(scores.shape[1]):
            peak = out.dtype.type(-numpy.inf)
            for entry in entries:
                peak = max(peak, scores[edges[entry], head])
            total = 0.0
            for entry in entries:
                power = numpy.exp(scores[edges[entry], head] - peak)
                out[edges[entry], head] = power
                total += power
            scale = 1 / total
            for entry in entries:
                out[edges[entry], head] *= scale


@kernel
def _softmax_gradient(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    shares: ndarray,
    grad_output: ndarray,
    out: ndarray,
) -> None:
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        entries = range(ptr[node], ptr[node + 1])
        for entry in entries:
            _row_of(shares, edges, entry)
            _row_of(grad_output, edges, entry)
            _row_of(out, edges, entry)
        for head in range(shares.shape[1]):
            mean = 0.0
            for entry in entries:
                mean += shares[edges[entry], head] * grad_output[edges[entry], head]
            for entry in entries:
                edge = edges[entry]
                out[edge, head] = shares[edge, head] * (grad_output[edge, head] - mean)


@reordering_kernel
def _leaky_dots(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    own: ndarray,
    dense: ndarray,
    probe: ndarray,
    slope: float,
    out: ndarray,
) -> None:
    size = probe.shape[1]
    leak = out.dtype.type(slope)
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        for entry in range(ptr[node], ptr[node + 1]):
            row = _row_of(dense, sources, entry)
            results = _row_of(out, edges, entry)
            for head in range(len(results)):
                near = own[node, head * size :]
                far = row[head * size :]
                total = out.dtype.type(0)
                for column in range(size):
                    both = near[column] + far[column]
                    total += (both if both > 0 else both * leak) * probe[head, column]
                results[head] = total


@kernel
def _leaky_slopes(
    start: int,
    stop: int,
    ptr: ndarray,
    sources: ndarray,
    edges: ndarray,
    weights: ndarray,
    own: ndarray,
    dense: ndarray,
    slope: float,
    out: ndarray,
) -> None:
    size = dense.shape[1] // weights.shape[1]
    for node in range(_node_at(ptr, start), _node_at(ptr, stop)):
        _fill(out[node], 0)
        for entry in range(ptr[node], ptr[node + 1]):
            row = _row_of(dense, sources, entry)
            factors = _row_of(weights, edges, entry)
            for head in range(len(factors)):
                totals = out[node, head * size :]
                near = own[node, head * size :]
                far = row[head * size :]
                whole = factors[head]
                leaked = whole * out.dtype.type(slope)
                for column in range(size):
                    totals[column] += whole if near[column] + far[column] > 0 else leaked
