"""The whole convolution."""

from typing import Optional

import torch
from torch import Tensor

from ...core.site import Site
from ...graph import spline
from ...guards.indices import check_edge_range
from ...guards.mode import readable
from ..torch_scatter.scatter import scatter

__all__ = ["spline_conv"]


def spline_conv(
    x: Tensor,
    edge_index: Tensor,
    pseudo: Tensor,
    weight: Tensor,
    kernel_size: Tensor,
    is_open_spline: Tensor,
    degree: int = 1,
    norm: bool = True,
    root_weight: Optional[Tensor] = None,
    bias: Optional[Tensor] = None,
) -> Tensor:
    """Messages go from edge_index[1] to edge_index[0], and `norm` takes their mean."""
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if readable(edge_index):
            check_edge_range(Site("spline_conv"), edge_index, (len(x), len(x)))
    features = x if x.dim() > 1 else x[:, None]
    coordinates = pseudo if pseudo.dim() > 1 else pseudo[:, None]
    mix, points = spline.basis(coordinates, kernel_size, is_open_spline, degree)
    messages = spline.weighting(features[edge_index[1]], weight, mix, points)
    total = scatter(messages, edge_index[0], 0, None, x.size(0), "mean" if norm else "sum")
    if root_weight is not None:
        total = total + features @ root_weight
    return total if bias is None else total + bias
