"""Farthest point sampling: one program per graph."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from ...tensors import upload

MAX_TILE = 2048  # points; more warps would have too few registers each
POINTS_PER_WARP = 128  # a round is bound by latency, so a thread takes few


def sample(points: Tensor, ptr: Tensor, offsets: Tensor, out: Tensor) -> None:
    gaps = points.new_full((len(points),), math.inf, dtype=torch.float64)
    largest = int((ptr[1:] - ptr[:-1]).max())
    tile = min(max(triton.next_power_of_2(largest), POINTS_PER_WARP), MAX_TILE)
    sample_kernel[(len(ptr) - 1,)](
        points.t().contiguous(),
        *points.shape,
        upload(ptr, out.device),
        upload(offsets, out.device),
        out,
        gaps,
        POINTS=tile,
        num_warps=tile // POINTS_PER_WARP,
        enable_fp_fusion=False,
    )


@triton.jit(do_not_specialize=["size", "dims"])
def sample_kernel(
    columns: tl.tensor,
    size: tl.tensor,
    dims: tl.tensor,
    ptr: tl.tensor,
    offsets: tl.tensor,
    out: tl.tensor,
    gaps: tl.tensor,
    POINTS: tl.constexpr,
) -> None:
    graph = tl.program_id(0)
    first = tl.load(ptr + graph)
    last = tl.load(ptr + graph + 1)
    slot = tl.load(offsets + graph) + 1
    end = tl.load(offsets + graph + 1)
    newest = tl.load(out + slot - 1)
    while slot < end:
        widest = tl.full((POINTS,), -1.0, tl.float64)
        widest_point = tl.zeros((POINTS,), tl.int64)
        tile = first
        while tile < last:
            points = tile + tl.arange(0, POINTS)
            real = points < last
            distances = tl.zeros((POINTS,), tl.float64)
            column = columns
            dim = 0
            while dim < dims:
                coordinates = tl.load(column + points, mask=real, other=0).to(tl.float64)
                gap = coordinates - tl.load(column + newest).to(tl.float64)
                distances += gap * gap
                column = column + size
                dim = dim + 1
            distances = tl.minimum(distances, tl.load(gaps + points, mask=real, other=-1.0))
            distances = tl.where(points == newest, -1.0, distances)
            tl.store(gaps + points, distances, mask=real)
            widest_point = tl.where(distances > widest, points, widest_point)
            widest = tl.maximum(widest, distances)
            tile += POINTS
        newest = tl.min(tl.where(widest == tl.max(widest, 0), widest_point, last), 0)
        tl.store(out + slot, newest)
        tl.debug_barrier()  # the next round reads the gaps that this one wrote
        slot += 1
