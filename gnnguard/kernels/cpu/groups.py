"""Reductions of values [outer, items, inner] into groups [outer, groups, inner]."""

from __future__ import annotations

from typing import Any

import torch
from numpy import ndarray
from torch import Tensor

from . import lanes
from .runtime import helper, in_parallel, kernel

_CACHE_LINE = 8  # int64 values; threads that shared narrower rows would contend for lines
_PREFETCH_AHEAD = 8  # rows, which take about as long as one miss of the cache
_PREFETCHED_COLUMNS = 128  # the processor follows a longer row by itself


def add_rows(values: Tensor, index: Tensor, out: Tensor) -> None:
    _over_groups(_add_rows, values, index, out)


def extremes(values: Tensor, index: Tensor, count: int, largest: bool) -> tuple[Tensor, Tensor]:
    outer, _, inner = values.shape
    best = values.new_empty(outer, count, inner)
    arg = index.new_empty(outer, count, inner)
    _over_groups(_extremes, values, index, largest, best, arg)
    return best, arg


def _over_groups(function: Any, values: Tensor, *arguments: object) -> None:
    """Each thread reads the whole index and owns a range of groups, so sums keep their order."""
    parts = torch.get_num_threads() if values.size(2) >= _CACHE_LINE else 1
    in_parallel(function, parts, values.numel(), parts, values, *arguments)


@kernel
def _add_rows(
    start: int, stop: int, parts: int, values: ndarray, index: ndarray, out: ndarray
) -> None:
    low = out.shape[1] * start // parts
    high = out.shape[1] * stop // parts
    for layer in range(values.shape[0]):
        for item in range(values.shape[1]):
            group = index[item]
            if low <= group < high:
                for column in range(values.shape[2]):
                    out[layer, group, column] += values[layer, item, column]


@kernel
def _extremes(
    start: int,
    stop: int,
    parts: int,
    values: ndarray,
    index: ndarray,
    largest: bool,
    best: ndarray,
    arg: ndarray,
) -> None:
    outer, items, inner = values.shape
    count = arg.shape[1]
    width = inner // index.shape[2]  # so many columns share one id
    low = count * start // parts
    high = count * stop // parts
    for layer in range(outer):
        ids = index[layer if len(index) > 1 else 0]
        for group in range(low, high):
            for column in range(inner):
                best[layer, group, column] = 0
                arg[layer, group, column] = items
        for item in range(items):
            soon = ids[min(item + _PREFETCH_AHEAD, items - 1), 0]
            if low <= soon < high and soon != ids[item, 0]:
                for column in range(0, min(width, _PREFETCHED_COLUMNS), _CACHE_LINE):
                    lanes.prefetch(best, (layer * count + soon) * inner + column)
                    lanes.prefetch(arg, (layer * count + soon) * inner + column)
            for part in range(index.shape[2]):
                group = ids[item, part]
                at = part * width
                if low <= group < high:
                    _compete(
                        values[layer, item, at:],
                        best[layer, group, at:],
                        arg[layer, group, at:],
                        width,
                        item,
                        items,
                        largest,
                    )


@helper
def _compete(
    news: ndarray,
    olds: ndarray,
    holders: ndarray,
    width: int,
    item: int,
    nobody: int,
    largest: bool,
) -> None:
    for column in range(width):
        new = news[column]
        old = olds[column]
        holder = holders[column]
        beats = (largest & (new > old)) | ((not largest) & (new < old))
        wins = beats | ((holder == nobody) & (new == new))
        olds[column] = new if wins else old
        holders[column] = item if wins else holder
