"""Random walks: one thread per walker, with the CPU kernel's steps for the same seed."""

import triton
import triton.language as tl
from torch import Tensor

from ..layout import Walking
from .scalars import as_float64, below, bits_of, mix, uniform

WALKERS = 32  # one warp, since all of a program's walkers wait for its slowest


def walk(job: Walking, nodes: Tensor, edges: Tensor) -> bool:
    if edges.numel() > 0:
        walk_kernel[(triton.cdiv(len(nodes), WALKERS),)](
            job.rowptr,
            job.col,
            len(job.rowptr) - 1,
            len(job.col),
            *map(bits_of, job.biases),
            job.seed,
            nodes,
            edges,
            *edges.shape,
            BIASED=len(set(job.biases)) > 1,
            ORDERED=job.ordered,
            WALKERS=WALKERS,
            num_warps=1,
            enable_fp_fusion=False,
        )
    return True


@triton.jit
def _any(flags: tl.tensor) -> tl.tensor:
    return tl.max(tl.where(flags, 1, 0), 0) > 0


@triton.jit
def _row(
    rowptr: tl.tensor, count: tl.tensor, size: tl.tensor, node: tl.tensor, active: tl.tensor
) -> tl.tensor:
    """A node's first edge, its degree, and whether they are sound. If not, its degree is 0."""
    sound = active & (node >= 0) & (node < count)
    first = tl.load(rowptr + node, mask=sound, other=0).to(tl.int64)
    last = tl.load(rowptr + node + 1, mask=sound, other=0).to(tl.int64)
    sound = sound & (first >= 0) & (first <= last) & (last <= size)
    return first, tl.where(sound, last - first, 0), sound


@triton.jit
def _links_to(
    col: tl.tensor, first: tl.tensor, degree: tl.tensor, wanted: tl.tensor, ORDERED: tl.constexpr
) -> tl.tensor:
    low = first
    high = first + degree
    linked = degree < 0
    while _any(low < high):
        edge = (low + high) >> 1 if ORDERED else low
        node = tl.load(col + edge, mask=low < high, other=0)
        linked = linked | ((low < high) & (node == wanted))
        leftwards = node > wanted if ORDERED else degree < 0
        low = tl.where(leftwards, low, edge + 1)
        high = tl.where(leftwards, edge, high)
        high = tl.where(linked, low, high)
    return linked


@triton.jit(
    do_not_specialize=["count", "size", "back", "shared", "onward", "seed", "walkers", "length"]
)
def walk_kernel(
    rowptr: tl.tensor,
    col: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
    back: tl.tensor,
    shared: tl.tensor,
    onward: tl.tensor,
    seed: tl.tensor,
    nodes: tl.tensor,
    edges: tl.tensor,
    walkers: tl.tensor,
    length: tl.tensor,
    BIASED: tl.constexpr,
    ORDERED: tl.constexpr,
    WALKERS: tl.constexpr,
) -> None:
    walker = tl.program_id(0).to(tl.int64) * WALKERS + tl.arange(0, WALKERS)
    real = walker < walkers
    stream = mix(seed, walker)
    used = walker * 0
    node = tl.load(nodes + walker * (length + 1), mask=real, other=0)
    previous = node
    step = 0
    while step < length:
        first, degree, sound = _row(rowptr, count, size, node, real)
        edge = tl.where(degree > 0, first + below(stream, used, degree), -1)
        if BIASED:
            # Up to `degree` tries by rejection, and then as many to weigh every edge.
            waiting = (degree > 0) & (step > 0)
            tries = degree * 0
            total = (degree * 0).to(tl.float64)
            used += tl.where((degree > 0) & (step == 0), 2, 0)
            while _any(waiting):
                drawing = tries < degree
                other = first + tl.where(drawing, below(stream, used, degree), tries - degree)
                used += tl.where(waiting, tl.where(drawing, 2, 1), 0)
                to = tl.load(col + other, mask=waiting, other=0).to(tl.int64)
                its_first, its_degree, _ = _row(rowptr, count, size, to, waiting & (to != previous))
                linked = _links_to(col, its_first, its_degree, previous, ORDERED)
                bias = tl.where(linked, as_float64(shared), as_float64(onward))
                bias = tl.where(to == previous, as_float64(back), bias)
                total += tl.where(drawing, 0.0, bias)
                taken = uniform(stream, used - 1) * tl.where(drawing, 1.0, total) < bias
                edge = tl.where(waiting & (taken | drawing), other, edge)
                tries += 1
                waiting = waiting & (tries < 2 * degree) & ((taken & drawing) == 0)
        else:
            used += tl.where(degree > 0, 2, 0)
        previous = node
        reached = tl.load(col + edge, mask=edge >= 0, other=0).to(tl.int64)
        node = tl.where(edge >= 0, reached, tl.where(sound, node, -1))
        tl.store(edges + walker * length + step, edge, mask=real)
        step += 1
        tl.store(nodes + walker * (length + 1) + step, node, mask=real)
