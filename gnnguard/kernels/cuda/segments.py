"""Reductions of values [items, inner] over ranges of rows, without atomics and so repeatable."""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

from .groups import tile_of

TILE = 256  # values per step, eight for each thread
WARPS = 1  # so that the last reduction needs no barrier
SHORT_DEPTH = 4  # rows per step of the short segments that share a program
MAX_COLUMNS = 64  # wider rows are split, which gives a long segment more programs


def sums(values: Tensor, ptr: Tensor, mean: bool) -> Tensor:
    out = values.new_empty(len(ptr) - 1, values.size(1))
    _reduce(values, ptr, out, ptr, "mean" if mean else "sum")
    return out


def extremes(values: Tensor, ptr: Tensor, largest: bool) -> tuple[Tensor, Tensor]:
    best = values.new_empty(len(ptr) - 1, values.size(1))
    arg = best.new_empty(best.shape, dtype=torch.long)
    _reduce(values, ptr, best, arg, "max" if largest else "min")
    return best, arg


def _reduce(values: Tensor, ptr: Tensor, out: Tensor, arg: Tensor, reduction: str) -> None:
    items, inner = values.shape
    count = len(out)
    columns = min(1 << (inner - 1).bit_length(), MAX_COLUMNS)
    # Short segments share a program; a long one has all its lanes.
    short = columns < 32 and items < count * (TILE // columns)
    depth = SHORT_DEPTH if short else TILE // columns
    segments = TILE // columns // depth
    reduce_kernel[(-(-count // segments) * -(-inner // columns),)](
        values,
        ptr,
        out,
        arg,
        items,
        count,
        inner,
        SUM=reduction in ("sum", "mean"),
        MEAN=reduction == "mean",
        LARGEST=reduction == "max",
        WIDE=tl.float64 if values.dtype == torch.float64 else tl.float32,
        SEGMENTS=segments,
        DEPTH=depth,
        COLUMNS=columns,
        num_warps=WARPS,
    )


@triton.jit(do_not_specialize=["items", "count"])
def reduce_kernel(
    values: tl.tensor,
    ptr: tl.tensor,
    out: tl.tensor,
    arg: tl.tensor,
    items: tl.tensor,
    count: tl.tensor,
    inner: tl.tensor,
    SUM: tl.constexpr,
    MEAN: tl.constexpr,
    LARGEST: tl.constexpr,
    WIDE: tl.constexpr,
    SEGMENTS: tl.constexpr,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    _, segment, column = tile_of(count, inner, SEGMENTS, COLUMNS)
    first = tl.maximum(tl.load(ptr + segment, mask=segment < count, other=0).to(tl.int64), 0)
    last = tl.minimum(tl.load(ptr + segment + 1, mask=segment < count, other=0).to(tl.int64), items)
    kept = tl.zeros((SEGMENTS, DEPTH, COLUMNS), WIDE)
    holders = tl.zeros((SEGMENTS, DEPTH, COLUMNS), tl.int64) + items
    done = tl.full((), 0, tl.int64)
    longest = tl.max(tl.max(last - first, 1), 0)
    while done < longest:
        item = first[:, :, None] + done + tl.arange(0, DEPTH)[None, :, None]
        real = (item < last[:, :, None]) & (column[:, None, :] < inner)
        value = tl.load(values + item * inner + column[:, None, :], mask=real, other=0).to(WIDE)
        if SUM:
            kept += value
        else:
            beats = value > kept if LARGEST else value < kept
            wins = real & (beats | ((holders == items) & (value == value)))
            kept = tl.where(wins, value, kept)
            holders = tl.where(wins, item, holders)
        done += DEPTH
    at = segment * inner + column
    wanted = (segment < count) & (column < inner)
    if SUM:
        result = tl.sum(kept + 0, 1)  # Triton 2.3 to 3.1 crash on reducing a loop's variable
        if MEAN:
            result = result / tl.maximum(last - first, 1).to(WIDE)
    else:
        filled = holders < items
        if LARGEST:
            best = tl.max(tl.where(filled, kept, -float("inf")), 1)
        else:
            best = tl.min(tl.where(filled, kept, float("inf")), 1)
        holder = tl.min(tl.where(kept == best[:, None, :], holders, items), 1)
        result = tl.where(holder < items, best, 0)
        tl.store(arg + at, holder, mask=wanted)
    tl.store(out + at, result.to(out.dtype.element_ty), mask=wanted)
