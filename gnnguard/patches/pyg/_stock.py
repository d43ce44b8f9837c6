"""Tell PyG's own code from what a program has put in its place, or hooked onto it."""

from __future__ import annotations

from types import FunctionType
from typing import Any, Iterator

from torch.nn.modules import module

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_GLOBAL_HOOKS = tuple(f"_global{name}" for name in _HOOKS)
_found: dict[int, Any] = {}  # what is known to be stock, by id: every call of a layer asks


def home_of(function: Any) -> str:
    """The package of a function or property. By its globals: a wrapper may copy `__module__`."""
    found = function.fget if type(function) is property else function
    module = found.__globals__.get("__name__", "") if type(found) is FunctionType else ""
    is_generated = module.endswith(("_propagate", "_edge_updater"))
    return "torch_geometric" if is_generated else module.partition(".")[0]


def is_stock(function: Any) -> bool:
    if id(function) not in _found and home_of(function) == "torch_geometric":
        _found[id(function)] = function
    return id(function) in _found


def are_stock(*functions: Any) -> bool:
    return all(map(_found.__contains__, map(id, functions))) or all(map(is_stock, functions))


def subclasses(base: Any) -> Iterator[Any]:
    for cls in base.__subclasses__():
        yield cls
        yield from subclasses(cls)


def is_hooked(network: Any) -> bool:
    """Whether calling this module runs anything but its class's `forward`."""
    fields = vars(network)
    return (
        any(map(fields.get, _HOOKS))
        or any(map(vars(module).get, _GLOBAL_HOOKS))
        or "forward" in fields
        or fields.get("_compiled_call_impl") is not None
    )
