"""Count and pick edges, as the CPU kernels do for the same seed."""

from __future__ import annotations

import triton
import triton.language as tl
from torch import Tensor

from ..layout import Picking, Tally
from ..reference.pick import tally_of
from .races import race
from .scalars import below, mix

__all__ = ["count", "race", "uniform", "upper_bounds"]

TILE = 256  # picks, weights or segments per program
WEIGHTS_PER_STEP = 32  # of one segment
MAX_DISTINCT = 1024  # Floyd's algorithm compares each pick with those before it


def count(job: Picking) -> tuple[Tensor, Tally]:
    counts = job.first.new_empty(len(job.first))
    segments = TILE if job.weights is None else TILE // WEIGHTS_PER_STEP
    count_kernel[(-(-len(counts) // segments),)](
        *(part.contiguous() for part in (job.first, job.last, job.fanout)),
        len(counts),
        counts if job.weights is None else job.weights,
        counts,
        REPLACE=bool(job.replace),
        SEGMENTS=segments,
        STEP=0 if job.weights is None else WEIGHTS_PER_STEP,
    )
    return counts, tally_of(job, counts)


def uniform(job: Picking, offsets: Tensor, tally: Tally) -> Tensor:
    if tally.max_drawn > MAX_DISTINCT and not job.replace:
        raise NotImplementedError
    out = offsets.new_empty(int(tally.total))
    slots = 32 if job.replace else max(16, 1 << (tally.max_drawn - 1).bit_length())
    segments = max(TILE // slots, 1)
    pick_kernel[(-(-len(job.first) // segments),)](
        *(part.contiguous() for part in (job.first, job.last, job.fanout)),
        len(job.first),
        job.seed,
        offsets,
        out,
        REPLACE=bool(job.replace),
        SEGMENTS=segments,
        SLOTS=slots,
    )
    return out


def upper_bounds(keys: Tensor, first: Tensor, last: Tensor, wanted: Tensor, via: Tensor) -> Tensor:
    out = first.new_empty(len(first))
    if len(out) > 0:
        bisect_kernel[(-(-len(out) // TILE),)](
            keys,
            *(part.contiguous() for part in (first, last, wanted)),
            via if len(via) > 0 else out,
            len(out),
            out,
            INDIRECT=len(via) > 0,
            SEGMENTS=TILE,
        )
    return out


@triton.jit(do_not_specialize=["count"])
def count_kernel(
    firsts: tl.tensor,
    lasts: tl.tensor,
    fanouts: tl.tensor,
    count: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    REPLACE: tl.constexpr,
    SEGMENTS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """A STEP of 0 means that there are no weights."""
    segment = tl.program_id(0).to(tl.int64) * SEGMENTS + tl.arange(0, SEGMENTS)
    real = segment < count
    first = tl.load(firsts + segment, mask=real, other=0).to(tl.int64)
    usable = tl.load(lasts + segment, mask=real, other=0) - first
    if STEP > 0:
        found = tl.zeros((SEGMENTS, STEP), tl.int32)
        done = tl.full((), 0, tl.int64)
        longest = tl.max(usable, 0)
        while done < longest:
            places = done + tl.arange(0, STEP)[None, :]
            weight = tl.load(weights + first[:, None] + places, places < usable[:, None], other=0)
            found += (weight > 0).to(tl.int32)
            done += STEP
        usable = tl.sum(found.to(tl.int64), 1)
    fanout = tl.load(fanouts + segment, mask=real, other=0)
    limited = tl.where(usable > 0, fanout, 0) if REPLACE else tl.minimum(fanout, usable)
    tl.store(out + segment, tl.where(fanout < 0, usable, limited), mask=real)


@triton.jit(do_not_specialize=["count"])
def bisect_kernel(
    keys: tl.tensor,
    firsts: tl.tensor,
    lasts: tl.tensor,
    limits: tl.tensor,
    via: tl.tensor,
    count: tl.tensor,
    out: tl.tensor,
    INDIRECT: tl.constexpr,
    SEGMENTS: tl.constexpr,
) -> None:
    segment = tl.program_id(0).to(tl.int64) * SEGMENTS + tl.arange(0, SEGMENTS)
    real = segment < count
    low = tl.load(firsts + segment, mask=real, other=0).to(tl.int64)
    high = tl.load(lasts + segment, mask=real, other=0).to(tl.int64)
    wanted = tl.load(limits + segment, mask=real, other=0)
    widest = tl.max(high - low, 0)
    while widest > 0:
        middle = (low + high) >> 1
        at = tl.load(via + middle, mask=low < high, other=0).to(tl.int64) if INDIRECT else middle
        beyond = (tl.load(keys + at, mask=low < high, other=0) <= wanted) & (low < high)
        low = tl.where(beyond, middle + 1, low)
        high = tl.where(beyond, high, middle)
        widest = widest >> 1
    tl.store(out + segment, low, mask=real)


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
