"""The old arguments and inputs of dgl.nn's layers."""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch import Tensor


def start_rel_graph_conv(call: Any, self: Any, *args: Any, **kwargs: Any) -> None:
    """With `low_mem`, the ninth argument. Each release that had it took a basis by default."""
    kwargs.pop("low_mem", None)
    if len(args) < 4:
        kwargs.setdefault("regularizer", "basis")
    call(self, *args[:8], *args[9:], **kwargs)


def one_basis_per_relation(call: Any, num_bases: int, **rest: Any) -> None:
    call(num_bases=None, **rest)


def rel_graph_conv(call: Any, self: Any, g: Any, feat: Tensor, etypes: Any, **rest: Any) -> Tensor:
    """`feat` may be ids that stand for one-hot rows, and `etypes` the number of edges by type."""
    if isinstance(etypes, list):
        etypes = torch.repeat_interleave(torch.tensor(etypes, device=g.device))
    if feat.is_floating_point() or self.linear_r.regularizer == "bdd":
        return call(self, g, feat, etypes, **rest)
    weight = self.linear_r.get_weight()

    def message(edges: Any) -> dict[str, Tensor]:
        rows = weight[edges.data["etype"].long(), edges.src["one_hot_id"]]
        return {"m": rows * edges.data["norm"] if "norm" in edges.data else rows}

    # Upstream's forward runs on a twin, whose input is the loop's product already.
    twin = copy.copy(self)
    identity = torch.eye(weight.shape[2], dtype=weight.dtype, device=weight.device)
    vars(twin).update(message=message, loop_weight=identity)
    with g.local_scope():
        g.srcdata["one_hot_id"] = feat
        return call(twin, g, self.loop_weight[feat] if self.self_loop else feat, etypes, **rest)


def attention_instead(call: Any, edge_weight: bool, get_attention: bool, **rest: Any) -> Any:
    return call(get_attention=edge_weight, **rest)


def reset_linear(self: Any) -> None:
    self.linear.reset_parameters()


class FarthestPointSampler(torch.nn.Module):
    def __init__(self, npoints: int) -> None:
        super().__init__()
        self.npoints = npoints

    def forward(self, pos: Tensor) -> Tensor:
        from dgl.geometry import farthest_point_sampler

        return farthest_point_sampler(pos, self.npoints)
