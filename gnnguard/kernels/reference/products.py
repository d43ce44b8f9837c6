"""Products of a sparse matrix with dense ones. None holds all of its terms at once."""

from __future__ import annotations

import torch
from torch import Tensor

from .. import segments as on_cuda
from ..layout import Compressed
from . import segments

_BLOCK_ELEMENTS = 2**24  # of a temporary: enough to fill a GPU, and 64 MiB in float32


def _owners(matrix: Compressed) -> Tensor:
    entries = torch.arange(len(matrix.ids), device=matrix.ids.device)
    return torch.searchsorted(matrix.ptr[1:], entries, right=True)


def _terms(matrix: Compressed, dense: Tensor) -> Tensor:
    terms = dense.index_select(0, matrix.ids)
    return terms if matrix.values is None else terms.mul_(matrix.values[:, None])


def _block_width(matrix: Compressed) -> int:
    return max(_BLOCK_ELEMENTS // max(len(matrix.ids), 1), 1)


def sums(matrix: Compressed, dense: Tensor) -> Tensor:
    if dense.is_cuda and dense.is_floating_point():
        # One launch, in a fixed order. cuSPARSE refuses more entries than the matrix has places.
        return torch.nn.functional.embedding_bag(
            matrix.ids, dense, matrix.ptr[:-1], mode="sum", per_sample_weights=matrix.values
        )
    owners = _owners(matrix)
    out = dense.new_zeros(len(matrix.ptr) - 1, dense.size(1))
    width = _block_width(matrix)
    for block, target in zip(dense.split(width, 1), out.split(width, 1)):
        target.index_add_(0, owners, _terms(matrix, block))
    return out


def extremes(matrix: Compressed, dense: Tensor, largest: bool) -> tuple[Tensor, Tensor]:
    reduce = (on_cuda if dense.is_cuda and dense.is_floating_point() else segments).extremes
    blocks = dense.split(_block_width(matrix), 1)
    best, holders = zip(*(reduce(_terms(matrix, block), matrix.ptr, largest) for block in blocks))
    return torch.cat(best, 1), torch.cat(holders, 1)


def spread(matrix: Compressed, holders: Tensor, grad_output: Tensor, count: int) -> Tensor:
    """Where there is no holder, the gradient goes to a spare row."""
    holders = holders.long()
    if matrix.values is not None:
        grad_output = grad_output * torch.nn.functional.pad(matrix.values, (0, 1))[holders]
    targets = torch.nn.functional.pad(matrix.ids, (0, 1), value=count)[holders]
    out = grad_output.new_zeros(count + 1, grad_output.size(1))
    return out.scatter_add_(0, targets, grad_output)[:count]


def dots(matrix: Compressed, rows: Tensor, columns: Tensor) -> Tensor:
    step = max(_BLOCK_ELEMENTS // rows.size(1), 1)
    blocks = zip(_owners(matrix).split(step), matrix.ids.split(step))
    return torch.cat(
        [
            (rows.index_select(0, i) * columns.index_select(0, j)).sum(1, dtype=rows.dtype)
            for i, j in blocks
        ]
    )
