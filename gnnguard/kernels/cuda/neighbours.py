"""Neighbour search: each program scans the points of a block of queries, tile by tile."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..layout import Clouds

QUERIES, POINTS = 16, 64
MOST_NEIGHBOURS = 128  # they are kept in registers
_NONE = tl.constexpr(2**62)


def k_nearest(clouds: Clouds, offsets: Tensor, out: Tensor) -> None:
    most = int((offsets[1:] - offsets[:-1]).max())
    if most > MOST_NEIGHBOURS:
        raise NotImplementedError
    _launch(k_nearest_kernel, clouds, offsets, out, SLOTS=max(2, triton.next_power_of_2(most)))


def count_within(clouds: Clouds, reach: float, most: int) -> Tensor:
    counts = clouds.ptr.new_full((len(clouds.queries),), most)
    _launch(within_kernel, clouds, _on_device(reach, clouds), counts, counts, COUNTING=True)
    return counts


def within(clouds: Clouds, reach: float, offsets: Tensor, out: Tensor) -> None:
    _launch(within_kernel, clouds, _on_device(reach, clouds), offsets, out, COUNTING=False)


def _on_device(reach: float, clouds: Clouds) -> Tensor:
    """Triton would pass a Python float as float32."""
    return clouds.ptr.new_full((1,), reach, dtype=torch.float64)


def _launch(kernel: triton.JITFunction, clouds: Clouds, *tensors: Tensor, **constants: int) -> None:
    count, dims = clouds.queries.shape
    kernel[(triton.cdiv(count, QUERIES),)](
        clouds.queries,
        clouds.points.t().contiguous(),
        clouds.per_query(clouds.first),
        clouds.per_query(clouds.last),
        count,
        len(clouds.points),
        dims,
        *tensors,
        SKIP_SELF=clouds.skip_self,
        QUERIES=QUERIES,
        POINTS=POINTS,
        enable_fp_fusion=False,  # rounds as the CPU does, so ties fall the same way
        **constants,
    )


@triton.jit
def _block(
    firsts: tl.tensor, lasts: tl.tensor, count: tl.tensor, QUERIES: tl.constexpr
) -> tl.tensor:
    """This program's queries, which of them exist, and the range of points of each."""
    rows = tl.program_id(0).to(tl.int64) * QUERIES + tl.arange(0, QUERIES)
    real = rows < count
    first = tl.load(firsts + rows, mask=real, other=_NONE)
    return rows, real, first, tl.load(lasts + rows, mask=real, other=0)


@triton.jit
def _tile(
    queries: tl.tensor,
    columns: tl.tensor,
    size: tl.tensor,
    dims: tl.tensor,
    rows: tl.tensor,
    first: tl.tensor,
    last: tl.tensor,
    points: tl.tensor,
    SKIP_SELF: tl.constexpr,
) -> tl.tensor:
    """The distances of a tile, and which of its pairs count."""
    allowed = (points[None, :] >= first[:, None]) & (points[None, :] < last[:, None])
    if SKIP_SELF:
        allowed = allowed & (points[None, :] != rows[:, None])
    distances = tl.zeros(allowed.shape, tl.float64)
    query_at, point_at = queries + rows * dims, columns + points
    dim = 0
    while dim < dims:
        query = tl.load(query_at, mask=first < last, other=0).to(tl.float64)
        point = tl.load(point_at, mask=points < size, other=0).to(tl.float64)
        gap = query[:, None] - point[None, :]
        distances += gap * gap
        query_at, point_at, dim = query_at + 1, point_at + size, dim + 1
    return distances, allowed


@triton.jit
def _best(distances: tl.tensor, items: tl.tensor) -> tl.tensor:
    """Each row's least (distance, item) pair. Spent pairs are (inf, _NONE)."""
    # The `where` changes no value. Triton 2.3 to 3.1 crash on reducing a loop's variable directly.
    least = tl.min(tl.where(items < _NONE, distances, float("inf")), 1)
    return least, tl.min(tl.where(distances == least[:, None], items, _NONE), 1)


