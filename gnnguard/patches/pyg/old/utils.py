"""Functions that have left torch_geometric.utils."""

from __future__ import annotations

from torch import Tensor
from torch_geometric.utils import scatter


def scatter_(
    name: str, src: Tensor, index: Tensor, dim: int = 0, dim_size: int | None = None
) -> Tensor:
    return scatter(src, index, dim, dim_size, name)
