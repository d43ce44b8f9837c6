"""Pick random edges from segments of an edge array: the heart of every neighbour sampler."""

from __future__ import annotations

import math

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from ..layout import Layer, Picking
from . import draws, heap
from .runtime import in_parallel, kernel, subroutine


def count_positive(first: Tensor, last: Tensor, weights: Tensor) -> Tensor:
    counts = torch.empty_like(first)
    in_parallel(_count_positive, len(first), 100 * len(first), first, last, weights, counts)
    return counts


def lower_bounds(keys: Tensor, first: Tensor, last: Tensor, wanted: Tensor) -> Tensor:
    out = torch.empty_like(first)
    in_parallel(_lower_bounds, len(first), 30 * len(first), keys, first, last, wanted, out)
    return out


def pick(job: Picking, layer: Layer | None, offsets: Tensor) -> Tensor:
    """Segment i's picks are at offsets[i]:offsets[i + 1] of the result."""
    out = torch.empty(int(offsets[-1]), dtype=torch.long)
    shared = (job.first, job.last, job.fanout, job.replace, job.seed, offsets, out)
    if layer is None and job.weights is None:
        in_parallel(_uniform, len(job.first), 10 * len(out), *shared)
    else:
        weights = torch.empty(0) if job.weights is None else job.weights
        layer = layer or Layer(torch.empty(0, dtype=torch.long), 0, 0.0)
        in_parallel(_race, len(job.first), 100 * len(out), *shared, weights, *layer)
    return out


@kernel
def _lower_bounds(
    start: int, stop: int, keys: ndarray, first: ndarray, last: ndarray, wanted: ndarray, out: ndarray
) -> None:
    for segment in range(start, stop):
        low, high = first[segment], last[segment]
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if keys[middle] < wanted[segment] else (low, middle)
        out[segment] = low


@kernel
def _count_positive(
    start: int, stop: int, first: ndarray, last: ndarray, weights: ndarray, counts: ndarray
) -> None:
    for segment in range(start, stop):
        count = 0
        for edge in range(first[segment], last[segment]):
            count += weights[edge] > 0
        counts[segment] = count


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
) -> None:
    widest = 0
    for segment in range(start, stop):
        widest = max(widest, last[segment] - first[segment])
    taken = np.zeros(0 if replace else widest, np.bool_)
    for segment in range(start, stop):
        base, size, at = first[segment], last[segment] - first[segment], offsets[segment]
        k, stream = offsets[segment + 1] - at, draws.mix(seed, segment)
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
                taken[choice], out[at + slot] = True, base + choice
            for slot in range(k):
                taken[out[at + slot] - base] = False


@subroutine
def _blended(stream: int, second_stream: int, share: float, position: int) -> float:
    """A uniform number that moves smoothly from one stream to the other as `share` rises."""
    if share == 0 or share == 1:
        return draws.uniform(second_stream if share == 1 else stream, position)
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
) -> None:
    """Each edge arrives after a random time that shrinks with its weight, and the first k win.

    With replacement, an edge that has arrived sets out again.
    """
    most, by_layer = 0, len(neighbours) > 0
    for segment in range(start, stop):
        most = max(most, offsets[segment + 1] - offsets[segment])
    times, edges = np.empty(most, np.float64), np.empty(most, np.int64)
    for segment in range(start, stop):
        at, k, found = offsets[segment], offsets[segment + 1] - offsets[segment], 0
        for edge in range(first[segment], last[segment] if k > 0 else first[segment]):
            weight = np.float64(weights[edge]) if len(weights) > 0 else 1.0
            if not weight > 0:
                continue
            if fanout[segment] < 0:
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
        if fanout[segment] >= 0:
            heap.drain(times, edges, k, out, at)
