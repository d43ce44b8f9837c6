"""A private copy of an edge list, and the orders of it that the kernels have asked for."""

from __future__ import annotations

import weakref
from typing import Hashable, NamedTuple

import torch
from torch import Tensor

from ...guards import indices, values
from ...guards.mode import on_cpu
from ...kernels import messages
from ...kernels.layout import Grouped
from . import recent

SOURCE, TARGET, EDGE = range(3)  # what a table has a row for
MAX_COUNT = 2**31 - 2  # of edges and of nodes, which the kernels number in int32
_WORTH_FINDING = 2**13  # edges; fewer are sorted again sooner than they are looked up
_SAMPLED_EDGES = 8


class EdgeList:
    """Nobody else can write to `ids`, so what is derived from them stays true."""

    def __init__(self, ids: Tensor) -> None:
        self.ids = ids.to(torch.long, memory_format=torch.contiguous_format, copy=True)
        self._rows = list(self.ids.unbind())
        self._ranges: dict[int, tuple[float, float]] = {}
        self._grouped: dict[tuple[int, int], Grouped] = {}
        self._degrees: dict[tuple[int, int, torch.dtype], Tensor] = {}

    def row(self, row: int) -> Tensor:
        if row == EDGE and len(self._rows) == EDGE:
            self._rows.append(torch.arange(self.ids.size(1), device=self.ids.device))
        return self._rows[row]

    def is_below(self, row: int, count: int) -> bool:
        if row not in self._ranges:
            self._ranges[row] = values.extremes(self._rows[row])
        low, high = self._ranges[row]
        return low >= 0 and high < count

    def grouped(self, start: int, end: int, count: int) -> Grouped:
        if (end, count) not in self._grouped and end != EDGE:
            self._grouped[end, count] = messages.group(self.row(1 - end), self.row(end), count)
        if end == EDGE:
            ptr = torch.arange(count + 1, device=self.ids.device)
            return Grouped(ptr, self.row(start).int(), ptr[:-1].int())
        found = self._grouped[end, count]
        return found._replace(sources=found.edges) if start == EDGE else found

    def degrees(self, row: int, count: int, dtype: torch.dtype) -> Tensor:
        if (row, count, dtype) not in self._degrees:
            ids = self._rows[row]
            zeros = ids.new_zeros(count, dtype=dtype)
            self._degrees[row, count, dtype] = zeros.scatter_add_(0, ids, zeros.new_ones(len(ids)))
        return self._degrees[row, count, dtype]

    def tensors(self) -> list[Tensor]:
        """All that it holds so far."""
        grouped = (tensor for each in self._grouped.values() for tensor in each)
        return [*self._rows, *grouped, *self._degrees.values()]


class Edges(NamedTuple):
    """The edges of a list, as they lead from the ids in one of its rows to those in another."""

    listed: EdgeList
    start: int
    end: int

    @property
    def sources(self) -> Tensor:
        return self.listed.row(self.start)

    @property
    def targets(self) -> Tensor:
        return self.listed.row(self.end)

    @property
    def length(self) -> int:
        return self.listed.ids.shape[1]

    def between(self, start: int, end: int) -> Edges:
        """Each is SOURCE, TARGET or EDGE, which stands for each edge's own position."""
        rows = self.start, self.end, EDGE
        return Edges(self.listed, rows[start], rows[end])

    def reversed(self) -> Edges:
        return Edges(self.listed, self.end, self.start)

    def grouped(self, count: int) -> Grouped:
        return self.listed.grouped(self.start, self.end, count)

    def degrees(self, count: int, like: Tensor) -> Tensor:
        """How many lead to each node, shaped to broadcast over `like`. Not to be written to."""
        return self.listed.degrees(self.end, count, like.dtype).view(-1, *[1] * (like.dim() - 1))


_alive: weakref.WeakValueDictionary[Hashable, EdgeList] = weakref.WeakValueDictionary()


def listed(ids: Tensor) -> EdgeList:
    """For ids [2, edges]. On the CPU, an equal list that is still in use is shared.

    Elsewhere a comparison would cost a sync, and sorting again is cheap.
    """
    count = ids.shape[1]
    if count < _WORTH_FINDING or not on_cpu(ids):
        return EdgeList(ids)
    sample = ids[:, :: count // _SAMPLED_EDGES].tolist()
    # What is made under `inference_mode` cannot be used in training.
    key = count, *sample[0], *sample[1], torch.is_inference_mode_enabled()
    found = _alive.get(key)
    if found is None or not torch.equal(found.ids, ids.long()):
        found = _alive[key] = EdgeList(ids)
    recent.keep(ids, "edges", found)
    return found


def is_below(given: Tensor, copy: EdgeList, row: int, count: int) -> bool:
    """Whether a row's ids are in [0, count). Off the CPU, the guards may know that of `given`."""
    if count > MAX_COUNT:
        return False
    return copy.is_below(row, count) if on_cpu(given) else indices.in_range(given[row], (count,))
