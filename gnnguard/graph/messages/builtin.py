"""One operator on the rows of each edge and its ends, and reductions of that. For accelerators.

Nothing here waits for the device or is differentiated. Tables are floats of one dtype with at
least two dimensions, and their rows broadcast. What no kernel fuses goes through blocks of edges.
"""

from __future__ import annotations

import math
from typing import Callable, Iterator, NamedTuple

import torch
from torch import Tensor

from ... import kernels
from ...kernels import messages, segments
from . import maxima
from .edges import EDGE, SOURCE, TARGET, EdgeList, Edges

_BLOCK_ELEMENTS = 2**23  # of a temporary: enough to fill a GPU, and 32 MiB in float32
_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "copy": lambda rows: rows,
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "dot": lambda left, right: (left * right).sum(-1, keepdim=True),
}
OPERATORS = tuple(_OPERATORS)


class Operand(NamedTuple):
    table: Tensor
    side: int  # SOURCE, TARGET or EDGE


class Message(NamedTuple):
    operator: str
    operands: tuple[Operand, ...]
    shape: torch.Size  # of a row, before a dot product adds up its last dimension


def message_of(operator: str, *operands: Operand) -> Message:
    """With tables of equally many dimensions."""
    dims = max(table.dim() for table, _ in operands)
    aligned = tuple(
        Operand(table[(slice(None), *[None] * (dims - table.dim()))], side)
        if table.dim() < dims
        else Operand(table, side)
        for table, side in operands
    )
    sizes = zip(*(table.shape[1:] for table, _ in aligned))
    return Message(operator, aligned, torch.Size(min(each) and max(each) for each in sizes))


def prepare(device: torch.device) -> None:
    """A kernel's trial waits for the device, so all are held before the first step."""
    needed = messages.sums, messages.dots, messages.softmax, messages.softmax_gradient
    kernels.try_ahead(device, *needed, segments.sums, segments.extremes)


def widened(table: Tensor) -> Tensor:
    """Half precision would lose most terms of a sum."""
    return table if table.dtype is torch.float64 else table.float()


def _for_kernel(table: Tensor, shape: torch.Size) -> Tensor:
    wide = widened(table)
    return (wide if wide.shape[1:] == shape else wide.expand(-1, *shape)).contiguous()


