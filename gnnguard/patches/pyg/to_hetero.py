"""`to_hetero` traces a model, which freezes its training flag and fails at global pooling."""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
import typing
import warnings
from typing import Any, Callable

import torch
from torch.fx import GraphModule, Node, Proxy, graph_module
from torch.fx.node import map_aggregate
from torch.fx.proxy import TraceError
from torch_geometric import nn
from torch_geometric.nn import fx

from ...core.ledger import Ledger
from ...core.patch import Patch, upstream_function
from ..expect import expect
from ._readouts import count_graphs_across_types

PATCH = Patch(__name__)
_SITE = PATCH.site("to_hetero")
_ONCE_IN_FX = ("Callable", "List", "Type", "Union")  # where older PyG looks for them
_Use = typing.Tuple[dis.Instruction, dis.Instruction]  # the two after a read of `training`
_READOUTS = {
    "global_add_pool": nn.SumAggregation,
    "global_mean_pool": nn.MeanAggregation,
    "global_max_pool": nn.MaxAggregation,
}


class _Training(int):
    """Stands for `self.training` in the trace, where a bool could not be told from a constant."""

    was_tested = False

    def __repr__(self) -> str:
        return repr(int.__bool__(self))


def _noting_its_use(name: str) -> Callable[..., Any]:
    def method(self: _Training, *others: Any) -> Any:
        self.was_tested = True
        return getattr(int, name)(self, *others)

    return method


for _name in ("bool", "eq", "ne", "mul", "rmul", "rsub"):
    setattr(_Training, f"__{_name}__", _noting_its_use(f"__{_name}__"))


@PATCH.wraps("torch_geometric.nn:to_hetero", "torch_geometric.nn:to_hetero_with_bases")
def _convert(call: Callable[..., Any], module: Any, **rest: Any) -> Any:
    if not isinstance(module, torch.nn.Module):
        return call(module, **rest)
    ledger = Ledger()
    try:
        _prepare(ledger, module)
        model = call(module, **rest)
    finally:
        ledger.undo()
    _follow_the_mode(model)
    count_graphs_across_types(model)
    return model


def _prepare(ledger: Ledger, module: torch.nn.Module) -> None:
    for name in _ONCE_IN_FX:
        if not hasattr(torch.fx._symbolic_trace, name):
            ledger.set(torch.fx._symbolic_trace, name, getattr(typing, name))
    own = getattr(vars(module).get("forward"), "__func__", None)
    if own is not None and type(module).__module__ == "torch_geometric.nn.sequential":
        ledger.set(type(module), "forward", own)  # which has the last Sequential's
    wrappers: dict[Any, Callable[..., Any]] = {
        fx.symbolic_trace: _trace,
        fx.Transformer._is_level: _is_level,
    }
    for name, aggregation in _READOUTS.items():
        wrappers[getattr(nn, name)] = _as_module(ledger, module, name, aggregation)
    for found, wrapper in wrappers.items():
        function = upstream_function(found)
        if function is not None:
            ledger.wrap(function, wrapper)


def _is_level(call: Callable[..., bool], self: Any, node: Any, name: str) -> bool:
    """Upstream forgets to note a readout's sum over the types, and fails if that is returned."""
    return call(self, node, name) if node.name in self._state else name == "graph"


def _as_module(ledger: Ledger, root: Any, name: str, aggregation: type) -> Callable[..., Any]:
    numbers = itertools.count()

    def pool(call: Callable[..., Any], x: Any, batch: Any, size: Any) -> Any:
        try:
            return call(x, batch, size)
        except (TraceError, TypeError):
            if not isinstance(x, Proxy):
                raise
        _SITE.stepped_in()
        target = f"{name}_{next(numbers)}_aggr"
        ledger.set_item(root._modules, target, aggregation())
        count = {} if size is None else {"dim_size": size}
        return x.tracer.create_proxy("call_module", target, (x, batch), count)

    return pool


