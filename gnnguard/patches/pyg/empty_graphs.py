"""Norm layers, pooling, transforms and clusters on graphs without nodes or without edges."""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Callable

import torch
from torch import Tensor
from torch_geometric.transforms import TargetIndegree

from ...core.patch import Patch
from ...guards.failures import BAD_INPUT
from ...guards.mode import readable
from ..expect import expect
from ..zero_rows import zero_link

PATCH = Patch(__name__)
_NORMS = (
    "BatchNorm",
    "InstanceNorm",
    "LayerNorm",
    "GraphNorm",
    "GraphSizeNorm",
    "PairNorm",
    "MeanSubtractionNorm",
    "DiffGroupNorm",
)
_EDGE_TRANSFORMS = (
    "Distance",
    "Cartesian",
    "LocalCartesian",
    "Polar",
    "Spherical",
    "TargetIndegree",
)


@PATCH.wraps(*(f"torch_geometric.nn.norm:{name}.forward" for name in _NORMS))
def _norm(call: Callable[..., Tensor], self: Any, x: Any, **rest: Any) -> Tensor:
    if not readable(x):
        return call(self, x, **rest)
    tracks = self.training and getattr(self, "track_running_stats", False)
    if x.dim() > 0 and len(x) == 0:
        if not tracks:
            with contextlib.suppress(*BAD_INPUT):
                return call(self, x, **rest)
        PATCH.site(type(self).__name__).stepped_in()
        return x + zero_link(self.parameters())
    if tracks and readable(rest.get("batch")):
        # Graphs without nodes would enter the running statistics as zeros.
        graphs, rest["batch"] = rest["batch"].unique(return_inverse=True)
        if "batch_size" in rest:  # from PyG 2.4
            rest["batch_size"] = len(graphs)
    return call(self, x, **rest)


@PATCH.wraps("torch_geometric.nn:global_max_pool", "torch_geometric.nn:global_mean_pool")
def _pool(call: Callable[..., Tensor], x: Any, batch: Any, **rest: Any) -> Tensor:
    if batch is None and readable(x) and x.dim() > 0 and x.size(-min(x.dim(), 2)) == 0:
        PATCH.site("global pooling").stepped_in()
        return x.sum(-min(x.dim(), 2), keepdim=x.dim() <= 2)  # zeros, as for any empty graph
    return call(x, batch, **rest)


@PATCH.wraps(*(f"torch_geometric.transforms:{name}.forward|__call__" for name in _EDGE_TRANSFORMS))
def _edge_transform(call: Callable[..., Any], self: Any, data: Any) -> Any:
    """These divide by the longest edge, which may be missing or of length 0."""
    edges = data.edge_index
    pos = data.pos
    if not readable(edges) or not self.norm:
        return call(self, data)
    if edges.numel() == 0:
        self = copy.copy(self)
        self.norm = False
    elif _divides_by_zero(self, pos, edges):
        self = copy.copy(self)
        self.max = 1.0
    else:
        return call(self, data)
    PATCH.site(type(self).__name__).stepped_in()
    return call(self, data)


def _divides_by_zero(transform: Any, pos: Any, edges: Tensor) -> bool:
    by_length = not isinstance(transform, TargetIndegree) and getattr(transform, "max", 1) is None
    if not by_length or not readable(pos) or not torch.equal(pos[edges[0, 0]], pos[edges[1, 0]]):
        return False
    return torch.equal(pos[edges[0]], pos[edges[1]])


@PATCH.wraps("torch_geometric.transforms:NormalizeScale.forward|__call__")
def _scale(call: Callable[..., Any], self: Any, data: Any) -> Any:
    pos = getattr(data, "pos", None)
    if isinstance(pos, Tensor) and readable(pos) and pos.dim() == 2 and (pos == pos[:1]).all():
        PATCH.site("NormalizeScale").stepped_in()
        data.pos = torch.zeros_like(pos)  # no extent to scale by
        return data
    return call(self, data)


@PATCH.wraps("torch_geometric.transforms:NormalizeFeatures.forward|__call__")
def _features(call: Callable[..., Any], self: Any, data: Any) -> Any:
    stores = [store for store in data.stores if any(name in store for name in self.attrs)]
    sizes = [store[name].numel() for store in stores for name in self.attrs if name in store]
    return call(self, data) if any(sizes) else data


@PATCH.wraps("torch_geometric.utils.map:map_index", since="2.4")
def _no_ids(call: Callable[..., Any], src: Any, index: Any, max_index: Any, **rest: Any) -> Any:
    """`ClusterLoader` gets here with a part that METIS has left without edges, or without nodes."""
    if max_index is None and readable(src) and src.numel() == 0:
        max_index = index.max() if index.numel() else 0
    return call(src, index, max_index, **rest)


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.transforms import NormalizeScale

    pos = NormalizeScale()(Data(pos=torch.ones(1, 3))).pos
    expect(pos.tolist() == [[0, 0, 0]], f"a single point is scaled to {pos.tolist()}")
