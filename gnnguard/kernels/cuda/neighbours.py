"""Neighbour search. Distances in the input's precision shortlist, and float64 decides.

A tile is [points, queries], so that a thread keeps to one query.
"""

import numpy
import torch
import triton
import triton.language as tl
from torch import Tensor

from ...tensors import as_array, upload
from ..layout import Clouds
from .scalars import as_float64, bits_of

QUERIES = 32  # one warp
WITHIN_POINTS = 32  # per tile; more would spill registers
WITHIN_WARPS = 1  # so that counting along a tile needs no barrier
MIN_BUCKETS = 64  # fewer give a looser bound, and so longer shortlists
BUCKETS_PER_WARP = 16  # each takes a few registers of every thread
MAX_NEIGHBORS = 128  # the buckets are kept in registers
_MAX_POINTS = 2**31 - 1024  # they are numbered in int32, past the last tile too


def k_nearest(clouds: Clouds, k: int, offsets: Tensor, out: Tensor) -> None:
    if k > MAX_NEIGHBORS:
        raise NotImplementedError
    # With twice k buckets, about 1.4 k points pass the bound.
    width = max(32, 2 << (k - 1).bit_length())
    count = len(clouds.queries)
    buckets = max(MIN_BUCKETS, width)
    listed = out.new_zeros(count, dtype=torch.int32)
    blocks, scan = _arguments(clouds)
    arguments = (*scan, offsets, listed, listed.new_empty(count, width))
    shared = {"SKIP_SELF": clouds.skip_self, "WIDTH": width}
    shortlist_kernel[(blocks,)](
        *arguments,
        QUERIES=QUERIES,
        BUCKETS=buckets,
        num_warps=buckets // BUCKETS_PER_WARP,
        **shared,
    )
    rank_kernel[(count,)](*arguments, out, num_warps=1, enable_fp_fusion=False, **shared)


def count_within(clouds: Clouds, radius_squared: float, max_neighbors: int) -> Tensor:
    counts = clouds.queries.new_empty(len(clouds.queries), dtype=torch.long)
    _within(clouds, radius_squared, max_neighbors, counts, counts, counting=True)
    return counts


def within(clouds: Clouds, radius_squared: float, offsets: Tensor, out: Tensor) -> None:
    _within(clouds, radius_squared, 0, offsets, out, counting=False)


def _within(
    clouds: Clouds,
    radius_squared: float,
    max_neighbors: int,
    offsets: Tensor,
    out: Tensor,
    counting: bool,
) -> None:
    blocks, scan = _arguments(clouds)
    within_kernel[(blocks,)](
        *scan,
        bits_of(radius_squared),
        max_neighbors,
        offsets,
        out,
        SKIP_SELF=clouds.skip_self,
        QUERIES=QUERIES,
        POINTS=WITHIN_POINTS,
        COUNTING=counting,
        num_warps=WITHIN_WARPS,
        enable_fp_fusion=False,  # rounds as the CPU does, so ties fall the same way
    )


