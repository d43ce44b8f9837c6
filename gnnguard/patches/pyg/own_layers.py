"""Users' own layers, written before PyG inspected their types and generated their `propagate`."""

from __future__ import annotations

import inspect
import sys
import traceback
from pathlib import Path
from typing import Any, Callable

import torch
from torch import Tensor
from torch_geometric.nn import Aggregation, MessagePassing
from torch_geometric.nn.resolver import aggregation_resolver

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect
from ..old_spellings import has_started
from ._generated import wrap_generated
from .old_names import TABLE

PATCH = Patch(__name__)
_SITE = PATCH.site("MessagePassing")
_LAYER = "torch_geometric.nn:MessagePassing"
_INSPECTOR = "torch_geometric.inspector:Inspector"
_EMPTY = inspect.Parameter.empty
_GATHERING = {"collect", "_collect"}
_ledgers: list[Ledger] = []


@PATCH.installs
def _install(ledger: Ledger) -> None:
    _ledgers[:] = [ledger]


def _is_users(value: Any) -> bool:
    return value.__module__.partition(".")[0] != "torch_geometric"


@PATCH.wraps(f"{_LAYER}._set_jittable_templates", since="2.5")
def _generate(call: Callable[..., None], self: Any, **rest: Any) -> None:
    """It writes a `propagate` for the first call that it finds in the source, or for a comment."""
    cls = type(self)
    if not _is_users(cls):
        return call(self, **rest)
    inherited = cls.propagate
    is_own = _is_users(inherited) and not inherited.__module__.endswith("_propagate")
    if is_own and "propagate" not in vars(cls):
        caution = f"{cls.__name__} runs that of its base class, which PyG 2.5 and later would skip"
        TABLE.used(f"{_LAYER}.propagate", caution)
        cls.propagate = inherited  # it spares a user's method only in the class that defines it
    call(self, **rest)
    wrap_generated(cls, "propagate", _ledgers[0].wrap_loosely, _propagate_generated)


