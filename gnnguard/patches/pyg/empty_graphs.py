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


def _mend_offsets(transform: Any, data: Any) -> bool:
    """Each node's offsets are divided by the longest, which is 0 if it has just a self-loop."""
    if not (transform.norm and data.edge_attr.isnan().any()):
        return False
    sources, targets = data.pos.reshape(len(data.pos), -1)[data.edge_index]
    offsets = data.edge_attr[:, -sources.size(1) :]
    offsets[offsets.isnan() & (sources == targets)] = sum(getattr(transform, "interval", [1])) / 2
    return True


def _mend_angles(transform: Any, data: Any) -> bool:
    """An edge of length 0 has no direction. It gets 0 for one angle, and NaN for the other."""
    if not data.edge_attr[:, -1].isnan().any():
        return False
    data.edge_attr[data.edge_attr[:, -3] == 0, -1] = 0
    return True


# Each with what mends its result in place, and says whether it had to.
_EDGE_TRANSFORMS: dict[str, Callable[[Any, Any], bool] | None] = {
    **dict.fromkeys(("Distance", "Cartesian", "Polar", "TargetIndegree")),
    "LocalCartesian": _mend_offsets,
    "Spherical": _mend_angles,
}


def _edge_transform(name: str, mend: Callable[[Any, Any], bool] | None) -> Callable[..., Any]:
    def transform(call: Callable[..., Any], self: Any, data: Any) -> Any:
        if not readable(data.edge_index):
            return call(self, data)
        able = _with_a_divisor(self, data.pos, data.edge_index)
        data = call(able, data)
        if (mend and mend(self, data)) or able is not self:
            PATCH.site(name).stepped_in()
        return data

    return transform


for _name, _mend in _EDGE_TRANSFORMS.items():
    PATCH.wraps(f"torch_geometric.transforms:{_name}.forward|__call__")(
        _edge_transform(_name, _mend)
    )


def _with_a_divisor(transform: Any, pos: Any, edges: Tensor) -> Any:
    """It divides by the longest edge. Where that is missing or of length 0, a copy does not."""
    if transform.norm and edges.numel() == 0:
        transform = copy.copy(transform)
        transform.norm = False
    elif transform.norm and _divides_by_zero(transform, pos, edges):
        transform = copy.copy(transform)
        transform.max = 1.0
    return transform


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
