"""Pick random edges from segments of an edge array, without leaving the device."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ...tensors import expand, offsets_of
from ..layout import Layer, Picking


def count(job: Picking) -> tuple[Tensor, float]:
    usable = job.last - job.first
    if job.weights is not None:
        segments, edges = expand(job.first, usable)
        usable = torch.zeros_like(usable).index_add_(0, segments, (job.weights[edges] > 0).long())
    limited = job.fanout * (usable > 0) if job.replace else torch.min(job.fanout, usable)
    counts = torch.where(job.fanout < 0, usable, limited)
    return counts, float(counts.sum(dtype=torch.float64))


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


def pick(job: Picking, layer: Layer | None, offsets: Tensor) -> Tensor:
    counts = offsets[1:] - offsets[:-1]
    segments, edges = expand(job.first, (job.last - job.first) * (counts > 0))
    weights = torch.ones_like(edges) if job.weights is None else job.weights[edges]
    segments, edges, weights = (t[weights > 0] for t in (segments, edges, weights.double()))
    sizes = torch.zeros_like(counts).index_add_(0, segments, torch.ones_like(segments))
    starts = offsets_of(sizes)[:-1]
    owners, places = expand(starts, counts)
    if len(places) == 0:
        return places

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
    winners = counts.new_zeros(int(offsets[-1]))
    for lap in range(int((counts * (job.fanout >= 0)).max())):
        times = -torch.log1p(-_draws(job.seed, layer, ids, lap)) / weights
        best = times.new_zeros(len(starts))
        best.scatter_reduce_(0, segments, times, "amin", include_self=False)
        winner = starts.scatter_reduce(0, segments, places * (times == best[segments]), "amax")
        winners[offsets[:-1][counts > lap] + lap] = winner[counts > lap]
    return winners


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
    return ((_mix(_mix(seed, ids), lap) & (2**52 - 1)).double() + 0.5) * 2.0**-52


def _mix(seed: Tensor | int, position: Tensor | int) -> Tensor:
    """SplitMix64 on wrapping int64, where a logical shift takes a mask."""
    state = seed + (torch.as_tensor(position) + 1) * (0x9E3779B97F4A7C15 - 2**64)
    for shift, factor in (
        (30, 0xBF58476D1CE4E5B9 - 2**64),
        (27, 0x94D049BB133111EB - 2**64),
        (31, 1),
    ):
        state = (state ^ ((state >> shift) & (2 ** (64 - shift) - 1))) * factor
    return state
