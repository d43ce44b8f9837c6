"""The argument layouts that the back ends share."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from ..tensors import repeat, upload

_SAMPLED_QUERIES = 64  # enough to tell a crowded cloud from a sparse one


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


class Compressed(NamedTuple):
    """A sparse matrix whose row i has the entries `ptr[i]:ptr[i + 1]`, in the columns `ids`.

    All three are contiguous, and the pointers cover every entry.
    """

    ptr: Tensor
    ids: Tensor
    values: Tensor | None  # None stands for ones


class Grouped(NamedTuple):
    """Edges by the node that they lead to: node i has the entries `ptr[i]:ptr[i + 1]`.

    A node's entries keep the order of the edge list. All three are contiguous.
    """

    ptr: Tensor  # int64
    sources: Tensor  # int32: where an entry's edge comes from
    edges: Tensor  # int32: its position in the edge list


class Picking(NamedTuple):
    """Pick `fanout[i]` of the edges `first[i]:last[i]`; a fanout of -1 takes each edge once."""

    first: Tensor
    last: Tensor
    fanout: Tensor
    replace: bool
    weights: Tensor | None  # per edge; an edge of weight 0 is never picked
    seed: int


class Tally(NamedTuple):
    """What the host has to know of a `Picking`."""

    total: float  # a float cannot wrap around
    max_drawn: int  # the most picks of one segment, leaving out those with a fanout of -1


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
