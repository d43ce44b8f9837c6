"""Message passing in the order of the edge list, on one thread: for few edges or few columns.

The width of `span` divides that of a head, or else the number of heads.
"""

from __future__ import annotations

from typing import Any

from numpy import ndarray

from . import lanes
from .lanes import add, load_span, multiply, store, subtract
from .runtime import helper, kernel


@kernel
def group(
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


@helper
def _columns(array: ndarray, span: ndarray) -> Any:
    return range(0, array.shape[1], lanes.width_of(span))


@helper
def _read(array: ndarray, row: int, column: int, span: ndarray) -> Any:
    return load_span(array, row * array.shape[1] + column, span)


@helper
def _write(array: ndarray, row: int, column: int, values: Any) -> None:
    store(array, row * array.shape[1] + column, values)


@kernel
def sums(
    sources: ndarray,
    targets: ndarray,
    span: ndarray,
    weights: ndarray,
    dense: ndarray,
    out: ndarray,
) -> None:
    size = dense.shape[1] // weights.shape[1]
    for node in range(len(out)):
        for column in _columns(out, span):
            _write(out, node, column, lanes.filled_span(out, 0, span))
    for edge, node in enumerate(targets):
        source = sources[edge]
        for head in range(weights.shape[1]):
            factor = weights[edge, head] if len(weights) else out.dtype.type(1)
            weight = lanes.filled_span(out, factor, span)
            for column in range(head * size, (head + 1) * size, lanes.width_of(span)):
                term = multiply(weight, _read(dense, source, column, span))
                _write(out, node, column, add(_read(out, node, column, span), term))


@kernel
def below_peaks(
    targets: ndarray, span: ndarray, scores: ndarray, peaks: ndarray, out: ndarray
) -> None:
    for edge, node in enumerate(targets):
        for head in _columns(out, span):
            score = _read(scores, edge, head, span)
            _write(peaks, node, head, lanes.maximum(score, _read(peaks, node, head, span)))
    for edge, node in enumerate(targets):
        for head in _columns(out, span):
            peak = _read(peaks, node, head, span)
            _write(out, edge, head, subtract(_read(scores, edge, head, span), peak))


@kernel
def normalise(targets: ndarray, span: ndarray, totals: ndarray, powers: ndarray) -> None:
    for edge, node in enumerate(targets):
        for head in _columns(powers, span):
            power = _read(powers, edge, head, span)
            _write(totals, node, head, add(_read(totals, node, head, span), power))
    for edge, node in enumerate(targets):
        for head in _columns(powers, span):
            total = _read(totals, node, head, span)
            _write(powers, edge, head, lanes.divide(_read(powers, edge, head, span), total))


@kernel
def softmax_gradient(
    targets: ndarray,
    span: ndarray,
    shares: ndarray,
    grad_output: ndarray,
    means: ndarray,
    out: ndarray,
) -> None:
    for edge, node in enumerate(targets):
        for head in _columns(out, span):
            term = multiply(_read(shares, edge, head, span), _read(grad_output, edge, head, span))
            _write(means, node, head, add(_read(means, node, head, span), term))
    for edge, node in enumerate(targets):
        for head in _columns(out, span):
            surplus = subtract(_read(grad_output, edge, head, span), _read(means, node, head, span))
            _write(out, edge, head, multiply(_read(shares, edge, head, span), surplus))
