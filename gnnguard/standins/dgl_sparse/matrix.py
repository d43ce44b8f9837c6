"""The object that dgl.sparse.SparseMatrix keeps its data in."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from ...core import stored
from ...core.site import Site
from ...graph.sampling.edges import Picking, pick_edges
from ...graph.sparse.pattern import Pattern
from ...guards.indices import check_ids, check_pointers
from ...guards.sampling import check_fanout, check_weights
from ...tensors import draw_seed, expand, ptr_to_index

SITE = Site("dgl.sparse")


@stored.public
class Matrix:
    def __init__(self, pattern: Pattern, values: Tensor) -> None:
        if values.shape[:1] != pattern.indices.shape[1:] or values.device != pattern.indices.device:
            SITE.refuse(
                f"val has shape {list(values.shape)} on {values.device}, and there are "
                f"{pattern.indices.size(1)} positions on {pattern.indices.device}",
                "Give one value per position, on the same device",
                kind="wrong shape",
                value=list(values.shape),
            )
        self.pattern = pattern
        self.values = values

    def val(self) -> Tensor:
        return self.values

    def shape(self) -> list[int]:
        return self.pattern.shape

    def nnz(self) -> int:
        return len(self.values)

    def device(self) -> torch.device:
        return self.values.device

    def indices(self) -> Tensor:
        return self.pattern.indices

    def coo(self) -> tuple[Tensor, Tensor]:
        return self.pattern.indices[0], self.pattern.indices[1]

    def csr(self) -> tuple[Tensor, Tensor, Tensor | None]:
        return self.pattern.compress(0)

    def csc(self) -> tuple[Tensor, Tensor, Tensor | None]:
        return self.pattern.compress(1)

    def is_diag(self) -> bool:
        return self.pattern.diagonal

    def has_duplicate(self) -> bool:
        return len(self.pattern.keys().unique()) < self.nnz()

    def transpose(self) -> Matrix:
        flipped = Pattern(self.indices().flip(0), self.shape()[::-1], self.is_diag())
        flipped.compressed = {1 - dim: form for dim, form in self.pattern.compressed.items()}
        return Matrix(flipped, self.values)

    def coalesce(self) -> Matrix:
        keys, groups = self.pattern.keys().unique(return_inverse=True)
        sums = self.values.new_zeros(len(keys), *self.values.shape[1:]).index_add(
            0, groups, self.values
        )
        width = max(self.shape()[1], 1)
        return Matrix(Pattern(torch.stack([keys // width, keys % width]), self.shape()), sums)

    def index_select(self, dim: int, ids: Tensor) -> Matrix:
        first, last = self._ranges(dim, ids)
        return self._selection(dim, len(ids), *expand(first, last - first))

    def range_select(self, dim: int, start: int, end: int) -> Matrix:
        return self.index_select(dim, torch.arange(start, end, device=self.device()))

    def sample(self, dim: int, fanout: int, ids: Tensor, replace: bool, bias: bool) -> Matrix:
        check_fanout(SITE, "fanout", fanout)
        first, last = self._ranges(dim, ids)
        order = self.pattern.compress(dim)[2]
        weights = None
        if bias:
            weights = (self.values if order is None else self.values[order]).reshape(self.nnz())
            check_weights(SITE, "val", weights, lambda: expand(first, last - first)[1])
        job = Picking(first, last, torch.full_like(first, fanout), replace, weights, draw_seed())
        offsets, places = pick_edges(SITE, job)
        owners = ptr_to_index(offsets)
        return self._selection(dim, len(ids), owners, places)

    def _ranges(self, dim: int, ids: Tensor) -> tuple[Tensor, Tensor]:
        check_ids(SITE, "index", ids, self.shape()[dim], ("rows", "columns")[dim])
        ptr = self.pattern.compress(dim)[0].long()
        return ptr[ids.long()], ptr[ids.long() + 1]

    def _selection(self, dim: int, count: int, owners: Tensor, places: Tensor) -> Matrix:
        """`count` rows or columns made of these places of the compressed form."""
        _, minor, order = self.pattern.compress(dim)
        values = self.values[places if order is None else order[places]]
        rows = Pattern(
            torch.stack([owners.to(minor.dtype), minor[places]]), [count, self.shape()[1 - dim]]
        )
        return Matrix(rows, values).transpose() if dim else Matrix(rows, values)


def from_coo(indices: Tensor, values: Tensor, shape: Sequence[int]) -> Matrix:
    if indices.dim() != 2 or len(indices) != 2 or len(shape) != 2:
        problem = f"indices has shape {list(indices.shape)} and shape is {tuple(shape)}"
        SITE.refuse(
            problem,
            "Pass indices of shape [2, nnz] and two sizes",
            kind="wrong shape",
            value=list(indices.shape),
        )
    for dim, name in enumerate(("rows", "columns")):
        check_ids(SITE, f"indices[{dim}]", indices[dim], int(shape[dim]), name)
    return Matrix(Pattern(indices, shape), values)


def from_csr(ptr: Tensor, minor: Tensor, values: Tensor, shape: Sequence[Any]) -> Matrix:
    if list(ptr.shape) != [shape[0] + 1]:
        SITE.refuse(
            f"indptr has shape {list(ptr.shape)}",
            f"It needs {shape[0] + 1} entries",
            kind="wrong shape",
            value=list(ptr.shape),
        )
    check_pointers(SITE, "indptr", ptr, len(minor), whole=True)
    major = ptr_to_index(ptr)
    matrix = from_coo(torch.stack([major.to(minor.dtype), minor]), values, shape)
    matrix.pattern.compressed[0] = ptr, minor, None
    return matrix


def from_diag(values: Tensor, shape: Sequence[int]) -> Matrix:
    indices = torch.arange(min(shape), device=values.device).repeat(2, 1)
    return Matrix(Pattern(indices, shape, diagonal=True), values)
