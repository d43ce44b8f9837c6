"""Layers that fail on any input: one calls a function that torch has removed, one cannot train."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import View, with_globals
from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect

PATCH = Patch(__name__)


def _eig(laplacian: Tensor) -> tuple[Tensor]:
    values = torch.view_as_real(torch.linalg.eigvals(laplacian))
    # The layer divides by the largest, so 0 will not do. 2 bounds a normalised Laplacian's.
    return (values if values.any() else values.new_full((1, 2), 2.0),)


@PATCH.wraps("dgl.nn:DenseChebConv.forward", rebinds=["th"])
def _filter(call: Callable[..., Tensor], self: Any, lambda_max: Any, **rest: Any) -> Tensor:
    if lambda_max is None:
        PATCH.site("DenseChebConv").stepped_in("torch.eig has been removed")
        call = with_globals(call, th=View(torch, eig=_eig))
    return call(self, lambda_max=lambda_max, **rest)


@PATCH.wraps("dgl.nn:LapPosEncoder.forward")
def _encode(call: Callable[..., Tensor], self: Any, **rest: Any) -> Tensor:
    """It writes to the result of a ReLU, which the backward pass needs."""
    if self.model_type != "DeepSet" or not torch.is_grad_enabled() or not eager():
        return call(self, **rest)
    return call(View(self, pe_encoder=lambda rows: self.pe_encoder(rows).clone()), **rest)


def reproduce() -> None:
    layer = dgl.nn.DenseChebConv(1, 1, 2)
    adjacency, x = 1 - torch.eye(2), torch.tensor([[1.0], [2.0]])
    are_equal = torch.allclose(layer(adjacency, x), layer(adjacency, x, 2.0), atol=1e-5)
    expect(are_equal, "the largest eigenvalue of an edge's Laplacian is not 2")
