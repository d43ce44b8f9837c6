"""Layers that are written for float32 near the origin."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import View, with_globals
from ...core.patch import Patch
from ...guards.mode import eager, readable, worth_a_look
from ..expect import expect

PATCH = Patch(__name__)
# A cloud this many times its own size from the origin has squared distances that are 0.1 % off.
_FAR = 100
_DIRECT_POINTS = 25  # up to here, torch.cdist takes differences


@PATCH.wraps("dgl.nn:APPNPConv.forward", rebinds=["th"])
def _propagate(call: Callable[..., Tensor], self: Any, graph: Any, feat: Any, **rest: Any) -> Any:
    """Its default edge weights have the default dtype, which DGL's kernel does not mix."""
    if feat.dtype != torch.get_default_dtype() and feat.is_floating_point() and eager():
        call = with_globals(call, th=View(torch, ones=feat.new_ones))
    return call(self, graph, feat, **rest)


@PATCH.wraps("dgl.nn:SpatialEncoder3d.forward")
def _encode(call: Callable[..., Tensor], self: Any, **rest: Any) -> Tensor:
    """It uses only distances, which torch.cdist takes from a matrix product."""
    coord: Any = rest.get("coord")
    if readable(coord) and worth_a_look(coord) and coord.size(-2) > _DIRECT_POINTS:
        centres = coord.detach().mean(-2, keepdim=True)
        sizes = (coord.detach() - centres).abs().amax((-2, -1), keepdim=True)
        is_far = centres.abs() > _FAR * sizes
        if is_far.any():
            PATCH.site("SpatialEncoder3d").stepped_in("the points are far from the origin")
            rest["coord"] = coord - centres * is_far
    return call(self, **rest)


def reproduce() -> None:
    features = torch.ones(2, 1, dtype=torch.float64)
    found = dgl.nn.APPNPConv(1, 0.5)(dgl.graph(([0, 1], [1, 0])), features)
    expect(torch.equal(found, features), f"constant features become {found.tolist()}")
