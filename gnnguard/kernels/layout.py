"""The argument layouts that the back ends share."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from .arrays import as_array, is_in_memory

_SAMPLED_QUERIES = 64


class Clouds(NamedTuple):
    """Queries `ptr[g]:ptr[g + 1]` search the points `first[g]:last[g]`.

    Distance is the float64 sum of squared differences, added in the order of the dimensions.
    Of two points at one distance, the one with the lower index is nearer. `ptr`, `first` and
    `last` are on the host, where sizes can be read without a sync.
    """

    queries: Tensor
    points: Tensor
    ptr: Tensor
    first: Tensor
    last: Tensor
    skip_self: bool = False  # query i never finds point i

    def per_query(self, per_graph: Tensor) -> Tensor:
        """On the device of the queries."""
        return upload(repeat(per_graph, self.ptr[1:] - self.ptr[:-1]), self.queries.device)

    def sampled(self) -> tuple[Clouds, int]:
        """A few evenly spaced queries to estimate from, and how many each stands for."""
        step = -(-len(self.queries) // _SAMPLED_QUERIES)
        ptr = torch.searchsorted(torch.arange(0, len(self.queries), step, device="cpu"), self.ptr)
        queries = self.queries[::step].contiguous()
        return self._replace(queries=queries, ptr=ptr, skip_self=False), step


class Picking(NamedTuple):
    """Pick `fanout[i]` of the edges `first[i]:last[i]`; a fanout of -1 takes each edge once."""

    first: Tensor
    last: Tensor
    fanout: Tensor
    replace: bool
    weights: Tensor | None  # per edge; an edge of weight 0 is never picked
    seed: int


class Layer(NamedTuple):
    """Layer sampling (LABOR) draws a random number per neighbour, which all segments share."""

    neighbours: Tensor  # per edge
    second_seed: int  # equal to `Picking.seed` if there is only one
    second_share: float  # 0 draws from `Picking.seed` alone, 1 from `second_seed` alone


class Walking(NamedTuple):
    """A graph in CSR form, and the weights of a step back, to a shared neighbour, and onward."""

    rowptr: Tensor
    col: Tensor
    ordered: bool  # each row's columns are known to be sorted
    biases: tuple[float, float, float]  # the greatest is 1
    seed: int


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy without a sync. CUDA has read pageable memory by the time that this returns."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def stable_order(keys: Tensor) -> Tensor:
    """A stable argsort of integers, which torch has only from 1.9."""
    try:
        return keys.sort(stable=True)[1]
    except TypeError:
        order = keys.new_empty(len(keys), dtype=torch.long, device="cpu")
        as_array(order)[:] = as_array(keys.cpu()).argsort(kind="stable")
        return order.to(keys.device)


def repeat(values: Tensor, counts: Tensor) -> Tensor:
    if not (is_in_memory(values) and is_in_memory(counts)):
        return values.repeat_interleave(counts)
    repeated = as_array(values).repeat(as_array(counts))  # several times faster than torch
    out = values.new_empty(len(repeated))
    as_array(out)[:] = repeated
    return out


def offsets_of(counts: Tensor) -> Tensor:
    offsets = counts.new_empty(len(counts) + 1)
    offsets[:1].zero_()  # assigning a number would be a blocking upload
    torch.cumsum(counts, 0, out=offsets[1:])
    return offsets


def expand(first: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """For all ranges `first[i]:first[i] + counts[i]` in a row: each item's i, and the item."""
    owner = repeat(torch.arange(len(counts), device=counts.device), counts)
    shift = first - offsets_of(counts)[:-1]
    return owner, torch.arange(len(owner), device=counts.device) + shift[owner]
