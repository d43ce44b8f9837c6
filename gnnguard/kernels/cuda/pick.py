"""Pick edges without weights, as the CPU kernel does for the same seed."""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..layout import Layer, Picking
from .scalars import below, mix

TILE = 256  # picks per program
MAX_DISTINCT = 1024  # Floyd's algorithm compares each pick with those before it


def pick(job: Picking, layer: Layer | None, offsets: Tensor) -> Tensor:
    if layer is not None or job.weights is not None or len(job.first) == 0:
        raise NotImplementedError
    counts = offsets[1:] - offsets[:-1]
    drawn = counts * (counts < job.last - job.first)
    total, max_count = torch.stack([offsets[-1], drawn.max()]).tolist()
    if max_count > MAX_DISTINCT and not job.replace:
        raise NotImplementedError
    out = offsets.new_empty(total)
    slots = 32 if job.replace else max(16, triton.next_power_of_2(max_count))
    segments = max(TILE // slots, 1)
    if total > 0:
        pick_kernel[(triton.cdiv(len(counts), segments),)](
            *(part.contiguous() for part in (job.first, job.last, job.fanout)),
            len(counts),
            job.seed,
            offsets,
            out,
            REPLACE=bool(job.replace),
            SEGMENTS=segments,
            SLOTS=slots,
        )
    return out


@triton.jit(do_not_specialize=["count", "seed"])
def pick_kernel(
    firsts: tl.tensor,
    lasts: tl.tensor,
    fanouts: tl.tensor,
    count: tl.tensor,
    seed: tl.tensor,
    offsets: tl.tensor,
    out: tl.tensor,
    REPLACE: tl.constexpr,
    SEGMENTS: tl.constexpr,
    SLOTS: tl.constexpr,
) -> None:
    segment = tl.program_id(0).to(tl.int64) * SEGMENTS + tl.arange(0, SEGMENTS)[:, None]
    real = segment < count
    slots = tl.arange(0, SLOTS)[None, :].to(tl.int64)
    first = tl.load(firsts + segment, mask=real, other=0).to(tl.int64)
    size = tl.load(lasts + segment, mask=real, other=0) - first
    at = tl.load(offsets + segment, mask=real, other=0)
    k = tl.load(offsets + segment + 1, mask=real, other=0) - at
    stream = mix(seed, segment)
    if REPLACE:
        in_order = tl.load(fanouts + segment, mask=real, other=0) < 0
        unwritten = k
    else:
        drawn = tl.where(k < size, k, 0)
        in_order = real
        newest = size - k + slots
        picks = below(stream, slots, tl.maximum(newest + 1, 1))
        slot = 1
        while slot < tl.max(tl.max(drawn, 1), 0):
            choice = tl.sum(tl.where(slots == slot, picks, 0), 1)[:, None]
            taken = tl.max(tl.where((slots < slot) & (picks == choice), 1, 0), 1)[:, None] > 0
            picks = tl.where((slots == slot) & taken, newest, picks)
            slot += 1
        tl.store(out + at + slots, first + picks, mask=slots < drawn)
        unwritten = k - drawn
    done = tl.full((), 0, tl.int64)
    max_count = tl.max(tl.max(unwritten, 1), 0)
    while done < max_count:
        places = done + slots
        chosen = tl.where(in_order, places, below(stream, places, size)) if REPLACE else places
        tl.store(out + at + places, first + chosen, mask=places < unwritten)
        done += SLOTS