def _propagate_generated(call: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    try:
        return call(*args, **kwargs)
    except TypeError as error:
        if has_started(error) and not _is_single_size(kwargs.get("size")):
            raise
        _SITE.stepped_in()
    except (IndexError, ValueError) as error:
        if not _may_count_rows(args[0], kwargs, error):
            raise
        return _by_rows(args[0], error, lambda: call(*args, **kwargs))
    generic = vars(MessagePassing).get("_orig_propagate", MessagePassing.propagate)
    return generic(*args, **kwargs)


@PATCH.wraps(f"{_LAYER}.propagate")
def _propagate(
    _call: Callable[..., Any], self: Any, edge_index: Any, size: Any, **kwargs: Any
) -> Any:
    if _is_single_size(size):
        TABLE.used(f"{_LAYER}.propagate(size)")
        size = size, size
    try:
        return _call(self, edge_index, size, **kwargs)
    except (IndexError, ValueError) as error:
        if not _may_count_rows(self, kwargs, error):
            raise
        return _by_rows(self, error, lambda: _call(self, edge_index, size, **kwargs))


def _is_single_size(size: Any) -> bool:
    return type(size) is int


def _may_count_rows(layer: Any, kwargs: dict[str, Any], error: Exception) -> bool:
    """After gathering has failed, which runs none of the user's code."""
    steps = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    gathering = [frame for frame in steps if frame.f_code.co_name in _GATHERING]
    if [id(frame.f_locals.get("self")) for frame in gathering[:1]] != [id(layer)]:
        return False
    gathered = [kwargs.get(name[:-2]) for name in layer._user_args if name[-2:] in ("_i", "_j")]
    parts = [p for each in gathered for p in (each if isinstance(each, (tuple, list)) else [each])]
    return any(isinstance(p, Tensor) and p.dim() not in (0, 2) for p in parts) and _is_undecided(
        layer
    )


def _is_undecided(layer: Any) -> bool:
    """Up to PyG 1.5 nodes were the first dimension. For matrices that is today's default too."""
    is_batched = getattr(layer.inspector, "has_run_batched", False)
    if layer.node_dim != -2 or is_batched or not _is_users(type(layer)):
        return False
    aggr = getattr(layer, "aggr_module", None)  # one's own dates from 2.1, and may ignore `dim`
    return not (isinstance(aggr, Aggregation) and _is_users(type(aggr)))


def _by_rows(layer: Any, error: Exception | None, call: Callable[[], Any]) -> Any:
    layer.node_dim = 0
    try:
        result = call()
    except Exception:
        layer.node_dim = -2
        if error is None:
            raise
        raise error  # noqa: B904
    caution = f"{type(layer).__name__} fails with today's node_dim=-2, and gets 0 as up to PyG 1.5"
    TABLE.used(f"{_LAYER}(node_dim)", caution)
    return result


@PATCH.wraps(f"{_LAYER}.__init__")
def _construct(call: Callable[..., None], self: Any, **rest: Any) -> None:
    call(self, **rest)
    self.inspector.first_aggr = self.aggr  # there, since TorchScript would save the layer's own


@PATCH.wraps(f"{_LAYER}.aggregate")
def _aggregate(call: Callable[..., Any], self: Any, inputs: Any, index: Any, **rest: Any) -> Any:
    aggr = getattr(self, "aggr", None)
    if type(aggr) is str and aggr != getattr(self.inspector, "first_aggr", aggr) and eager():
        _follow_aggr(self, aggr)
    if type(inputs) is Tensor and inputs.dim() != 2 and eager() and _is_undecided(self):
        if _has_a_row_per_edge(inputs, index):
            return _by_rows(self, None, lambda: call(self, inputs, index, **rest))
        self.inspector.has_run_batched = True
    return call(self, inputs, index, **rest)


def _has_a_row_per_edge(inputs: Tensor, index: Any) -> bool:
    if type(index) is not Tensor or inputs.dim() == 0 or index.dim() != 1:
        return False
    return (inputs.dim() == 1 or inputs.size(-2) != len(index) != 1) and len(inputs) == len(index)


def _follow_aggr(layer: Any, aggr: str) -> None:
    first, layer.inspector.first_aggr = layer.inspector.first_aggr, aggr
    if not {first, aggr} <= {None, "add", "sum", "mean", "min", "max"}:
        return
    was, wanted = aggregation_resolver(first), aggregation_resolver(aggr)
    if type(layer.aggr_module) is type(was) is not type(wanted):  # or the program has set that too
        default = inspect.signature(MessagePassing.__init__).parameters["aggr"].default
        effect = f"the layer keeps the {first!r} that it was built with"
        if first in (default, None):
            layer.aggr_module, effect = wanted, "that takes effect, as up to PyG 2.0"
        TABLE.used(f"{_LAYER}.aggr", f"it was set to {aggr!r} after __init__, and {effect}")


@PATCH.wraps(f"{_INSPECTOR}.inspect_signature", since="2.5")
def _inspect(call: Callable[..., Any], self: Any, func: Any, exclude: Any) -> Any:
    """Annotations matter only to TorchScript, yet one that it cannot read stops the layer."""
    from torch_geometric.inspector import Parameter, Signature

    if exclude and callable(func) and func.__name__ == "aggregate" and _is_users(func):
        aggr = inspect.signature(func).parameters.get("aggr")
        if aggr is not None and (aggr.default is None or aggr.default is _EMPTY):
            exclude = [each for each in exclude if each != "aggr"]
    try:
        return call(self, func, exclude)
    except (AttributeError, KeyError, NameError, SyntaxError, TypeError):
        if not inspect.ismethod(func):
            raise
    _SITE.stepped_in()
    parameters = {
        name: Parameter(name, Tensor, "Tensor", each.default)
        for place, (name, each) in enumerate(inspect.signature(func).parameters.items())
        if not {place, name} & set(exclude or ())
    }
    return self._signature_dict.setdefault(func.__name__, Signature(parameters, Tensor, "Tensor"))


@PATCH.wraps(f"{_INSPECTOR}.get_flat_param_names", since="2.5")
def _names(call: Callable[..., Any], self: Any, funcs: Any, exclude: Any) -> Any:
    try:
        return call(self, funcs, exclude)
    except ValueError:  # two hooks give one name different types or defaults
        _SITE.stepped_in()
        return list(dict.fromkeys(n for each in funcs for n in self.get_param_names(each, exclude)))


@PATCH.wraps(f"{_INSPECTOR}.collect_param_data", since="2.5")
def _arguments(call: Callable[..., Any], self: Any, func: Any, kwargs: Any) -> Any:
    """It passes a marker for an argument that was not given, even if there is a default."""
    found = call(self, func, kwargs)
    for name, value in found.items():
        if value is _EMPTY:
            found[name] = self.get_param_dict(func)[name].default
    return found


@PATCH.wraps("torch_geometric.nn:Sequential._set_jittable_template", since="2.6")
def _generate_forward(call: Callable[..., None], self: Any, **rest: Any) -> None:
    """It imports the caller by its file's name, which runs a script a second time."""
    name = self._caller_module
    script = getattr(sys.modules["__main__"], "__file__", None)
    if script and name not in sys.modules and name == Path(script).stem:
        _SITE.stepped_in()
        self._caller_module = "__main__"
    call(self, **rest)


def reproduce() -> None:
    class Heads(MessagePassing):
        def message(self, x_j: Tensor) -> Tensor:
            return x_j.view(-1, 3, 1)

    out = Heads().propagate(torch.tensor([[0, 1], [1, 1]]), x=torch.ones(2, 3))
    expect(out.flatten().tolist() == [0, 0, 0, 2, 2, 2], f"wrong sums: {out}")
