"""Reductions of values [outer, items, inner] into groups [outer, groups, inner]."""

from __future__ import annotations

from typing import Any

import torch
from numpy import ndarray
from torch import Tensor

from .runtime import in_parallel, kernel


def add_rows(values: Tensor, index: Tensor, out: Tensor) -> None:
    """out[:, index[i]] += values[:, i], in the order of i."""
    _over_groups(_add_rows, values, index, out)


def arg_extreme(values: Tensor, index: Tensor, count: int, largest: bool) -> Tensor:
    """Each group's first item with the extreme value, ignoring NaN; `items` if it has none.

    `index` is [1 or outer, items, 1 or inner].
    """
    outer, _, inner = values.shape
    best, arg = values.new_empty(outer, count, inner), index.new_empty(outer, count, inner)
    _over_groups(_arg_extreme, values, index, largest, best, arg)
    return arg


def _over_groups(function: Any, values: Tensor, *arguments: object) -> None:
    """Each thread reads the whole index and owns a range of groups, so sums keep their order."""
    parts = torch.get_num_threads() if values.size(2) >= 8 else 1
    in_parallel(function, parts, values.numel(), parts, values, *arguments)


@kernel
def _add_rows(
    start: int, stop: int, parts: int, values: ndarray, index: ndarray, out: ndarray
) -> None:
    low, high = out.shape[1] * start // parts, out.shape[1] * stop // parts
    for layer in range(values.shape[0]):
        for item in range(values.shape[1]):
            group = index[item]
            if low <= group < high:
                for column in range(values.shape[2]):
                    out[layer, group, column] += values[layer, item, column]


@kernel
def _arg_extreme(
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
    low, high = arg.shape[1] * start // parts, arg.shape[1] * stop // parts
    width = inner // index.shape[2]  # the columns that share one id
    for layer in range(outer):
        for group in range(low, high):
            for column in range(inner):
                arg[layer, group, column] = items
        for item in range(items):
            for part in range(index.shape[2]):
                group = index[layer if len(index) > 1 else 0, item, part]
                if not low <= group < high:
                    continue
                news = values[layer, item, part * width :]
                olds, holders = (
                    best[layer, group, part * width :],
                    arg[layer, group, part * width :],
                )
                for column in range(width):
                    new, old = news[column], olds[column]
                    beats = (largest & (new > old)) | ((not largest) & (new < old))
                    wins = (new == new) & ((holders[column] == items) | beats)
                    olds[column] = new if wins else old
                    holders[column] = item if wins else holders[column]
