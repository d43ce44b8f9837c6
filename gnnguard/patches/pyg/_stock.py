"""Tell PyG's own code from what a program has put in its place, or hooked onto it."""

from __future__ import annotations

from typing import Any, Iterator

from torch.nn.modules import module

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_GLOBAL_HOOKS = tuple(f"_global{name}" for name in _HOOKS)


def is_stock(function: Any) -> bool:
    """By its globals, since `functools.wraps` copies the name of the module."""
    name = getattr(function, "__globals__", {}).get("__name__", "")
    return name.startswith("torch_geometric.") or name.endswith(("_propagate", "_edge_updater"))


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