def _blocks(edges: Edges, message: Message) -> Iterator[tuple[slice, Tensor]]:
    step = max(_BLOCK_ELEMENTS // message.shape.numel(), 1)
    for start in range(0, edges.length, step):
        block = slice(start, start + step)
        rows = (
            table[block]
            if side == EDGE
            else table.index_select(0, edges.between(side, TARGET).sources[block])
            for table, side in message.operands
        )
        yield block, _OPERATORS[message.operator](*map(widened, rows))


def fill_per_edge(edges: Edges, message: Message, out: Tensor) -> None:
    tables = {side: table for table, side in message.operands}
    if message.operator == "dot" and tables.keys() == {SOURCE, TARGET}:
        own, dense = (_for_kernel(tables[side], message.shape) for side in (TARGET, SOURCE))
        heads = message.shape[:-1].numel()
        out.copy_(messages.dots(edges.grouped(len(own)), own, dense, heads).view(out.shape))
        return
    for block, rows in _blocks(edges, message):
        out[block] = rows


def summed(edges: Edges, count: int, message: Message) -> Tensor:
    """For each of `count` targets, in at least float32. Of two operands, the second is EDGE's."""
    (first, side), (last, _) = message.operands[0], message.operands[-1]
    if message.operator == "copy":
        grouped = edges.between(side, TARGET).grouped(count)
        return messages.sums(grouped, None, widened(first).contiguous())
    if message.operator == "add":
        left, right = (summed(edges, count, message_of("copy", one)) for one in message.operands)
        return left + right
    if message.operator == "mul" and _is_per_part(last.shape[1:], message.shape):
        weights = widened(last).reshape(len(last), -1).contiguous()
        return messages.sums(edges.grouped(count), weights, _for_kernel(first, message.shape))
    totals = widened(first[:0]).new_zeros(count, *message.shape)
    for block, rows in _blocks(edges, message):
        totals.index_add_(0, edges.targets[block], rows)
    return totals


def _is_per_part(weights: torch.Size, row: torch.Size) -> bool:
    """Whether each weight scales one contiguous part of the row."""
    return any(weights == (*row[:dim], *[1] * (len(row) - dim)) for dim in range(len(row) + 1))


def loser(largest: bool) -> float:
    return -math.inf if largest else math.inf


def extremes(edges: Edges, count: int, message: Message, largest: bool) -> tuple[Tensor, Tensor]:
    """Each target's extreme, ignoring NaN, and the first edge that has it; or `loser` and -1."""
    first = message.operands[0].table
    best = widened(first[:0]).new_full((count, *message.shape), loser(largest))

    def targets_of(block: slice, rows: Tensor) -> Tensor:
        return edges.targets[block].view(-1, *[1] * len(message.shape)).expand_as(rows)

    for block, rows in _blocks(edges, message):
        comparable = rows.masked_fill(rows.isnan(), loser(largest))
        best.scatter_reduce_(0, targets_of(block, rows), comparable, "amax" if largest else "amin")
    winners = torch.full_like(best, edges.length, dtype=torch.int32)  # MPS has no int64 minimum
    numbers = torch.arange(edges.length, dtype=torch.int32, device=first.device)
    for block, rows in _blocks(edges, message):
        targets = targets_of(block, rows)
        own = numbers[block].view(-1, *[1] * len(message.shape))
        holders = torch.where(rows == best.gather(0, targets), own, edges.length)
        winners.scatter_reduce_(0, targets, holders, "amin")
    return best, winners.masked_fill_(winners == edges.length, -1)


def extremes_and_rows(
    edges: Edges, count: int, message: Message, largest: bool
) -> tuple[Tensor, list[Tensor]]:
    """As `extremes`, with the winning row of each operand's table, or -1."""
    table, side = message.operands[0]
    if message.operator == "copy" and table.is_cuda:
        best, rows = maxima.winners(edges.between(side, TARGET), count, widened(table), largest)
        return best.masked_fill(rows < 0, loser(largest)), [rows]
    best, winners = extremes(edges, count, message, largest)
    sources = edges.sources.index_select(0, winners.clamp(min=0).view(-1)).view(winners.shape)
    sources.masked_fill_(winners < 0, -1)
    return best, [winners if side == EDGE else sources for _, side in message.operands]


def _segments_as_edges(values: Tensor, ptr: Tensor) -> tuple[Edges, int, Message]:
    """Rows past the last pointer lead to a spare target."""
    rows = torch.arange(len(values), device=ptr.device)
    listed = EdgeList(torch.stack([rows, torch.searchsorted(ptr[1:], rows, right=True)]))
    return Edges(listed, SOURCE, TARGET), len(ptr), message_of("copy", Operand(values, EDGE))


def segment_sums(values: Tensor, ptr: Tensor) -> Tensor:
    """Of contiguous values [items, inner], by contiguous int64 pointers that start at 0."""
    if values.is_cuda:
        return segments.sums(values, ptr, False)
    return summed(*_segments_as_edges(values, ptr))[:-1]


def segment_extremes(values: Tensor, ptr: Tensor, largest: bool) -> tuple[Tensor, Tensor]:
    """Likewise, with results as those of `extremes`."""
    if values.is_cuda:
        best, rows = segments.extremes(values, ptr, largest)
        silent = rows == len(values)
        return best.masked_fill(silent, loser(largest)), rows.masked_fill(silent, -1)
    best, rows = extremes(*_segments_as_edges(values, ptr), largest)
    return best[:-1], rows[:-1]
