"""Sparse patterns, and their products with dense matrices. Each product is the other's gradient."""

from __future__ import annotations

import warnings
from typing import Any, Sequence

import torch
from torch import Tensor

from ..core import stored
from ..tensors import offsets_of, stable_order, widest_float

_BLOCK_ELEMENTS = 2**20  # of a temporary in SDDMM, which then stays in the cache

with warnings.catch_warnings():  # torch says once that CSR tensors are in beta
    warnings.simplefilter("ignore")
    torch.zeros(1, 1, device="cpu").to_sparse_csr()


@stored.public
class Pattern:
    """Where the values are. Matrices that differ only in their values share one."""

    def __init__(self, indices: Tensor, shape: Sequence[int], diagonal: bool = False) -> None:
        self.indices = indices
        self.shape = [int(size) for size in shape]
        self.diagonal = diagonal
        self.compressed: dict[int, tuple[Tensor, Tensor, Tensor | None]] = {}

    def compress(self, dim: int) -> tuple[Tensor, Tensor, Tensor | None]:
        """CSR for dim 0 and CSC for 1, and the values' order in it unless it was built that way."""
        if dim not in self.compressed:
            major = self.indices[dim]
            minor = self.indices[1 - dim]
            order = None
            if not self.diagonal:
                order = stable_order(major).to(major.dtype)
                minor = minor[order]
            ptr = offsets_of(major.bincount(minlength=self.shape[dim])).to(major.dtype)
            self.compressed[dim] = ptr, minor, order
        return self.compressed[dim]

    def keys(self) -> Tensor:
        return self.indices[0].long() * self.shape[1] + self.indices[1]


class SpMM(torch.autograd.Function):
    """matrix @ dense for dim 0, and matrix.T @ dense for dim 1."""

    @staticmethod
    def forward(ctx: Any, pattern: Pattern, dim: int, values: Tensor, dense: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.dim = dim
        ctx.save_for_backward(values, dense)
        ptr, minor, order = pattern.compress(dim)
        values = values if order is None else values[order]
        # torch's kernels cover these two types on every device.
        narrow = dense.is_floating_point() and dense.element_size() <= 4
        dtype = torch.float32 if narrow else widest_float(dense.device)
        parts = ptr.to(minor.dtype).contiguous(), minor.contiguous(), values.to(dtype).contiguous()
        matrix = torch.sparse_csr_tensor(*parts, (len(ptr) - 1, len(dense)), check_invariants=False)
        with torch.autocast(dense.device.type, enabled=False):
            return (matrix @ dense.to(dtype)).to(dense.dtype)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        values, dense = ctx.saved_tensors
        wanted = ctx.needs_input_grad
        sides = (dense, grad_output) if ctx.dim else (grad_output, dense)
        return (
            None,
            None,
            SDDMM.apply(ctx.pattern, *sides) if wanted[2] else None,
            SpMM.apply(ctx.pattern, 1 - ctx.dim, values, grad_output) if wanted[3] else None,
        )


class SDDMM(torch.autograd.Function):
    """For each position (i, j), the dot product of rows[i] and columns[j]."""

    @staticmethod
    def forward(ctx: Any, pattern: Pattern, rows: Tensor, columns: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(rows, columns)
        rows = rows.contiguous()
        columns = columns.contiguous()
        blocks = pattern.indices.split(max(_BLOCK_ELEMENTS // max(rows.size(1), 1), 1), 1)
        return torch.cat(
            [(rows.index_select(0, i) * columns.index_select(0, j)).sum(1) for i, j in blocks]
        )

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        rows, columns = ctx.saved_tensors
        wanted = ctx.needs_input_grad
        return (
            None,
            SpMM.apply(ctx.pattern, 0, grad_output, columns) if wanted[1] else None,
            SpMM.apply(ctx.pattern, 1, grad_output, rows) if wanted[2] else None,
        )
