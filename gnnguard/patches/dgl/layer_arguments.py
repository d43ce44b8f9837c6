"""Layers that quietly ignore an argument, or trust one that does not hold."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.mode import eager, readable, worth_a_look
from ..expect import expect_warning
from ._errors import dgl_site
from .lost_batches import check_batch

PATCH = Patch(__name__)


@PATCH.wraps("dgl.nn:TypedLinear.forward")
def _typed(call: Callable[..., Any], self: Any, x: Any, x_type: Any, sorted_by_type: bool) -> Any:
    """RelGraphConv and HGTConv pass `presorted` on to it."""
    if sorted_by_type and self.regularizer != "bdd" and readable(x_type) and worth_a_look(x_type):
        sorted_by_type = bool((x_type[1:] >= x_type[:-1]).all())
        if not sorted_by_type:
            dgl_site(PATCH, "TypedLinear").repair(
                "x_type",
                "is not sorted, so rows would get another type's weights",
                "Sort by type, or leave sorted_by_type and presorted off",
            )
    return call(self, x, x_type, sorted_by_type)


@PATCH.wraps("dgl.nn:HeteroGraphConv.forward")
def _relations(call: Callable[..., Any], self: Any, g: Any, **rest: Any) -> Any:
    for name in ("mod_args", "mod_kwargs"):
        for key, given in (rest[name] or {}).items():
            is_triple = isinstance(key, tuple) and key in g.canonical_etypes
            if is_triple and given and key[1] not in rest[name] and eager():
                dgl_site(PATCH, "HeteroGraphConv").warn(
                    f"{name}[{key!r}]", "is ignored", f"Name the relation as {key[1]!r}"
                )
    return call(self, g, **rest)


@PATCH.wraps("dgl.nn:GroupRevRes.forward")
def _reversible(call: Callable[..., Tensor], self: Any, g: Any, x: Any, *args: Any) -> Tensor:
    if self.training and torch.is_grad_enabled() and eager():
        for name, module in self.named_modules():
            if isinstance(module, torch.nn.Dropout) and module.training and module.p > 0:
                dgl_site(PATCH, "GroupRevRes").warn(
                    name,
                    "draws another mask in the backward pass, so the gradients are wrong",
                    "Draw the mask outside, and pass it as an argument",
                )
                break
    return call(self, g, x, *args)


@PATCH.wraps(
    *(f"dgl.nn:SetTransformer{part}.forward" for part in ("Encoder", "Decoder")),
    "dgl.nn:PNAConv.forward",
)
def _by_graph(call: Callable[..., Any], self: Any, graph: Any, **rest: Any) -> Any:
    """These read the graphs' sizes themselves. The other poolings go through a readout."""
    check_batch(type(self).__name__, "graph", graph)
    return call(self, graph, **rest)


def reproduce() -> None:
    layer = dgl.nn.TypedLinear(1, 1, 2)
    types = torch.tensor([1, 0])
    expect_warning("sorted", lambda: layer(torch.ones(2, 1), types, True), "the types are mixed up")
