"""Pick random edges from segments of an edge array, without leaving the device."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ...tensors import expand, offsets_of, scatter_extreme, widest_float
from ..layout import Layer, Picking, Tally


def count(job: Picking) -> tuple[Tensor, Tally]:
    usable = job.last - job.first
    if job.weights is not None:
        segments, edges = expand(job.first, usable)
        usable = torch.zeros_like(usable).index_add_(0, segments, (job.weights[edges] > 0).long())
    limited = job.fanout * (usable > 0) if job.replace else torch.min(job.fanout, usable)
    counts = torch.where(job.fanout < 0, usable, limited)
    return counts, tally_of(job, counts)


def tally_of(job: Picking, counts: Tensor) -> Tally:
    """For one sync."""
    total = counts.sum(dtype=widest_float(counts.device))
    total, max_drawn = torch.stack([total, torch.min(counts, job.fanout).max()]).tolist()
    return Tally(total, int(max_drawn))


def gather(values: Tensor, index: Tensor) -> Tensor:
    return values[index]


def upper_bounds(keys: Tensor, first: Tensor, last: Tensor, wanted: Tensor, via: Tensor) -> Tensor:
    keys = keys[via] if len(via) > 0 else keys
    for _ in range(int((last - first).max()).bit_length() if len(first) > 0 else 0):
        middle = (first + last) >> 1
        beyond = (keys[middle.clamp(max=len(keys) - 1)] <= wanted) & (first < last)
        first = torch.where(beyond, middle + 1, first)
        last = torch.where(beyond, last, middle)
    return first


def uniform(job: Picking, offsets: Tensor, tally: Tally) -> Tensor:
    return race(job, None, offsets, tally)


def race(job: Picking, layer: Layer | None, offsets: Tensor, tally: Tally) -> Tensor:
    counts = offsets[1:] - offsets[:-1]
    sizes = (job.last - job.first) * (counts > 0)
    segments, edges = expand(job.first, sizes)
    weights = torch.ones_like(edges)
    if job.weights is not None:
        usable = (job.weights[edges] > 0).nonzero()[:, 0]
        segments, edges = segments[usable], edges[usable]
        weights = job.weights[edges]
        sizes = torch.zeros_like(counts).index_add_(0, segments, torch.ones_like(segments))
    weights = weights.to(widest_float(edges.device))
    starts = offsets_of(sizes)[:-1]
    owners, places = expand(starts, counts)

    ids = _mix(segments, edges) if layer is None else layer.neighbours[edges].long()
    if job.replace:
        winners = _win_with_replacement(job, layer, segments, ids, weights, starts, counts)
        return edges[torch.where(job.fanout[owners] < 0, places, winners)]
    draws = _draws(job.seed, layer, ids, 0)
    times = (draws if layer else -torch.log1p(-draws)) / weights
    order = (times * (job.fanout[segments] >= 0)).nan_to_num().sort(stable=True)[1]
    return edges[order[segments[order].sort(stable=True)[1]][places]]


def _win_with_replacement(
    job: Picking,
    layer: Layer | None,
    segments: Tensor,
    ids: Tensor,
    weights: Tensor,
    starts: Tensor,
    counts: Tensor,
) -> Tensor:
    """One independent race per pick; memory stays linear in the edges and the picks."""
    offsets = offsets_of(counts)
    places = torch.arange(len(ids), device=ids.device)
    total = int(offsets[-1])
    winners = counts.new_zeros(total + 1)  # a segment that has its picks writes to the last
    for lap in range(int((counts * (job.fanout >= 0)).max())):
        times = -torch.log1p(-_draws(job.seed, layer, ids, lap)) / weights
        best = times.new_zeros(len(starts))
        best.scatter_reduce_(0, segments, times, "amin", include_self=False)
        winning = places * (times == best[segments])
        winner = scatter_extreme(starts.clone(), 0, segments, winning, "amax")
        winners[(offsets[:-1] + lap).masked_fill_(counts <= lap, total)] = winner
    return winners[:-1]


def _draws(seed: int, layer: Layer | None, ids: Tensor, lap: int) -> Tensor:
    """A uniform number per id, blended from two seeds if the layer asks for it."""
    draws = _uniform(seed, ids, lap)
    if layer is None or layer.second_seed == seed:
        return draws
    angle = layer.second_share * math.pi / 2
    second = _uniform(layer.second_seed, ids, lap)
    normal = (
        math.cos(angle) * (2 * draws - 1).erfinv() + math.sin(angle) * (2 * second - 1).erfinv()
    )
    return (1 + normal.erf()) / 2


def _uniform(seed: int, ids: Tensor, lap: int) -> Tensor:
    """In the open interval (0, 1), from as many of 52 random bits as the float holds."""
    dtype = widest_float(ids.device)
    step = torch.finfo(dtype).eps
    bits = (_mix(_mix(seed, ids), lap) & (2**52 - 1)) >> int(52 + math.log2(step))
    return (bits.to(dtype) + 0.5) * step


def _mix(seed: Tensor | int, position: Tensor | int) -> Tensor:
    """SplitMix64 on wrapping int64, where a logical shift takes a mask."""
    state = seed + (torch.as_tensor(position, device=getattr(position, "device", "cpu")) + 1) * (
        0x9E3779B97F4A7C15 - 2**64
    )
    for shift, factor in (
        (30, 0xBF58476D1CE4E5B9 - 2**64),
        (27, 0x94D049BB133111EB - 2**64),
        (31, 1),
    ):
        state = (state ^ ((state >> shift) & (2 ** (64 - shift) - 1))) * factor
    return state
