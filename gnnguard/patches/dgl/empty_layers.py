"""The layers of dgl.nn on graphs without edges, without nodes or without target nodes."""

from __future__ import annotations

import inspect
import math
from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...guards.mode import eager
from .._expect import expect

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("dgl.nn")


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for layer in {value for value in vars(dgl.nn).values() if isinstance(value, type)}:
        forward = vars(layer).get("forward")
        if inspect.isfunction(forward) and layer.__module__.startswith("dgl."):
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
        or graph._graph.num_edges(0) > 0
    ):
        return call(**arguments)
    with _EmptyTensors():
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


class _EmptyTensors(torch.overrides.TorchFunctionMode):
    """Gives the obvious answer where torch declines one for a tensor without elements."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        if not kwargs and args and isinstance(args[0], Tensor) and args[0].numel() == 0:
            if name in ("view", "reshape"):
                return function(args[0], _resolved(args[0], args[1:]))
            if name in ("max", "min") and len(args) == 1:
                _ENTRY.stepped_in()
                return args[0].sum()
        return function(*args, **(kwargs or {}))


def _resolved(tensor: Tensor, shape: Any) -> Any:
    """In view(0, -1, 4), the -1 stands for what is left of the other dimensions."""
    shape = shape[0] if len(shape) == 1 and not isinstance(shape[0], int) else shape
    if isinstance(shape, torch.dtype) or -1 not in shape or 0 not in shape:
        return shape
    _ENTRY.stepped_in()
    rest = math.prod(n for n in tensor.shape if n) // math.prod(n for n in shape if n > 0)
    return [rest if n == -1 else n for n in shape]


def reproduce() -> None:
    graph = dgl.heterograph({("a", "r", "b"): ([], [])}, {"a": 2, "b": 0})
    conv = dgl.nn.GATConv((4, 4), 3, 2, residual=True, allow_zero_in_degree=True)
    expect(conv(graph, (torch.ones(2, 4), torch.ones(0, 4))).shape == (0, 2, 3), "wrong shape")
