"""The code and the warnings that `old_keys.csv` names."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...old_files.conversions import Target, expect_fit, zeros

LIBRARY = "DGL"
CAUTIONS = {
    "no activation": (
        "it had no activation, so gnnguard has taken away today's ReLU. Pass activation=None "
        "yourself, since a state dict does not record it"
    ),
    "source as target": (
        "unless it was given a pair of inputs, it used a relation's source features for its "
        "targets too, so the output differs between two node types"
    ),
}


def bases(target: Target, weight: Tensor) -> Tensor:
    expect_fit(target.layer.linear_r.regularizer == "basis")
    return weight


def coefficients(target: Target, w_comp: Tensor, weight: Tensor) -> Tensor:
    return w_comp


def combined_bases(target: Target, w_comp: Tensor, weight: Tensor) -> Tensor:
    """A basis was the default, and today's layer ignores `num_bases` without one."""
    expect_fit(target.layer.linear_r.regularizer is None and w_comp.size(1) == len(weight))
    return (w_comp @ weight.flatten(1)).view(-1, *weight.shape[1:])


def padded(target: Target, weight: Tensor) -> Tensor:
    """There were never more bases than relations."""
    spare = len(target.like) - len(weight)
    expect_fit(spare >= 0 and len(weight) == target.layer.linear_r.num_types)
    return torch.cat([weight, weight.new_zeros(spare, *weight.shape[1:])])


def identity(target: Target) -> Tensor:
    return torch.eye(*target.like.shape).to(zeros(target))


def identity_per_head(target: Target) -> Tensor:
    """The residual was added to each head as it is, if it had one head's width."""
    layer = target.layer
    expect_fit(layer._in_dst_feats == layer._out_feats)
    return torch.eye(layer._out_feats).repeat(layer._num_heads, 1).to(zeros(target))


def project_residual(layer: Any, saved: dict[str, Any]) -> bool:
    """A residual as wide as all heads together had a matrix, and today has none."""
    weight = saved["res_fc.weight"]
    has_none = layer.res_fc is not None and not list(layer.res_fc.parameters())
    if not has_none or weight.shape != (layer._in_dst_feats,) * 2:
        return False
    linear = torch.nn.Linear(1, 1, bias=False, device="meta")  # draws no random numbers
    linear.weight = torch.nn.Parameter(layer.attn_l.new_zeros(weight.shape))
    linear.in_features = linear.out_features = len(weight)
    layer.res_fc = linear
    return True


def drop_relu(layer: Any, saved: dict[str, Any]) -> bool:
    if layer.activation is not torch.nn.functional.relu:
        return False
    layer.activation = None
    return True
