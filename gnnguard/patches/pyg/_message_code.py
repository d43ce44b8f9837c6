"""Decide, without running it, whether a layer's method can be given deferred tensors.

It can if it hands them to nothing but torch's ops. Anything else, such as an autograd function or
an `isinstance`, would see that they are no tensors.
"""

from __future__ import annotations

import builtins
import dis
import functools
import math
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterable, Iterator, NamedTuple

import torch
import torch_geometric
from torch import Tensor, nn

from ._stock import home_of, is_hooked, is_stock

_ABSENT = object()
_VALUES = {type(None), bool, int, float, str, Tensor, nn.Parameter, torch.dtype, torch.device}
_BUILTINS = (len, int, float, range, NotImplementedError, RuntimeError, ValueError)
# Parts of the names of instructions that reach further than the function's own variables.
_FAR_REACHING = ("IMPORT", "DEREF", "CLOSURE", "MAKE_FUNCTION", "YIELD", "WITH", "SPECIAL", "EXC")
_LIBRARIES = ("torch", "torch_geometric", "gnnguard")
_SCALING_NAMES = {"view", "unsqueeze"}
_CONSTRUCTORS = {"new", "new_tensor"}  # methods of tensors that do not defer to their arguments
# These pass their input only to torch's ops and to their submodules.
_NETWORKS = {
    *(nn.Sequential, nn.ModuleList, nn.Identity, nn.Linear, nn.Dropout),
    *(nn.BatchNorm1d, nn.LayerNorm, nn.ReLU, nn.LeakyReLU, nn.PReLU, nn.ELU, nn.GELU, nn.SiLU),
    *(nn.Tanh, nn.Sigmoid, nn.Softplus),
    *(torch_geometric.nn.Linear, torch_geometric.nn.MLP, torch_geometric.nn.BatchNorm),
}


class Names(NamedTuple):
    globals: tuple[str, ...]
    attributes: tuple[str, ...]  # of anything
    stored: tuple[str, ...]  # attributes of the layer


def only_scales(method: Any) -> bool:
    """Whether it is one of PyG's own that at most reshapes and multiplies its arguments."""
    return is_stock(method) and _SCALING_NAMES.issuperset(method.__code__.co_names)


@functools.lru_cache(maxsize=256)
def names_in(code: CodeType) -> Names | None:
    """None if it does more than to look up names, compute, and set attributes of the layer."""
    found: dict[str, list[str]] = {"LOAD_GLOBAL": [], "STORE_ATTR": []}
    attributes: list[str] = []
    operand: Any = None
    for step in dis.get_instructions(code):
        if step.opname == "STORE_GLOBAL" or any(part in step.opname for part in _FAR_REACHING):
            return None
        if step.opname == "STORE_ATTR" and (operand,) != code.co_varnames[:1]:
            return None
        if step.opcode in dis.hasname:
            found.get(step.opname, attributes).append(step.argval)
        loaded = step.argval if "LOAD_FAST" in step.opname else None
        operand = loaded[-1] if isinstance(loaded, tuple) else loaded  # some load two
    return Names(tuple(found["LOAD_GLOBAL"]), tuple(attributes), tuple(found["STORE_ATTR"]))


def takes_deferred(layer: Any, method: Any, arguments: Iterable[Any]) -> bool:
    names = names_in(method.__code__) if type(method) is FunctionType else None
    if names is None or _CONSTRUCTORS & {*names.attributes} or not all(map(_is_value, arguments)):
        return False
    scope = method.__globals__
    reached = [scope.get(name, vars(builtins).get(name, _ABSENT)) for name in names.globals]
    for name in names.attributes:
        if not (
            hasattr(Tensor, name) and _member(layer, name) is getattr(nn.Module, name, _ABSENT)
        ):
            reached.append(_member(layer, name))
    if not all(_is_value(_member(layer, name)) for name in names.stored):
        return False
    if home_of(type(layer).__getattr__) not in _LIBRARIES or layer._buffers.keys() & names.stored:
        return False
    return all(_is_harmless(value, names.attributes) for value in reached)


def _member(layer: Any, name: str) -> Any:
    """Without running a property."""
    fields = vars(layer)
    for members in (fields, fields["_parameters"], fields["_buffers"], fields["_modules"]):
        if name in members:
            return members[name]
    return getattr(type(layer), name, _ABSENT)


def _is_value(value: Any) -> bool:
    if type(value) in (tuple, torch.Size):
        return all(map(_is_value, value))
    return type(value) in _VALUES or value is _ABSENT


def _is_harmless(value: Any, attributes: tuple[str, ...]) -> bool:
    if _is_value(value):
        return True
    if isinstance(value, nn.Module):
        return all(map(_is_known_network, value.modules()))
    if isinstance(value, ModuleType):
        return all(_is_harmless(member, attributes) for member in _reached(value, attributes))
    return id(value) in _functions()


def _reached(module: ModuleType, attributes: tuple[str, ...]) -> Iterator[Any]:
    """What these names lead to from it, through any number of other modules."""
    modules = [module]
    for each in modules:
        for member in (vars(each)[name] for name in attributes if name in vars(each)):
            if not isinstance(member, ModuleType):
                yield member
            elif member not in modules:
                modules.append(member)


def _is_known_network(network: Any) -> bool:
    is_known = type(network) in _NETWORKS and home_of(type(network).forward) in _LIBRARIES
    activation = vars(network).get("act")  # PyG's MLP takes any callable
    return is_known and not is_hooked(network) and _is_harmless(activation, ())


@functools.lru_cache(maxsize=None)
def _functions() -> dict[int, Any]:
    """By id, since what is looked up may have no hash. torch's all defer to their arguments."""
    ops = (op for group in torch.overrides.get_overridable_functions().values() for op in group)
    own = (op for op in ops if str(getattr(op, "__module__", None) or "torch").startswith("torch"))
    known = *own, *vars(math).values(), *_BUILTINS, torch_geometric.utils.softmax
    return {id(function): function for function in known}
