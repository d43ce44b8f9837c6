"""Random walks, greedy matching and relabelling."""

from __future__ import annotations

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from ...tensors import as_array
from ..layout import Walking
from . import draws, lanes
from .runtime import helper, in_parallel, kernel, subroutine

# Rough nanoseconds per item, which decide the number of threads.
_NS = {"step": 50, "fill": 2}
_PREFETCH_AHEAD = 16  # keys, which take about as long as one miss of the cache
_SCANNED_EDGES = 4  # so few are compared sooner than bisected
_SLOTS_PER_KEY = 1.5  # at least, in the hash table, which keeps its probes short


def walk(job: Walking, nodes: Tensor, edges: Tensor) -> bool:
    sound = np.ones(1, bool)
    in_parallel(_walk, len(nodes), _NS["step"] * edges.numel(), *job, nodes, edges, sound)
    return bool(sound[0])


def match(row: Tensor, col: Tensor, count: int) -> Tensor:
    labels = torch.full((count,), -1, dtype=torch.long, device="cpu")
    _match(as_array(row), as_array(col), as_array(labels))
    return labels


def relabel(known: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    every = np.concatenate([as_array(known), as_array(keys)])
    bits = max(int(len(every) * _SLOTS_PER_KEY), 1).bit_length()
    table = np.zeros(1 << bits, np.int32 if len(every) < 2**31 else np.int64)
    numbers = torch.empty_like(keys)
    firsts = torch.empty_like(keys)
    added = _relabel(every, len(known), 64 - bits, table, as_array(numbers), as_array(firsts))
    return numbers, firsts[:added]


def fill_owners(offsets: Tensor, out: Tensor) -> None:
    in_parallel(_fill_owners, len(offsets) - 1, _NS["fill"] * len(out), offsets, out)


@kernel
def _fill_owners(start: int, stop: int, offsets: ndarray, out: ndarray) -> None:
    for owner in range(start, stop):
        for slot in range(offsets[owner], offsets[owner + 1]):
            out[slot] = owner


@helper
def _slot(key: int, shift: int) -> int:
    return np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(shift))  # type: ignore[return-value]


@kernel
def _relabel(
    every: ndarray, known: int, shift: int, table: ndarray, numbers: ndarray, firsts: ndarray
) -> int:
    """The table holds a key's number plus one. `every` is overwritten with the keys by number."""
    count = known
    for position in range(len(every)):
        if position + _PREFETCH_AHEAD < len(every):
            lanes.prefetch(table, _slot(every[position + _PREFETCH_AHEAD], shift))
        key = every[position]
        slot = _slot(key, shift)
        while table[slot] and every[table[slot] - 1] != key:
            slot = (slot + 1) & (len(table) - 1)
        if position < known:
            table[slot] = table[slot] or position + 1
            continue
        if not table[slot]:
            every[count] = key
            firsts[count - known] = position - known
            table[slot] = count = count + 1
        numbers[position - known] = table[slot] - 1
    return count - known


@kernel
def _match(row: ndarray, col: ndarray, labels: ndarray) -> None:
    for edge in range(len(row)):
        if labels[row[edge]] < 0 and labels[col[edge]] < 0:
            labels[row[edge]] = labels[col[edge]] = min(row[edge], col[edge])
    for node in range(len(labels)):
        labels[node] = node if labels[node] < 0 else labels[node]


@helper
def _is_sound(rowptr: ndarray, col: ndarray, node: int) -> bool:
    return 0 <= node < len(rowptr) - 1 and 0 <= rowptr[node] <= rowptr[node + 1] <= len(col)


@subroutine
def _bias(
    rowptr: ndarray,
    col: ndarray,
    ordered: bool,
    biases: tuple[float, ...],
    previous: int,
    node: int,
) -> float:
    if node == previous:
        return biases[0]
    if not _is_sound(rowptr, col, node):
        return 1.0  # the walk goes there, and stops
    low = np.int64(rowptr[node])
    high = np.int64(rowptr[node + 1])
    while ordered and high - low > _SCANNED_EDGES:
        middle = (low + high) >> 1
        low, high = (middle, high) if col[middle] <= previous else (low, middle)
    for edge in range(low, high):
        if col[edge] == previous:
            return biases[1]
    return biases[2]


@kernel
def _walk(
    start: int,
    stop: int,
    rowptr: ndarray,
    col: ndarray,
    ordered: bool,
    biases: tuple[float, ...],
    seed: int,
    nodes: ndarray,
    edges: ndarray,
    sound: ndarray,
) -> None:
    biased = biases[0] != biases[1] or biases[1] != biases[2]
    for walker in range(start, stop):
        stream = draws.mix(seed, walker)
        used = 0
        for step in range(edges.shape[1]):
            node = nodes[walker, step]
            if not _is_sound(rowptr, col, node):
                sound[0] = False
                return
            first = rowptr[node]
            degree = rowptr[node + 1] - rowptr[node]
            edge = -1
            previous = nodes[walker, max(step - 1, 0)]
            for _ in range(degree):
                edge = first + draws.below(stream, used, degree)
                used = used + 2
                if step == 0 or not biased:
                    break
                chance = draws.uniform(stream, used - 1)
                if chance < _bias(rowptr, col, ordered, biases, previous, col[edge]):
                    break
            else:  # rejection has now cost as much as weighing every edge
                total = 0.0
                for other in range(first, first + degree):
                    weight = _bias(rowptr, col, ordered, biases, previous, col[other])
                    total = total + weight
                    used = used + 1
                    edge = other if draws.uniform(stream, used - 1) * total < weight else edge
            edges[walker, step] = edge
            nodes[walker, step + 1] = node if edge < 0 else col[edge]
        if not 0 <= nodes[walker, edges.shape[1]] < len(rowptr) - 1:
            sound[0] = False
