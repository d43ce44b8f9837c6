"""Message passing. Most of its time goes into fetching the sources' rows."""

from __future__ import annotations

import functools
from typing import Any

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from ...tensors import as_array
from ..layout import Grouped
from . import by_edge, by_node, lanes
from .runtime import in_parallel, on_huge_pages

_SPAN_BYTES = 256  # half of AVX2's registers
_SPAN_BYTES_OF_PAIRS = 128  # for the kernels that hold two rows


def _rows(tensor: Tensor) -> ndarray:
    return as_array(tensor).reshape(tensor.shape[0], -1)


def _fresh(count: int, like: Tensor) -> Tensor:
    return on_huge_pages(like.new_empty(count, *like.shape[1:]))


@functools.lru_cache(maxsize=256)
def _spans(heads: int, size: int, most: int, overlap: bool) -> tuple[ndarray, ndarray]:
    """Where each span of columns begins, and how wide all are. None has parts of two heads."""
    width = min(1 << (size.bit_length() - 1), most)
    if not overlap:
        width = min(width, max(size & -size, 8))  # so that few columns are left over
    starts = numpy.minimum(numpy.arange(0, size, width), size - width)
    return (numpy.arange(heads)[:, None] * size + starts).ravel(), lanes.span(width)


def _dividing(size: int) -> ndarray:
    """Of a few widths only, since each is compiled by itself."""
    return lanes.span(16 if size % 16 == 0 else 4 if size % 4 == 0 else 1)


def _per_node(
    function: Any, grouped: Grouped, heads: int, span_bytes: int, dense: Tensor, *rest: Any
) -> None:
    """Threads share out nodes and entries together, since a few nodes may have most edges."""
    steps = len(grouped.ptr) - 1 + len(grouped.edges)
    width = dense.shape[1:].numel()
    overlap = function is not by_node.dots
    spans = _spans(heads, width // heads, span_bytes // dense.element_size(), overlap)
    arrays = [_rows(each) if isinstance(each, Tensor) else each for each in (dense, *rest)]
    work = steps * (2 + width / 4)
    in_parallel(function, steps, work, *grouped, *spans, *arrays, between_ops=True)


def _or_none(weights: Tensor | None, like: Tensor) -> ndarray:
    """Without rows for none, so that one compiled kernel serves both."""
    kind = "f4" if like.dtype is torch.float32 else "f8"
    return numpy.empty((0, 1), kind) if weights is None else _rows(weights)


def group(sources: Tensor, targets: Tensor, count: int) -> Grouped:
    narrow = on_huge_pages(targets.new_empty(2, len(targets), dtype=torch.int32))
    grouped = Grouped(targets.new_zeros(count + 1), *narrow)
    by_edge.group(*map(as_array, (sources, targets, *grouped)))
    return grouped


def sums(grouped: Grouped, weights: Tensor | None, dense: Tensor) -> Tensor:
    out = _fresh(len(grouped.ptr) - 1, dense)
    factors = _or_none(weights, dense)
    _per_node(by_node.sums, grouped, factors.shape[1], _SPAN_BYTES, dense, factors, out)
    return out


def sums_along(
    sources: Tensor, targets: Tensor, count: int, weights: Tensor | None, dense: Tensor
) -> Tensor:
    out = _fresh(count, dense)
    ids = as_array(sources), as_array(targets)
    factors = _or_none(weights, dense)
    rows = _rows(dense)
    by_edge.sums(*ids, _dividing(rows.shape[1] // factors.shape[1]), factors, rows, _rows(out))
    return out


def _dots(
    grouped: Grouped, own: Tensor, dense: Tensor, heads: int, probe: Tensor | None, slope: float
) -> Tensor:
    out = on_huge_pages(own.new_empty(len(grouped.edges), heads))
    arguments = dense, own, _or_none(probe, dense), float(slope), out
    _per_node(by_node.dots, grouped, heads, _SPAN_BYTES_OF_PAIRS, *arguments)
    return out


def dots(grouped: Grouped, own: Tensor, dense: Tensor, heads: int) -> Tensor:
    return _dots(grouped, own, dense, heads, None, 0)


def leaky_dots(grouped: Grouped, own: Tensor, dense: Tensor, probe: Tensor, slope: float) -> Tensor:
    return _dots(grouped, own, dense, len(probe), probe, slope)


def largest(grouped: Grouped, dense: Tensor) -> tuple[Tensor, Tensor]:
    best = _fresh(len(grouped.ptr) - 1, dense)
    ties = _fresh(len(best), dense)
    _per_node(by_node.largest, grouped, 1, _SPAN_BYTES_OF_PAIRS, dense, best, ties)
    return best, ties


def matching_sums(grouped: Grouped, own: Tensor, rivals: Tensor, dense: Tensor) -> Tensor:
    out = _fresh(len(own), own)
    _per_node(by_node.matching_sums, grouped, 1, _SPAN_BYTES_OF_PAIRS, dense, own, rivals, out)
    return out


def leaky_slopes(
    grouped: Grouped, weights: Tensor, own: Tensor, dense: Tensor, slope: float
) -> Tensor:
    out = _fresh(len(own), own)
    arguments = dense, weights, own, float(slope), out
    _per_node(by_node.leaky_slopes, grouped, weights.size(1), _SPAN_BYTES_OF_PAIRS, *arguments)
    return out


def softmax(grouped: Grouped, targets: Tensor, scores: Tensor) -> Tensor:
    """In the order of the edges, since a table with so few columns stays in the cache."""
    out = _fresh(len(scores), scores)
    table = scores.new_full((len(grouped.ptr) - 1, scores.size(1)), -numpy.inf)
    edges = as_array(targets), _dividing(scores.size(1))
    by_edge.below_peaks(*edges, *map(as_array, (scores, table, out)))
    by_edge.normalise(*edges, as_array(table.zero_()), as_array(out.exp_()))
    return out


def softmax_gradient(
    grouped: Grouped, targets: Tensor, shares: Tensor, grad_output: Tensor
) -> Tensor:
    out = _fresh(len(shares), shares)
    means = shares.new_zeros(len(grouped.ptr) - 1, shares.size(1))
    edges = as_array(targets), _dividing(shares.size(1))
    by_edge.softmax_gradient(*edges, *map(as_array, (shares, grad_output, means, out)))
    return out