def _trace(call: Callable[..., Any], module: Any, **rest: Any) -> Any:
    uses = _traced_uses(module)
    if _asks_for_identity(uses):
        return call(module, **rest)
    mode = module.training
    flag, marks = _Training(mode), Ledger()
    try:
        for part in module.modules():
            is_traced = isinstance(part, torch.nn.Sequential)
            if is_traced and _asks_for_identity(_traced_uses(part)):
                continue
            if vars(part).get("training") is mode:  # one in the other mode is frozen on purpose
                marks.set(part, "training", flag)
        traced = call(module, **rest)
    except (TypeError, ValueError):  # torch's C functions and `train` take a true bool alone
        flag.was_tested = True
        marks.undo()
        traced = call(module, **rest)
    finally:
        marks.undo()
    traced.training = mode
    # In `0.5 * self.training` the float does the work, unseen by the flag.
    is_operand = any(first.opname.startswith("BINARY_") for first, _ in uses)
    if flag.was_tested or (is_operand and not any(map(_operates_on_the_mode, traced.graph.nodes))):
        _SITE.warn(
            "self.training",
            f"decides what forward does, and stays {mode} after train() and eval()",
            "Move that code into a submodule",
        )
    return traced


def _asks_for_identity(uses: list[_Use]) -> bool:
    return any(then.opname == "IS_OP" or then.argval in ("is", "is not") for _, then in uses)


def _traced_uses(module: torch.nn.Module) -> list[_Use]:
    """In `forward`, and in the methods that it names, directly or through others."""
    methods = [type(module).forward]
    for method in methods:
        for name in getattr(getattr(method, "__code__", None), "co_names", ()):
            found = None if hasattr(torch.nn.Module, name) else getattr(type(module), name, None)
            if inspect.isfunction(found) and found not in methods:
                methods.append(found)
    return [use for method in methods for use in _uses_of_the_mode(method)]


def _operates_on_the_mode(node: Node) -> bool:
    is_operator = getattr(node.target, "__module__", None) == "_operator"
    return is_operator and _Training in map(type, node.args)


def _uses_of_the_mode(forward: Any) -> list[_Use]:
    steps = list(dis.get_instructions(forward)) if hasattr(forward, "__code__") else []
    triples = zip(steps, steps[1:], steps[2:])
    return [(first, then) for read, first, then in triples if _reads_the_mode(read)]


def _reads_the_mode(step: dis.Instruction) -> bool:
    return step.opname == "LOAD_ATTR" and step.argval == "training"


@PATCH.installs
def _install(ledger: Ledger) -> None:
    """Unpickling traces a model's code again, which would freeze its reads of `training`."""
    retrace = graph_module._deserialize_graph_module

    @functools.wraps(retrace)
    def load(forward: Any, body: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if "training" not in body or not _uses_of_the_mode(forward):
            return retrace(forward, body, *args, **kwargs)
        marked = {**body, "training": _Training(body["training"])}
        try:
            model: Any = retrace(forward, marked, *args, **kwargs)
        except TypeError:  # as in `_trace`
            return retrace(forward, body, *args, **kwargs)
        model.training = body["training"]
        _follow_the_mode(model)
        return model

    ledger.set(graph_module, "_deserialize_graph_module", load)


def _follow_the_mode(model: GraphModule) -> None:
    def read(value: Any) -> Any:
        return (
            model.graph.create_node("get_attr", "training") if type(value) is _Training else value
        )

    nodes = list(model.graph.nodes)
    for node in nodes:
        with model.graph.inserting_before(node):
            node.args, node.kwargs = map_aggregate((node.args, node.kwargs), read)
    if len(model.graph.nodes) > len(nodes):
        _SITE.stepped_in()
        model.recompile()


def reproduce() -> None:
    class Dropping(torch.nn.Module):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.dropout(x, 1.0, self.training)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = nn.to_hetero(Dropping(), (["a"], [("a", "to", "a")])).eval()
    expect(model({"a": torch.ones(1)})["a"] == 1, "dropout stays on after eval()")
