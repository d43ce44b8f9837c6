"""Picks with weights or by layer: the CPU kernel's race, with one warp per segment."""

from __future__ import annotations

import triton
import triton.language as tl
from torch import Tensor

from ..layout import Layer, Picking, Tally
from .scalars import mix, uniform

MAX_WINNERS = 128  # they are kept in registers
_NEVER = tl.constexpr(2**63 - 1)


def race(job: Picking, layer: Layer | None, offsets: Tensor, tally: Tally) -> Tensor:
    if tally.max_drawn > MAX_WINNERS or (layer is not None and layer.second_seed != job.seed):
        raise NotImplementedError
    out = offsets.new_empty(int(tally.total))
    race_kernel[(len(job.first),)](
        *(part.contiguous() for part in (job.first, job.last, job.fanout)),
        job.seed,
        offsets,
        out,
        out if job.weights is None else job.weights,
        out if layer is None else layer.neighbours,
        REPLACE=bool(job.replace),
        WEIGHTED=job.weights is not None,
        BY_LAYER=layer is not None,
        SLOTS=32 if tally.max_drawn <= 32 else MAX_WINNERS,
        num_warps=1,
        enable_fp_fusion=False,
    )
    return out


@triton.jit
def _as_key(time: tl.tensor) -> tl.tensor:
    """Times are not negative, so they order as their bits do."""
    return tl.abs(time).to(tl.int64, bitcast=True)


@triton.jit
def _wait(stream: tl.tensor, lap: tl.tensor, weight: tl.tensor) -> tl.tensor:
    return -tl.log(1 - uniform(stream, lap)) / weight


@triton.jit(do_not_specialize=["seed"])
def race_kernel(
    firsts: tl.tensor,
    lasts: tl.tensor,
    fanouts: tl.tensor,
    seed: tl.tensor,
    offsets: tl.tensor,
    out: tl.tensor,
    weights: tl.tensor,
    neighbours: tl.tensor,
    REPLACE: tl.constexpr,
    WEIGHTED: tl.constexpr,
    BY_LAYER: tl.constexpr,
    SLOTS: tl.constexpr,
) -> None:
    segment = tl.program_id(0).to(tl.int64)
    tile = tl.load(firsts + segment).to(tl.int64)
    last = tl.load(lasts + segment).to(tl.int64)
    at = tl.load(offsets + segment)
    k = tl.load(offsets + segment + 1) - at
    takes_all = tl.load(fanouts + segment) < 0
    if not REPLACE:
        takes_all = takes_all | (k == last - tile)
    lanes = tl.arange(0, SLOTS).to(tl.int64)
    kept = tl.where(lanes < k, _NEVER, -1).to(tl.int64)
    winners = lanes  # each is an edge times SLOTS, plus its slot
    while (tile < last) & (k > 0):
        edges = tile + lanes
        if WEIGHTED:
            weight = tl.load(weights + edges, mask=edges < last, other=0).to(tl.float64)
        else:
            weight = (edges < last).to(tl.float64)
        usable = weight > 0
        if takes_all:
            tl.store(out + at + tl.cumsum(usable.to(tl.int32), 0) - 1, edges, mask=usable)
            at += tl.sum(usable.to(tl.int32), 0)
        else:
            weight = tl.where(usable, weight, 1.0)
            if BY_LAYER:
                stream = mix(seed, tl.load(neighbours + edges, mask=usable, other=0).to(tl.int64))
            else:
                stream = mix(mix(seed, segment), edges)
            laps = lanes * 0
            if BY_LAYER and not REPLACE:
                times = uniform(stream, laps) / weight
            else:
                times = _wait(stream, laps, weight)
            keys = tl.where(usable, _as_key(times), _NEVER)
            earliest = tl.min(keys, 0)
            worst = tl.max(kept + 0, 0)
            while earliest < worst:
                edge = tl.min(tl.where(keys == earliest, edges, last), 0)
                loses = winners == tl.max(tl.where(kept == worst, winners, -1), 0)
                kept = tl.where(loses, earliest, kept)
                winners = tl.where(loses, edge * SLOTS + lanes, winners)
                if REPLACE:
                    laps += (edges == edge).to(tl.int64)
                    times += tl.where(edges == edge, _wait(stream, laps, weight), 0.0)
                    keys = tl.where(usable, _as_key(times), _NEVER)
                else:
                    keys = tl.where(edges == edge, _NEVER, keys)
                earliest = tl.min(keys, 0)
                worst = tl.max(kept, 0)
        tile += SLOTS
    left = tl.where(takes_all, 0, k)
    while left > 0:  # the earliest comes first
        winner = tl.max(tl.where(kept == tl.max(kept + 0, 0), winners, -1), 0)
        kept = tl.where(winners == winner, -1, kept)
        left -= 1
        tl.store(out + at + left, winner // SLOTS)