@triton.jit(do_not_specialize=["count", "size", "dims"])
def k_nearest_kernel(
    queries: tl.tensor,
    columns: tl.tensor,
    firsts: tl.tensor,
    lasts: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
    dims: tl.tensor,
    offsets: tl.tensor,
    out: tl.tensor,
    SKIP_SELF: tl.constexpr,
    QUERIES: tl.constexpr,
    POINTS: tl.constexpr,
    SLOTS: tl.constexpr,
) -> None:
    rows, real, first, last = _block(firsts, lasts, count, QUERIES)
    begin = tl.load(offsets + rows, mask=real, other=0)
    k = tl.load(offsets + rows + 1, mask=real, other=0) - begin
    slots = tl.arange(0, SLOTS)[None, :]
    kept = tl.full((QUERIES, SLOTS), float("inf"), tl.float64)
    # Vacant slots hold distinct items beyond any point; slots past k hold -1.
    kept_items = tl.where(slots < k[:, None], size.to(tl.int64) + slots, -1)

    tile, end = tl.min(first, 0), tl.max(last, 0)
    while tile < end:
        points = tile + tl.arange(0, POINTS)
        distances, allowed = _tile(
            queries, columns, size, dims, rows, first, last, points, SKIP_SELF
        )
        distances = tl.where(allowed, distances, float("inf"))
        items = tl.where(allowed, points[None, :], _NONE)
        swaps = 1
        while swaps > 0:  # trade each row's worst kept point for the tile's best
            best, item = _best(distances, items)
            worst = tl.max(tl.where(kept_items >= 0, kept, -1.0), 1)
            worst_item = tl.max(tl.where(kept == worst[:, None], kept_items, -1), 1)
            better = (best < worst) | ((best == worst) & (item < worst_item))
            replaced = better[:, None] & (kept_items == worst_item[:, None])
            kept = tl.where(replaced, best[:, None], kept)
            kept_items = tl.where(replaced, item[:, None], kept_items)
            spent = items == item[:, None]
            distances, items = (
                tl.where(spent, float("inf"), distances),
                tl.where(spent, _NONE, items),
            )
            swaps = tl.sum(better.to(tl.int32), 0)
        tile += POINTS

    kept_items = tl.where(kept_items < 0, _NONE, kept_items)
    rank, ranks = 0, tl.max(k, 0)
    while rank < ranks:
        _, item = _best(kept, kept_items)
        tl.store(out + begin + rank, item, mask=rank < k)
        spent = kept_items == item[:, None]
        kept, kept_items = tl.where(spent, float("inf"), kept), tl.where(spent, _NONE, kept_items)
        rank += 1


@triton.jit(do_not_specialize=["count", "size", "dims"])
def within_kernel(
    queries: tl.tensor,
    columns: tl.tensor,
    firsts: tl.tensor,
    lasts: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
    dims: tl.tensor,
    reach: tl.tensor,
    offsets: tl.tensor,
    out: tl.tensor,
    SKIP_SELF: tl.constexpr,
    QUERIES: tl.constexpr,
    POINTS: tl.constexpr,
    COUNTING: tl.constexpr,
) -> None:
    """When counting, `offsets` holds each query's limit."""
    rows, real, first, last = _block(firsts, lasts, count, QUERIES)
    begin = tl.load(offsets + rows, mask=real, other=0)
    k = begin if COUNTING else tl.load(offsets + rows + 1, mask=real, other=0) - begin
    limit, found = tl.load(reach), tl.zeros((QUERIES,), tl.int64)
    tile, end = tl.min(first, 0), tl.max(last, 0)
    while (tile < end) & (tl.max(k - found, 0) > 0):
        points = tile + tl.arange(0, POINTS)
        distances, allowed = _tile(
            queries, columns, size, dims, rows, first, last, points, SKIP_SELF
        )
        near = allowed & (distances < limit)
        if not COUNTING:
            slots = found[:, None] + tl.cumsum(near.to(tl.int32), 1) - 1
            items = tl.broadcast_to(points[None, :], (QUERIES, POINTS))
            tl.store(out + begin[:, None] + slots, items, mask=near & (slots < k[:, None]))
        found += tl.sum(near.to(tl.int32), 1)
        tile += POINTS
    if COUNTING:
        tl.store(out + rows, tl.minimum(found, k), mask=real)
