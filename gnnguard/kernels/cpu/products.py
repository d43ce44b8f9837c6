"""Products of a sparse matrix with dense ones. Their time goes into fetching the dense rows."""

from __future__ import annotations

import torch
from numpy import ndarray
from torch import Tensor

from ..layout import Compressed
from . import lanes
from .runtime import helper, in_parallel, kernel, on_huge_pages, reordering_kernel

_PREFETCH_AHEAD = 8  # entries, which take about as long as one miss of the cache
_PREFETCHED_COLUMNS = 256  # the processor follows a longer row by itself
_CACHE_LINE = 16  # float32 values; of wider ones, the processor fetches the next line too


def _fields(matrix: Compressed, like: Tensor) -> tuple[Tensor, Tensor, Tensor, int]:
    """Entry e has values[e * step], so that one kernel serves with values and without."""
    if matrix.values is None:
        return matrix.ptr, matrix.ids, like.new_ones(1), 0
    return matrix.ptr, matrix.ids, matrix.values, 1


def _nanoseconds(matrix: Compressed, dense: Tensor) -> float:
    return (len(matrix.ids) + len(matrix.ptr)) * (2 + dense.size(1) / 4)


def sums(matrix: Compressed, dense: Tensor) -> Tensor:
    out = on_huge_pages(dense.new_empty(len(matrix.ptr) - 1, dense.size(1)))
    in_parallel(_sums, len(out), _nanoseconds(matrix, dense), *_fields(matrix, dense), dense, out)
    return out


def extremes(matrix: Compressed, dense: Tensor, largest: bool) -> tuple[Tensor, Tensor]:
    best = on_huge_pages(dense.new_empty(len(matrix.ptr) - 1, dense.size(1)))
    narrow = torch.int32 if len(matrix.ids) < 2**31 else torch.int64
    holders = on_huge_pages(torch.empty_like(best, dtype=narrow))
    arguments = *_fields(matrix, dense), dense, largest, best, holders
    in_parallel(_extremes, len(best), _nanoseconds(matrix, dense), *arguments)
    return best, holders


def spread(matrix: Compressed, holders: Tensor, grad_output: Tensor, count: int) -> Tensor:
    """Each thread owns a range of columns, so the sums keep their order."""
    width = grad_output.size(1)
    out = on_huge_pages(grad_output.new_empty(count, width))
    parts = max(min(torch.get_num_threads(), width // _CACHE_LINE), 1)
    arguments = parts, *_fields(matrix, out), holders, grad_output, out
    in_parallel(_spread, parts, holders.numel() + out.numel(), *arguments)
    return out


def dots(matrix: Compressed, rows: Tensor, columns: Tensor) -> Tensor:
    out = rows.new_zeros(len(matrix.ids))
    arguments = matrix.ptr, matrix.ids, rows, columns, out
    in_parallel(_dots, len(matrix.ptr) - 1, _nanoseconds(matrix, rows), *arguments)
    return out


@helper
def _prefetch(dense: ndarray, row: int, low: int, high: int) -> None:
    for column in range(low, min(high, low + _PREFETCHED_COLUMNS), _CACHE_LINE):
        lanes.prefetch(dense, row * dense.shape[1] + column)


@helper
def _row_of(dense: ndarray, ids: ndarray, entry: int) -> ndarray:
    """It also sends for a later entry's row."""
    _prefetch(dense, ids[min(entry + _PREFETCH_AHEAD, len(ids) - 1)], 0, dense.shape[1])
    return dense[ids[entry]]


@kernel
def _sums(
    start: int,
    stop: int,
    ptr: ndarray,
    ids: ndarray,
    values: ndarray,
    step: int,
    dense: ndarray,
    out: ndarray,
) -> None:
    for row in range(start, stop):
        totals = out[row]
        for column in range(len(totals)):
            totals[column] = 0
        for entry in range(ptr[row], ptr[row + 1]):
            source = _row_of(dense, ids, entry)
            weight = values[entry * step]
            for column in range(len(totals)):
                totals[column] += weight * source[column]


@kernel
def _extremes(
    start: int,
    stop: int,
    ptr: ndarray,
    ids: ndarray,
    values: ndarray,
    step: int,
    dense: ndarray,
    largest: bool,
    best: ndarray,
    arg: ndarray,
) -> None:
    nobody = arg.dtype.type(len(ids))
    for row in range(start, stop):
        olds = best[row]
        holders = arg[row]
        for column in range(len(olds)):
            olds[column] = 0
            holders[column] = nobody
        for entry in range(ptr[row], ptr[row + 1]):
            source = _row_of(dense, ids, entry)
            weight = values[entry * step]
            rival = arg.dtype.type(entry)
            for column in range(len(olds)):
                new = best.dtype.type(weight * source[column])
                old = olds[column]
                holder = holders[column]
                beats = (largest & (new > old)) | ((not largest) & (new < old))
                wins = beats | ((holder == nobody) & (new == new))
                olds[column] = new if wins else old
                holders[column] = rival if wins else holder


@kernel
def _spread(
    start: int,
    stop: int,
    parts: int,
    ptr: ndarray,
    ids: ndarray,
    values: ndarray,
    step: int,
    arg: ndarray,
    grad_output: ndarray,
    out: ndarray,
) -> None:
    low = out.shape[1] * start // parts
    high = out.shape[1] * stop // parts
    for row in range(len(out)):
        totals = out[row, low:high]
        for column in range(len(totals)):
            totals[column] = 0
    for row in range(len(arg)):
        if row + 1 < len(arg):
            for entry in range(ptr[row + 1], min(ptr[row + 2], ptr[row + 1] + high - low)):
                _prefetch(out, ids[entry], low, high)
        for column in range(low, high):
            entry = arg[row, column]
            if entry < len(ids):
                out[ids[entry], column] += values[entry * step] * grad_output[row, column]


@reordering_kernel
def _dots(
    start: int, stop: int, ptr: ndarray, ids: ndarray, rows: ndarray, columns: ndarray, out: ndarray
) -> None:
    for row in range(start, stop):
        left = rows[row]
        for entry in range(ptr[row], ptr[row + 1]):
            right = _row_of(columns, ids, entry)
            total = out[entry]
            for column in range(len(left)):
                total += left[column] * right[column]
            out[entry] = total
