"""Pick edges by Floyd's algorithm, or by a race if they have weights."""

from __future__ import annotations

import math

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from ...tensors import as_array
from ..layout import Layer, Picking, Tally
from . import draws, heap, lanes
from .runtime import in_parallel, kernel, subroutine

_NO_WEIGHTS = torch.empty(0, dtype=torch.float32, device="cpu")
# Rough nanoseconds per item, which decide the number of threads.
_NS = {"count": 2, "gather": 10, "uniform": 10, "bisect": 30, "weighted": 100}
_PREFETCH_AHEAD = 64  # items, which take about as long as one miss of the cache


def count(job: Picking) -> tuple[Tensor, Tally]:
    counts = torch.empty_like(job.first)
    weights = _NO_WEIGHTS if job.weights is None else job.weights
    work = len(counts) * _NS["count" if job.weights is None else "weighted"]
    in_parallel(_count, len(counts), work, *job[:4], weights, counts)
    each = as_array(counts)
    return counts, Tally(each.sum(dtype=float), int(np.minimum(each, as_array(job.fanout)).max()))


def gather(values: Tensor, index: Tensor) -> Tensor:
    """values[index], without waking torch's threads, which would spin on the cores of ours."""
    out = torch.empty_like(index, dtype=values.dtype)
    in_parallel(_gather, len(index), _NS["gather"] * len(index), values, index, out)
    return out


def upper_bounds(keys: Tensor, first: Tensor, last: Tensor, wanted: Tensor, via: Tensor) -> Tensor:
    out = torch.empty_like(first)
    in_parallel(
        _upper_bounds, len(first), _NS["bisect"] * len(first), keys, first, last, wanted, via, out
    )
    return out


def uniform(job: Picking, offsets: Tensor, tally: Tally) -> Tensor:
    out = offsets.new_empty(int(tally.total))
    widest = int((as_array(job.last) - as_array(job.first)).max())
    in_parallel(
        _uniform,
        len(job.first),
        _NS["uniform"] * len(out),
        *(*job[:4], job.seed, offsets, out),
        scratch=lambda: (np.zeros(widest, bool),),
    )
    return out


def race(job: Picking, layer: Layer | None, offsets: Tensor, tally: Tally) -> Tensor:
    out = offsets.new_empty(int(tally.total))
    slots = max(tally.max_drawn, 1)
    in_parallel(
        _race,
        len(job.first),
        _NS["weighted"] * len(out),
        *(*job[:4], job.seed, offsets, out),
        _NO_WEIGHTS if job.weights is None else job.weights,
        *(layer or Layer(out[:0], job.seed, 0.0)),
        scratch=lambda: (np.empty(slots), np.empty(slots, np.int64)),
    )
    return out


@kernel
def _upper_bounds(
    start: int,
    stop: int,
    keys: ndarray,
    first: ndarray,
    last: ndarray,
    wanted: ndarray,
    via: ndarray,
    out: ndarray,
) -> None:
    for segment in range(start, stop):
        low = first[segment]
        high = last[segment]
        while low < high:
            middle = (low + high) >> 1
            key = keys[via[middle] if len(via) > 0 else middle]
            low, high = (middle + 1, high) if key <= wanted[segment] else (low, middle)
        out[segment] = low


@kernel
def _count(
    start: int,
    stop: int,
    first: ndarray,
    last: ndarray,
    fanout: ndarray,
    replace: bool,
    weights: ndarray,
    counts: ndarray,
) -> None:
    for segment in range(start, stop):
        usable = last[segment] - first[segment]
        k = fanout[segment]
        if len(weights) > 0:
            for edge in range(first[segment], last[segment]):
                usable -= not weights[edge] > 0
        counts[segment] = usable if k < 0 or usable == 0 or (usable < k and not replace) else k


@kernel
def _gather(start: int, stop: int, values: ndarray, index: ndarray, out: ndarray) -> None:
    for slot in range(start, stop):
        if slot + _PREFETCH_AHEAD < stop:
            lanes.prefetch(values, index[slot + _PREFETCH_AHEAD])
        out[slot] = values[index[slot]]


@kernel
def _uniform(
    start: int,
    stop: int,
    first: ndarray,
    last: ndarray,
    fanout: ndarray,
    replace: bool,
    seed: int,
    offsets: ndarray,
    out: ndarray,
    taken: ndarray,
) -> None:
    for segment in range(start, stop):
        base = first[segment]
        size = last[segment] - first[segment]
        at = offsets[segment]
        k = offsets[segment + 1] - at
        stream = draws.mix(seed, segment)
        if replace and fanout[segment] >= 0:
            for slot in range(k):
                out[at + slot] = base + draws.below(stream, slot, size)
        elif k == size:
            for slot in range(k):
                out[at + slot] = base + slot
        else:  # Floyd's algorithm: k steps, whatever the degree
            for slot in range(k):
                newest = size - k + slot
                choice = draws.below(stream, slot, newest + 1)
                choice = newest if taken[choice] else choice
                taken[choice] = True
                out[at + slot] = base + choice
            for slot in range(k):
                taken[out[at + slot] - base] = False


@subroutine
def _blended(stream: int, second_stream: int, share: float, position: int) -> float:
    """A uniform number that moves smoothly from one stream to the other as `share` rises."""
    if stream == second_stream:
        return draws.uniform(stream, position)
    normal = math.cos(share * math.pi / 2) * draws.normal(stream, position)
    normal += math.sin(share * math.pi / 2) * draws.normal(second_stream, position)
    return 0.5 * math.erfc(-normal / math.sqrt(2))


@kernel
def _race(
    start: int,
    stop: int,
    first: ndarray,
    last: ndarray,
    fanout: ndarray,
    replace: bool,
    seed: int,
    offsets: ndarray,
    out: ndarray,
    weights: ndarray,
    neighbours: ndarray,
    second_seed: int,
    second_share: float,
    times: ndarray,
    edges: ndarray,
) -> None:
    """Each edge arrives after a random time that shrinks with its weight, and the first k win.

    With replacement, an edge that has arrived sets out again.
    """
    by_layer = len(neighbours) > 0
    for segment in range(start, stop):
        at = offsets[segment]
        k = offsets[segment + 1] - offsets[segment]
        found = 0
        takes_all = fanout[segment] < 0 or (not replace and k == last[segment] - first[segment])
        for edge in range(first[segment], last[segment] if k > 0 else first[segment]):
            weight = np.float64(weights[edge]) if len(weights) > 0 else 1.0
            if not weight > 0:
                continue
            if takes_all:  # in their own order, as upstream
                out[at + found] = edge
                found += 1
                continue
            if by_layer:
                stream = draws.mix(seed, neighbours[edge])
                second_stream = draws.mix(second_seed, neighbours[edge])
            else:
                stream = second_stream = draws.mix(draws.mix(seed, segment), edge)
            time = 0.0
            for lap in range(k if replace else 1):
                draw = _blended(stream, second_stream, second_share, lap)
                # LABOR ranks by draw / weight. Exponential times give successive sampling.
                time += (draw if by_layer and not replace else -math.log1p(-draw)) / weight
                if found < k:
                    heap.insert(times, edges, found, time, edge)
                    found += 1
                elif time < times[0]:
                    heap.replace_worst(times, edges, k, time, edge)
                else:
                    break
        if not takes_all:
            heap.drain(times, edges, k, out, at)
