"""PyG's message passing, which builds a tensor with a row of features for each edge."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor
from torch_geometric import nn
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import base

from ...core import router
from ...core.ledger import Ledger
from ...core.patch import Patch
from ...graph.messages.deferred import settled
from ...graph.messages.edges import MAX_COUNT
from ...graph.messages.propagation import Propagation
from ...guards.mode import compiling, eager, is_plain, on_cpu, readable, transformed
from ..expect import expect
from ._generated import wrap_generated
from ._interception import Interception, has_nodes_first, softmax_over_targets
from ._message_code import only_scales
from ._stock import are_stock, is_hooked, subclasses

PATCH = Patch(__name__)
_LAYER = "torch_geometric.nn:MessagePassing"
_REDUCTIONS = {nn.SumAggregation: "sum", nn.MeanAggregation: "mean", nn.MaxAggregation: "max"}
_HOOKS = tuple(
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate", "edge_update")
    for when in ("", "_pre")
)
# The fused path skips these, or gives them something else than the layer.
_SKIPPED = (
    *("aggregate", "collect", "edge_collect", "_collect"),
    *("_lift", "_index_select", "_index_select_safe"),
)
_METHODS = frozenset((*_SKIPPED, "message", "edge_update"))
# These gather only from tensors that they have made, and that the program never gets.
_ATTENTION = (nn.GATConv, nn.GATv2Conv, nn.TransformerConv)
_WORTH_FUSING = 2**18  # edges times columns; for fewer, our Python costs more than it saves
_ledgers: list[Ledger] = []


@PATCH.installs
def _install(ledger: Ledger) -> None:
    _ledgers[:] = [ledger]
    for cls in subclasses(MessagePassing):
        _wrap_generated(cls)


@PATCH.wraps(f"{_LAYER}._set_jittable_templates", since="2.5")
def _generate(call: Callable[..., None], self: Any, **rest: Any) -> None:
    call(self, **rest)
    _wrap_generated(type(self))


def _wrap_generated(cls: type) -> None:
    wrap_generated(cls, "propagate", _ledgers[0].wrap, _propagate)
    wrap_generated(cls, "edge_updater", _ledgers[0].wrap, _update_edges)


@PATCH.wraps(f"{_LAYER}.propagate")
def _propagate(_call: Callable[..., Any], self: Any, edge_index: Any, **kwargs: Any) -> Any:
    if compiling():
        return _call(self, edge_index, **kwargs)
    is_default = not router.prefers_own() and eager()  # a trace would record a look at the sizes
    obstacle = _left_by_default(self, edge_index, kwargs) if is_default else None
    obstacle = obstacle or _obstacle(self, edge_index, kwargs, self._user_args)
    return _routed(_call, self, edge_index, kwargs, obstacle, type(self).__name__)


@PATCH.wraps(f"{_LAYER}.edge_updater")
def _update_edges(_call: Callable[..., Any], self: Any, edge_index: Any, **kwargs: Any) -> Any:
    if compiling() or not router.prefers_own():
        return _call(self, edge_index, **kwargs)
    obstacle = _obstacle(self, edge_index, kwargs, self._edge_user_args)
    return _routed(_call, self, edge_index, kwargs, obstacle, f"{type(self).__name__}.edge_update")


def _routed(
    call: Callable[..., Any], layer: Any, ids: Any, kwargs: Any, obstacle: str | None, name: str
) -> Any:
    reduce = None if obstacle else _reduction(layer)
    exact = not router.prefers_own()
    if exact and not obstacle and reduce is None:
        obstacle = "its aggregation is hooked or replaced"
    if obstacle:
        router.note_fusion(PATCH.id, name, obstacle)
        return call(layer, ids, **kwargs)
    target_row = int(layer.flow == "source_to_target")
    run = Propagation(ids, target_row, exact, borrows=type(layer) not in _ATTENTION)
    out = call(Interception(layer, run, reduce), ids, **kwargs)
    router.note_fusion(PATCH.id, name, None if run.has_fused else "nothing in it can be fused")
    return out


def _left_by_default(layer: Any, ids: Any, kwargs: dict[str, Any]) -> str | None:
    """Why the default setting leaves this call to upstream. The cheapest questions come first."""
    names = [name for name in layer._user_args if name.endswith(("_i", "_j"))]
    table: Any = kwargs.get(names[0][:-2]) if len(names) == 1 else None
    table = table[0] if type(table) is tuple and table else table
    is_dense = type(ids) is Tensor and isinstance(table, Tensor) and not table.is_nested
    if is_dense and ids.numel() // 2 * table.shape[1:].numel() < _WORTH_FUSING:
        return "the graph is too small to gain"
    kind = type(vars(layer)["_modules"].get("aggr_module"))
    is_sum = _REDUCTIONS.get(kind) in ("sum", "mean")
    if not (is_sum and len(names) == 1 and only_scales(type(layer).message)):
        return 'only kernels="always" looks into such a layer'
    for name, value in kwargs.items():
        is_weight = value is not None and name not in ("size", names[0][:-2])
        if is_weight and (not is_plain(value) or (value.requires_grad and torch.is_grad_enabled())):
            return router.NOT_EXACT
    return router.NOT_TIMED if is_plain(ids) and not on_cpu(ids) else None


def _obstacle(layer: Any, ids: Any, kwargs: dict[str, Any], wanted: Any) -> str | None:
    """Why the fused path would be visible, or cannot take this input."""
    fields = vars(layer)
    cls = type(layer)
    if any(map(fields.get, _HOOKS)):
        return "it has hooks"
    if getattr(layer, "explain", False) or getattr(layer, "decomposed_layers", 1) != 1:
        return "it is being explained or decomposed"
    methods = [getattr(cls, name) for name in _SKIPPED if hasattr(cls, name)]
    is_replaced = not _METHODS.isdisjoint(fields) or not are_stock(*methods)
    if is_replaced or cls.aggregate is not MessagePassing.aggregate:  # as in PyG's own EGConv
        return "one of its methods is overridden"
    return transformed() or _odd_input(layer, ids, kwargs, wanted)


def _odd_input(layer: Any, ids: Any, kwargs: dict[str, Any], wanted: Any) -> str | None:
    if not (is_plain(ids) and ids.dtype in (torch.long, torch.int32) and readable(ids)):
        return "edge_index is no plain tensor of ids"
    if ids.dim() != 2 or ids.shape[0] != 2 or not 0 < ids.shape[1] <= MAX_COUNT:
        return "edge_index is empty or of another shape"
    for name in wanted:
        given: Any = kwargs.get(name[:-2]) if name[-2:] in ("_i", "_j") else None
        for table in given if type(given) in (tuple, list) else (given,):
            if table is not None and not (is_plain(table) and has_nodes_first(layer, table)):
                return f"{name[:-2]} is no plain tensor with a row for each node"
    return None


def _reduction(layer: Any) -> str | None:
    """None if the aggregation has to run: it is of another kind, or someone has changed it."""
    aggregation = vars(layer)["_modules"].get("aggr_module")
    kind: Any = type(aggregation)
    if kind not in _REDUCTIONS or is_hooked(aggregation) or "reduce" in vars(aggregation):
        return None
    if layer.aggr != getattr(layer.inspector, "first_aggr", layer.aggr):  # see `own_layers`
        return None
    is_unchanged = are_stock(kind.__call__, kind.forward, kind.reduce, base.scatter)
    return _REDUCTIONS[kind] if is_unchanged else None


@PATCH.wraps("torch_geometric.utils:softmax")
def _softmax(
    call: Callable[..., Tensor], src: Any, index: Any, ptr: Any, num_nodes: Any, dim: int
) -> Tensor:
    if compiling() or not router.prefers_own():
        return call(src, index, ptr, num_nodes, dim)
    src = settled(src)
    fused = softmax_over_targets(src, index, num_nodes) if ptr is None and dim == 0 else None
    return call(src, index, ptr, num_nodes, dim) if fused is None else fused


def reproduce() -> None:
    x = torch.ones(2, 64, requires_grad=True)
    steps = [nn.SAGEConv(64, 3)(x, torch.tensor([[0, 1], [1, 0]]).repeat(1, 4096)).grad_fn]
    for step in steps:
        expect("IndexSelect" not in step.name(), "a row is gathered for each edge")
        steps += [earlier for earlier, _ in step.next_functions if earlier is not None]
