"""Functions that have left torch_geometric.utils and its neighbours."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch_geometric.utils import scatter


def scatter_(
    name: str, src: Tensor, index: Tensor, dim: int = 0, dim_size: int | None = None
) -> Tensor:
    if dim_size is None and (dim is None or dim >= src.dim()):  # 1.3.0 had the size in this place
        dim, dim_size = 0, dim
    return scatter(src, index, dim, dim_size, name)


def filter_adj(
    edge_index: Tensor, edge_attr: Tensor | None, perm: Tensor, num_nodes: int | None = None
) -> Any:
    from torch_geometric.nn.pool.connect import filter_edges

    return filter_edges.filter_adj(edge_index, edge_attr, perm, num_nodes=num_nodes)


def expand_left(src: Tensor, dim: int, dims: int) -> Tensor:
    return src[(None,) * (dim % dims)]


def ptr2ind(ptr: Tensor) -> Tensor:
    return torch.repeat_interleave(ptr.diff())


def voxel_grid(call: Any, pos: Tensor, batch: Tensor, **kwargs: Any) -> Tensor:
    return call(pos, batch=batch, **kwargs)
