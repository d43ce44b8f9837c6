"""Message passing without atomics, and so repeatable. A program serves one node.

It takes the node's edges several at a time, and of each row some columns or one head.
"""

from __future__ import annotations

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..layout import Grouped
from .scalars import as_float64, bits_of

TILE = 512  # values per step, sixteen for each thread
WARPS = 1  # so that a reduction needs no barrier
MAX_COLUMNS = 128  # wider rows are split
MAX_DEPTH = 32  # edges per step; most nodes have fewer


def _launch(function: Any, programs: int, width: int, *arguments: Any, **options: Any) -> None:
    """With `programs` for each node, whose tiles are up to `width` columns wide."""
    columns = min(1 << (width - 1).bit_length(), MAX_COLUMNS)
    depth = min(TILE // columns, MAX_DEPTH)
    function[((len(arguments[0]) - 1) * programs,)](
        *arguments, programs, DEPTH=depth, COLUMNS=columns, num_warps=WARPS, **options
    )


def _per_column(
    term: str, grouped: Grouped, dense: Tensor, out: Tensor, slope: float = 0, **given: Any
) -> Tensor:
    width = dense.shape[1:].numel()
    weights = given.get("weights")
    size = width if weights is None else width // weights.size(1)
    # A kernel does not read the tensors that its term lacks.
    operands = (dense if given.get(n) is None else given[n] for n in ("weights", "own", "others"))
    arguments = *grouped, dense, *operands, out, width, size, bits_of(slope)
    programs = -(-width // MAX_COLUMNS)
    _launch(column_kernel, programs, width, *arguments, TERM=term, WEIGHTED=weights is not None)
    return out


def _for_each_node(grouped: Grouped, dense: Tensor) -> Tensor:
    return dense.new_empty(len(grouped.ptr) - 1, *dense.shape[1:])


def sums(grouped: Grouped, weights: Tensor | None, dense: Tensor) -> Tensor:
    return _per_column("row", grouped, dense, _for_each_node(grouped, dense), weights=weights)


def matching_sums(grouped: Grouped, own: Tensor, rivals: Tensor, dense: Tensor) -> Tensor:
    return _per_column("match", grouped, dense, torch.empty_like(own), own=own, others=rivals)


def leaky_slopes(
    grouped: Grouped, weights: Tensor, own: Tensor, dense: Tensor, slope: float
) -> Tensor:
    out = torch.empty_like(own)
    return _per_column("slope", grouped, dense, out, slope, weights=weights, own=own)


def largest(grouped: Grouped, dense: Tensor) -> tuple[Tensor, Tensor]:
    best = _for_each_node(grouped, dense)
    ties = torch.empty_like(best)
    width = dense.shape[1:].numel()
    arguments = grouped.ptr, grouped.sources, dense, best, ties, width
    _launch(largest_kernel, -(-width // MAX_COLUMNS), width, *arguments)
    return best, ties


def _dots(
    grouped: Grouped, own: Tensor, dense: Tensor, heads: int, probe: Tensor | None, slope: float
) -> Tensor:
    out = own.new_empty(len(grouped.edges), heads)
    size = dense.shape[1:].numel() // heads
    arguments = *grouped, own, dense, own if probe is None else probe, out, size, bits_of(slope)
    _launch(dots_kernel, heads, size, *arguments, LEAKY=probe is not None)
    return out


def dots(grouped: Grouped, own: Tensor, dense: Tensor, heads: int) -> Tensor:
    return _dots(grouped, own, dense, heads, None, 0)


def leaky_dots(grouped: Grouped, own: Tensor, dense: Tensor, probe: Tensor, slope: float) -> Tensor:
    return _dots(grouped, own, dense, len(probe), probe, slope)


def _per_head(function: Any, grouped: Grouped, *values: Tensor) -> Tensor:
    out = torch.empty_like(values[0])
    heads = out.size(1)
    _launch(
        function, -(-heads // MAX_COLUMNS), heads, grouped.ptr, grouped.edges, *values, out, heads
    )
    return out


def softmax(grouped: Grouped, scores: Tensor) -> Tensor:
    return _per_head(softmax_kernel, grouped, scores)


def softmax_gradient(grouped: Grouped, shares: Tensor, grad_output: Tensor) -> Tensor:
    return _per_head(softmax_gradient_kernel, grouped, shares, grad_output)


@triton.jit
def job_of(ptr: tl.tensor, programs: tl.tensor) -> tl.tensor:
    """This program's node, its place among the node's programs, and the node's entries."""
    program = tl.program_id(0).to(tl.int64)
    node = program // programs
    return node, program % programs, tl.load(ptr + node), tl.load(ptr + node + 1)


@triton.jit
def ids_at(ids: tl.tensor, start: tl.tensor, last: tl.tensor, DEPTH: tl.constexpr) -> tl.tensor:
    """A column of the next entries' ids, and which of them exist."""
    entry = start + tl.arange(0, DEPTH)[:, None]
    return tl.load(ids + entry, mask=entry < last, other=0).to(tl.int64), entry < last


@triton.jit(do_not_specialize=["slope_bits", "programs"])
def column_kernel(
    ptr: tl.tensor,
    sources: tl.tensor,
    edges: tl.tensor,
    dense: tl.tensor,
    weights: tl.tensor,
    own: tl.tensor,
    others: tl.tensor,
    out: tl.tensor,
    width: tl.tensor,
    size: tl.tensor,
    slope_bits: tl.tensor,
    programs: tl.tensor,
    TERM: tl.constexpr,
    WEIGHTED: tl.constexpr,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    node, part, start, last = job_of(ptr, programs)
    column = part * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    wanted = column < width
    totals = tl.zeros((DEPTH, COLUMNS), out.dtype.element_ty)
    if TERM != "row":
        near = tl.load(own + node * width + column, mask=wanted, other=0)
    while start < last:
        source, exists = ids_at(sources, start, last, DEPTH)
        real = exists & wanted
        terms = tl.load(dense + source * width + column, mask=real, other=0)
        if TERM == "match":
            far = tl.load(others + source * width + column, mask=real, other=0)
            terms = terms * (near == far).to(terms.dtype)
        if TERM == "slope":
            slope = as_float64(slope_bits).to(terms.dtype)
            terms = tl.where(near + terms > 0, 1, slope).to(terms.dtype)
        if WEIGHTED:
            edge, exists = ids_at(edges, start, last, DEPTH)
            terms *= tl.load(weights + edge * (width // size) + column // size, mask=real, other=0)
        totals += terms
        start += DEPTH
    # Triton 2.3 to 3.1 crash on reducing a loop's variable.
    tl.store(out + node * width + column, tl.sum(totals + 0, 0)[None, :], mask=wanted)


@triton.jit(do_not_specialize=["programs"])
def largest_kernel(
    ptr: tl.tensor,
    sources: tl.tensor,
    dense: tl.tensor,
    best: tl.tensor,
    ties: tl.tensor,
    width: tl.tensor,
    programs: tl.tensor,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    node, part, first, last = job_of(ptr, programs)
    column = part * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    wanted = column < width
    leaders = tl.full((DEPTH, COLUMNS), -float("inf"), best.dtype.element_ty)
    counts = tl.zeros((DEPTH, COLUMNS), tl.int32)
    start = first
    while start < last:
        source, exists = ids_at(sources, start, last, DEPTH)
        real = exists & wanted
        new = tl.load(dense + source * width + column, mask=real, other=-float("inf"))
        wins = (new > leaders) | (new != new)
        counts = tl.where(wins, 1, counts + (real & (new == leaders)).to(tl.int32))
        leaders = tl.where(wins, new, leaders)
        start += DEPTH
    # Triton's maximum skips NaN.
    spoilt = tl.sum(tl.where(leaders != leaders, leaders, 0), 0)[None, :]
    peak = tl.max(tl.where(leaders != leaders, -float("inf"), leaders), 0)[None, :] + spoilt
    equal = tl.sum(tl.where(leaders == peak, counts, 0), 0)[None, :]
    tl.store(best + node * width + column, tl.where(first < last, peak, 0), mask=wanted)
    tl.store(ties + node * width + column, equal.to(peak.dtype), mask=wanted)


@triton.jit(do_not_specialize=["slope_bits", "heads"])
def dots_kernel(
    ptr: tl.tensor,
    sources: tl.tensor,
    edges: tl.tensor,
    own: tl.tensor,
    dense: tl.tensor,
    probe: tl.tensor,
    out: tl.tensor,
    size: tl.tensor,
    slope_bits: tl.tensor,
    heads: tl.tensor,
    LEAKY: tl.constexpr,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    node, head, start, last = job_of(ptr, heads)
    while start < last:
        source, exists = ids_at(sources, start, last, DEPTH)
        totals = tl.zeros((DEPTH, COLUMNS), out.dtype.element_ty)
        done = tl.full((), 0, tl.int32)
        while done < size:
            column = done + tl.arange(0, COLUMNS)[None, :]
            wanted = column < size
            near = tl.load(own + (node * heads + head) * size + column, mask=wanted, other=0)
            at = (source * heads + head) * size + column
            far = tl.load(dense + at, mask=exists & wanted, other=0)
            if LEAKY:
                both = near + far
                bent = tl.where(both > 0, both, both * as_float64(slope_bits).to(both.dtype))
                totals += bent * tl.load(probe + head * size + column, mask=wanted, other=0)
            else:
                totals += near * far
            done += COLUMNS
        edge, exists = ids_at(edges, start, last, DEPTH)
        tl.store(out + edge * heads + head, tl.sum(totals + 0, 1)[:, None], mask=exists)
        start += DEPTH


@triton.jit
def places_at(
    edges: tl.tensor,
    start: tl.tensor,
    last: tl.tensor,
    head: tl.tensor,
    heads: tl.tensor,
    DEPTH: tl.constexpr,
) -> tl.tensor:
    edge, exists = ids_at(edges, start, last, DEPTH)
    return edge * heads + head, exists & (head < heads)


@triton.jit(do_not_specialize=["programs"])
def softmax_kernel(
    ptr: tl.tensor,
    edges: tl.tensor,
    scores: tl.tensor,
    out: tl.tensor,
    heads: tl.tensor,
    programs: tl.tensor,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    _, part, first, last = job_of(ptr, programs)
    head = part * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    peaks = tl.full((DEPTH, COLUMNS), -float("inf"), out.dtype.element_ty)
    start = first
    while start < last:
        at, real = places_at(edges, start, last, head, heads, DEPTH)
        peaks = tl.maximum(peaks, tl.load(scores + at, mask=real, other=-float("inf")))
        start += DEPTH
    peak = tl.max(peaks + 0, 0)[None, :]
    powers = tl.zeros((DEPTH, COLUMNS), out.dtype.element_ty)
    start = first
    while start < last:
        at, real = places_at(edges, start, last, head, heads, DEPTH)
        powers += tl.where(real, tl.exp(tl.load(scores + at, mask=real, other=0) - peak), 0)
        start += DEPTH
    total = tl.sum(powers + 0, 0)[None, :]
    start = first
    while start < last:
        at, real = places_at(edges, start, last, head, heads, DEPTH)
        power = tl.exp(tl.load(scores + at, mask=real, other=0) - peak)
        tl.store(out + at, power / total, mask=real)
        start += DEPTH


@triton.jit(do_not_specialize=["programs"])
def softmax_gradient_kernel(
    ptr: tl.tensor,
    edges: tl.tensor,
    shares: tl.tensor,
    grad_output: tl.tensor,
    out: tl.tensor,
    heads: tl.tensor,
    programs: tl.tensor,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    _, part, first, last = job_of(ptr, programs)
    head = part * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    terms = tl.zeros((DEPTH, COLUMNS), out.dtype.element_ty)
    start = first
    while start < last:
        at, real = places_at(edges, start, last, head, heads, DEPTH)
        share = tl.load(shares + at, mask=real, other=0)
        terms += share * tl.load(grad_output + at, mask=real, other=0)
        start += DEPTH
    mean = tl.sum(terms + 0, 0)[None, :]
    start = first
    while start < last:
        at, real = places_at(edges, start, last, head, heads, DEPTH)
        surplus = tl.load(grad_output + at, mask=real, other=0) - mean
        tl.store(out + at, tl.load(shares + at, mask=real, other=0) * surplus, mask=real)
        start += DEPTH
