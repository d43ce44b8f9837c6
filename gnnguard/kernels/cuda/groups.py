"""Extremes by an index in any order. A value and its position compete as one 64-bit key."""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE = 1024  # values per program, eight for each thread
_NOBODY = tl.constexpr(-(2**63))


def extremes(values: Tensor, index: Tensor, count: int, largest: bool) -> tuple[Tensor, Tensor]:
    outer, items, inner = values.shape
    if values.dtype != torch.float32 or items >= 2**32:
        raise NotImplementedError
    best = values.new_empty(outer, count, inner)
    keys = index.new_full(best.shape, -(2**63))
    columns = min(1 << (inner - 1).bit_length(), TILE)
    tiling = {"ROWS": TILE // columns, "COLUMNS": columns}
    blocks = -(-inner // columns)
    compete_kernel[(-(-items // tiling["ROWS"]) * outer * blocks,)](
        values,
        index,
        index.stride(0) * (len(index) > 1),
        keys,
        items,
        count,
        inner,
        LARGEST=largest,
        PER_COLUMN=index.size(2) > 1,
        **tiling,
    )
    winners_kernel[(-(-count // tiling["ROWS"]) * outer * blocks,)](
        values, keys, best, items, count, inner, **tiling
    )
    return best, keys


@triton.jit
def tile_of(
    height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    """This program's layer, rows and columns in [layers, height, width]."""
    across = tl.cdiv(width, COLUMNS)
    down = tl.cdiv(height, ROWS)
    program = tl.program_id(0)
    rows = (program // across % down).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    columns = (program % across).to(tl.int64) * COLUMNS + tl.arange(0, COLUMNS)
    return (program // across // down).to(tl.int64), rows[:, None], columns[None, :]


@triton.jit(do_not_specialize=["index_step", "items", "count"])
def compete_kernel(
    values: tl.tensor,
    index: tl.tensor,
    index_step: tl.tensor,
    keys: tl.tensor,
    items: tl.tensor,
    count: tl.tensor,
    inner: tl.tensor,
    LARGEST: tl.constexpr,
    PER_COLUMN: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    layer, item, column = tile_of(items, inner, ROWS, COLUMNS)
    real = (item < items) & (column < inner)
    value = tl.load(values + (layer * items + item) * inner + column, mask=real, other=0)
    if PER_COLUMN:
        group = tl.load(index + layer * index_step + item * inner + column, mask=real, other=0)
    else:
        group = tl.load(index + layer * index_step + item, mask=item < items, other=0)
    real = real & (value == value) & (group >= 0) & (group < count)
    bits = value.to(tl.int32, bitcast=True)
    order = tl.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # -0.0 ties with 0.0
    key = ((order if LARGEST else -order).to(tl.int64) << 32) + (2**32 - 1 - item)
    key_at = keys + (layer * count + group) * inner + column
    # Most items lose to one that came before, and a load is cheaper than an atomic.
    real = real & (key > tl.load(key_at, mask=real, other=0, cache_modifier=".cg"))
    tl.atomic_max(key_at, key, mask=real, sem="relaxed")


@triton.jit(do_not_specialize=["items", "count"])
def winners_kernel(
    values: tl.tensor,
    keys: tl.tensor,
    best: tl.tensor,
    items: tl.tensor,
    count: tl.tensor,
    inner: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Turn each key into its item's position, in place."""
    layer, group, column = tile_of(count, inner, ROWS, COLUMNS)
    real = (group < count) & (column < inner)
    at = (layer * count + group) * inner + column
    key = tl.load(keys + at, mask=real, other=_NOBODY)
    item = tl.where(key == _NOBODY, items, 2**32 - 1 - (key & (2**32 - 1)))
    value = tl.load(values + (layer * items + item) * inner + column, mask=item < items, other=0)
    tl.store(best + at, value, mask=real)
    tl.store(keys + at, item, mask=real)