def _arguments(clouds: Clouds) -> tuple:
    """The number of blocks, each with queries of one graph, and what every kernel here takes."""
    if len(clouds.points) > _MAX_POINTS:
        raise NotImplementedError
    ptr = as_array(clouds.ptr)
    graphs = len(clouds.first)
    table = torch.zeros(graphs + 1, 4, dtype=torch.long, device="cpu")
    rows = as_array(table)
    rows[:, 0], rows[:-1, 2], rows[:-1, 3] = ptr, as_array(clouds.first), as_array(clouds.last)
    numpy.cumsum(-((ptr[:-1] - ptr[1:]) // QUERIES), out=rows[1:, 1])
    # Padded, so that a tile is read at constant offsets from one address, with no mask.
    size, dims = clouds.points.shape
    columns = clouds.points.new_empty(dims, size + 2 * MAX_NEIGHBORS)
    columns[:, :size].copy_(clouds.points.t())
    table = upload(table, columns.device)
    queries = clouds.queries.contiguous()
    return int(rows[-1, 1]), (queries, columns, columns.size(1), dims, table, graphs)


@triton.jit
def _graph(table: tl.tensor, graphs: tl.tensor, column: tl.constexpr, at: tl.tensor) -> tl.tensor:
    """The row of `table` whose queries (column 0) or blocks (column 1) include number `at`."""
    low = graphs * 0
    high = graphs
    while high - low > 1:
        middle = (low + high) // 2
        reached = tl.load(table + middle.to(tl.int64) * 4 + column) <= at
        low = tl.where(reached, middle, low)
        high = tl.where(reached, high, middle)
    return table + low.to(tl.int64) * 4


@triton.jit
def _block(table: tl.tensor, graphs: tl.tensor, QUERIES: tl.constexpr) -> tl.tensor:
    """This program's queries, which of them exist, and the range of their points."""
    graph = _graph(table, graphs, 1, tl.program_id(0))
    start = tl.load(graph) + (tl.program_id(0) - tl.load(graph + 1)) * QUERIES
    rows = start + tl.arange(0, QUERIES)[None, :]
    end = tl.load(graph + 4)
    first = tl.load(graph + 2).to(tl.int32)
    last = tl.load(graph + 3).to(tl.int32)
    return tl.minimum(rows, end - 1), rows < end, first, last


@triton.jit
def _allowed(
    tile: tl.tensor, lanes: tl.tensor, last: tl.tensor, rows: tl.tensor, SKIP_SELF: tl.constexpr
) -> tl.tensor:
    allowed = lanes < last - tile
    if SKIP_SELF:
        allowed = allowed & (lanes != rows.to(tl.int32) - tile)
    return allowed


@triton.jit
def _distances(
    query_at: tl.tensor,
    start: tl.tensor,
    lanes: tl.tensor,
    step: tl.tensor,
    dims: tl.tensor,
    zeros: tl.tensor,
) -> tl.tensor:
    """To the points at `start + lanes`, in the shape and precision of `zeros`."""
    total = zeros
    dim = 0
    while dim < dims:
        gap = tl.load(query_at + dim).to(zeros.dtype) - tl.load(start + lanes).to(zeros.dtype)
        total += gap * gap
        start = start + step
        dim = dim + 1
    return total


@triton.jit
def _margin(distance: tl.tensor, dims: tl.tensor) -> tl.tensor:
    """More than twice what rounding and underflow can do to a float32 distance."""
    terms = dims.to(tl.float32) + 4
    return distance * (terms * 2.0**-22) + terms * 2.0**-120


@triton.jit(do_not_specialize=["step", "dims", "graphs"])
def shortlist_kernel(
    queries: tl.tensor,
    columns: tl.tensor,
    step: tl.tensor,
    dims: tl.tensor,
    table: tl.tensor,
    graphs: tl.tensor,
    offsets: tl.tensor,
    listed: tl.tensor,
    shortlist: tl.tensor,
    SKIP_SELF: tl.constexpr,
    WIDTH: tl.constexpr,
    QUERIES: tl.constexpr,
    BUCKETS: tl.constexpr,
) -> None:
    """Deal the points into buckets: the k-th least of their minima bounds the k-th distance.

    A second scan lists the points within that bound. `listed` passes WIDTH if they do not fit.
    """
    rows, real, first, last = _block(table, graphs, QUERIES)
    query_at = queries + rows * dims
    lanes = tl.arange(0, BUCKETS)[:, None]
    zeros = tl.zeros((BUCKETS, QUERIES), columns.dtype.element_ty)
    minima = tl.full((BUCKETS, QUERIES), float("inf"), tl.float32)
    tile = first
    while tile < last:
        found = _distances(query_at, columns + tile, lanes, step, dims, zeros)
        allowed = _allowed(tile, lanes, last, rows, SKIP_SELF)
        minima = tl.minimum(minima, tl.where(allowed, found.to(tl.float32), float("inf")))
        # A few are skipped, or else a column of a regular grid would fall into one bucket.
        tile += BUCKETS + ((tile * 40503 >> 13) & 7)

    # Floats of one sign order as their bits do. The last ten bits are rounded up.
    k = (tl.load(offsets + rows + 1) - tl.load(offsets + rows)).to(tl.int32)
    keys = minima.to(tl.int32, bitcast=True)
    bits = tl.zeros((1, QUERIES), tl.int32)
    bit = 1 << 30
    while bit >= 1024:
        less = tl.sum((keys < bits + bit).to(tl.int32), 0)[None, :]
        bits = tl.where(less < k, bits + bit, bits)
        bit = bit // 2
    bound = tl.minimum(bits + 1023, 0x7F800000).to(tl.float32, bitcast=True)
    bound = tl.where(real & (k > 0), bound + _margin(bound, dims), -1.0)

    bounds = tl.broadcast_to(bound, (BUCKETS, QUERIES))
    tile = first
    counters = tl.broadcast_to(listed + rows, (BUCKETS, QUERIES))
    while tile < last:
        found = _distances(query_at, columns + tile, lanes, step, dims, zeros)
        near = (found.to(tl.float32) <= bounds) & _allowed(tile, lanes, last, rows, False)
        slots = tl.atomic_add(counters, 1, mask=near, sem="relaxed")
        tl.store(shortlist + rows * WIDTH + slots, tile + lanes, mask=near & (slots < WIDTH))
        bounds = tl.where(near & (slots >= WIDTH), -1.0, bounds)  # no more atomics on a full list
        tile += BUCKETS


@triton.jit(do_not_specialize=["step", "dims", "graphs"])
def rank_kernel(
    queries: tl.tensor,
    columns: tl.tensor,
    step: tl.tensor,
    dims: tl.tensor,
    table: tl.tensor,
    graphs: tl.tensor,
    offsets: tl.tensor,
    listed: tl.tensor,
    shortlist: tl.tensor,
    out: tl.tensor,
    SKIP_SELF: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """Rank one query's shortlist. If ties overfilled it, merge in its whole cloud, in pieces."""
    row = tl.program_id(0).to(tl.int64)
    slots = tl.arange(0, WIDTH)
    begin = tl.load(offsets + row)
    k = tl.load(offsets + row + 1) - begin
    at = k * 0
    end = tl.load(listed + row).to(tl.int64)
    held = k * 0
    overfull = end > WIDTH
    if overfull:
        graph = _graph(table, graphs, 0, row)
        at = tl.load(graph + 2)
        end = tl.load(graph + 3)
    worst = tl.full((), 2**63 - 1, tl.int64)
    while (at < end) & (worst > 0):
        old = slots < held
        places = at + slots - held
        new = (slots >= held) & (places < end)
        ids = tl.load(shortlist + row * WIDTH + places, mask=new & (overfull == 0), other=0)
        ids = tl.where(new & overfull, places.to(tl.int32), ids)
        ids += tl.load(out + begin + slots, mask=old, other=0).to(tl.int32)
        if SKIP_SELF:
            new = new & (ids != row)
        zeros = tl.zeros((WIDTH,), tl.float64)
        exact = _distances(queries + row * dims, columns, ids, step, dims, zeros)
        keys = tl.where(old | new, exact.to(tl.int64, bitcast=True), 2**63 - 1)
        if tl.min(tl.where(new, keys, 2**63 - 1), 0) < worst:
            rank = 0
            while rank < k:
                worst = tl.min(keys + 0, 0)
                nearest = tl.min(tl.where(keys == worst, ids, 2**31 - 1), 0)
                tl.store(out + begin + rank, nearest.to(tl.int64))
                keys = tl.where(ids == nearest, 2**63 - 1, keys)
                rank += 1
            tl.debug_barrier()  # the next piece reads what this one wrote
        at = at + WIDTH - held
        held = k


@triton.jit(do_not_specialize=["step", "dims", "graphs", "radius_bits", "max_neighbors"])
def within_kernel(
    queries: tl.tensor,
    columns: tl.tensor,
    step: tl.tensor,
    dims: tl.tensor,
    table: tl.tensor,
    graphs: tl.tensor,
    radius_bits: tl.tensor,
    max_neighbors: tl.tensor,
    offsets: tl.tensor,
    out: tl.tensor,
    SKIP_SELF: tl.constexpr,
    QUERIES: tl.constexpr,
    POINTS: tl.constexpr,
    COUNTING: tl.constexpr,
) -> None:
    rows, real, tile, last = _block(table, graphs, QUERIES)
    if COUNTING:
        wanted = tl.where(real, max_neighbors, 0).to(tl.int32)
    else:
        begin = tl.load(offsets + rows)
        wanted = tl.where(real, tl.load(offsets + rows + 1) - begin, 0).to(tl.int32)
    radius_squared = as_float64(radius_bits)
    query_at = queries + rows * dims
    rough_radius = tl.minimum(radius_squared.to(tl.float32), 3.4028234e38)
    margin = _margin(rough_radius, dims)
    found = tl.zeros((1, QUERIES), tl.int32)
    while (tile < last) & (tl.max(tl.max(wanted - found, 1), 0) > 0):
        lanes = tl.arange(0, POINTS)[:, None]
        start = columns + tile
        allowed = _allowed(tile, lanes, last, rows, SKIP_SELF)
        zeros = tl.zeros((POINTS, QUERIES), columns.dtype.element_ty)
        rough = _distances(query_at, start, lanes, step, dims, zeros).to(tl.float32)
        rough = tl.where(allowed, tl.minimum(rough, 3.4028234e38), float("inf"))
        near = rough < rough_radius
        if tl.min(tl.min(tl.abs(rough - rough_radius), 0), 0) <= margin:
            near = (
                _distances(query_at, start, lanes, step, dims, zeros.to(tl.float64))
                < radius_squared
            )
            near = near & allowed
        if not COUNTING:
            slots = found + tl.cumsum(near.to(tl.int32), 0) - 1
            tl.store(out + begin + slots, (tile + lanes).to(tl.int64), mask=near & (slots < wanted))
        found += tl.sum(near.to(tl.int32), 0)[None, :]
        tile += POINTS
    if COUNTING:
        tl.store(out + rows, tl.minimum(found, wanted).to(tl.int64), mask=real)
