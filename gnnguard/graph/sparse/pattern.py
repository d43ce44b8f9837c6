"""The positions of a sparse matrix's entries, in any order."""

from __future__ import annotations

from typing import Sequence

from torch import Tensor

from ...core import stored
from ...tensors import offsets_of, stable_order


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
