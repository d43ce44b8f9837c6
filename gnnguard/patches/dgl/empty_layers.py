"""The layers of dgl.nn on graphs without edges, without nodes or without target nodes."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch, upstream_function
from ...guards.mode import eager
from ..empty_tensors import tolerating_empty_tensors
from ..expect import expect
from ._internals import edge_count

PATCH = Patch(__name__)
_SITE = PATCH.site("dgl.nn")


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for layer in {value for value in vars(dgl.nn).values() if isinstance(value, type)}:
        forward = upstream_function(vars(layer).get("forward"))
        if forward is not None:
            code = inspect.unwrap(forward).__code__
            if (
                code.co_varnames[1:2] in (("g",), ("graph",))
                and not code.co_flags & inspect.CO_VARARGS
            ):
                ledger.wrap(forward, _forward)


def _forward(call: Callable[..., Any], **arguments: Any) -> Any:
    graph = arguments["g" if "g" in arguments else "graph"]
    if (
        not eager()
        or not isinstance(graph, dgl.DGLGraph)
        or len(graph.etypes) != 1
        or edge_count(graph, 0) > 0
    ):
        return call(**arguments)
    with tolerating_empty_tensors(_SITE):
        return call(**arguments)


@PATCH.wraps("dgl.nn:GatedGraphConv.forward")
def _gated(call: Callable[..., Tensor], self: Any, graph: Any, feat: Tensor, etypes: Any) -> Tensor:
    if not eager() or graph.num_edges() > 0:
        return call(self, graph, feat, etypes)
    with graph.local_scope():  # it writes this field only for edge types that occur
        graph.edata["W_e*h"] = sum(
            linear(feat.new_zeros(0, linear.in_features)) for linear in self.linears
        )
        return call(self, graph, feat, etypes)


@PATCH.wraps("dgl.nn:LabelPropagation.forward")
def _labels(call: Callable[..., Tensor], labels: Tensor, **rest: Any) -> Tensor:
    """No labels name no classes."""
    if not eager() or labels.shape not in ((0,), (0, 1)):
        return call(labels=labels, **rest)
    _SITE.stepped_in()
    return torch.zeros(0, 0, device=labels.device)


@PATCH.wraps("dgl.nn:EGTLayer.forward", since="2.0")
def _dense(call: Callable[..., Any], nfeat: Tensor, **rest: Any) -> Any:
    if not eager() or nfeat.numel() > 0:
        return call(nfeat=nfeat, **rest)
    with tolerating_empty_tensors(_SITE):
        return call(nfeat=nfeat, **rest)


def reproduce() -> None:
    graph = dgl.heterograph({("a", "r", "b"): ([], [])}, {"a": 2, "b": 0})
    conv = dgl.nn.GATConv((4, 4), 3, 2, residual=True, allow_zero_in_degree=True)
    expect(conv(graph, (torch.ones(2, 4), torch.ones(0, 4))).shape == (0, 2, 3), "wrong shape")
