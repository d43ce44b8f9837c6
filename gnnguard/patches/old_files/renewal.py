"""Give a pickled layer what today's constructor would have given it.

A twin is built from the arguments that the old attributes reveal. The old layer keeps all that it
has, and takes from the twin what it lacks and the parameters whose keys have changed.
"""

from __future__ import annotations

import copy
import inspect
import warnings
from typing import Any, Callable, Mapping

import torch
from torch.nn import Module

from ...core.patch import Patch
from . import keys
from .loading import contents, shape_of
from .unpickling import REGISTRIES

Recipes = Mapping[str, Callable[[Any], "dict[str, Any]"]]


def as_module(state: Mapping[str, Any]) -> Any:
    """The old layer's attributes, without today's methods."""
    old = Module.__new__(Module)
    Module.__setstate__(old, {**state, **{name: copy.copy(state[name]) for name in REGISTRIES}})
    return old


def upstream_classes(layer: Any, package: str) -> list[type]:
    return [cls for cls in type(layer).__mro__ if cls.__module__.startswith(f"{package}.")]


def runs_forward_of(base: Any, layer: Any) -> bool:
    """A subclass with a `forward` all its own was written for the parameters that it has."""
    subclasses = type(layer).__mro__[: type(layer).__mro__.index(base)]
    own = [inspect.unwrap(vars(cls)["forward"]) for cls in subclasses if "forward" in vars(cls)]
    return all("forward" in getattr(getattr(f, "__code__", 0), "co_names", ()) for f in own)


def add_missing(old: Any, classes: list[type], recipes: Recipes) -> None:
    for cls in classes:
        for name, value in recipes[cls.__name__](old).items() if cls.__name__ in recipes else ():
            if not hasattr(old, name):
                setattr(old, name, value)


def remove(old: Any, *names: str) -> None:
    for name in names:
        for place in (vars(old), *(getattr(old, registry) for registry in REGISTRIES)):
            place.pop(name, None)


def report(patch: Patch, layer: Any, library: str, caution: str = "") -> None:
    name = type(layer).__name__
    patch.site(name).old_spelling(f"{name} pickled by an old {library}", keys.SAVE_AGAIN, caution)


def rebuild(patch: Patch, layer: Any, old: Any, classes: list[type], recipes: Recipes) -> Any:
    """Complete `old` from a twin, and return that. If none can be built, warn and return None."""
    site, base = patch.site(type(layer).__name__), classes[0]
    recipe = next((recipes[cls.__name__] for cls in classes if cls.__name__ in recipes), None)
    try:
        twin = _twin(base, old, recipe(old) if recipe else {})
    except (AssertionError, AttributeError, ImportError, TypeError, ValueError) as error:
        twin, problem = None, f"its arguments cannot be recovered ({error})"
    else:
        if runs_forward_of(base, layer):
            _convert_parameters(patch, old, twin, classes)
        unfilled = _take_missing(old, twin)
        problem = f"it has no weights for {', '.join(unfilled)}" if unfilled else ""
    if problem and runs_forward_of(base, layer):
        caution = f"{problem}, so it may fail or give another output"
        site.old_spelling(f"{site.name} pickled whole", "a new layer and load_state_dict", caution)
    return twin


def _twin(base: Any, old: Any, given: dict[str, Any]) -> Any:
    tensors = {key: value for key, value in contents(old) if not key.endswith(".")}
    arguments = {}
    for name in list(inspect.signature(base.__init__).parameters)[1:]:
        value = getattr(old, name, getattr(old, f"_{name}", inspect))
        if name in given:
            arguments[name] = given[name]
        elif name == "bias":
            arguments[name] = any("bias" in key for key in tensors)
        elif value is not inspect and not isinstance(value, torch.Tensor):
            # Constructors reset the modules that they are given.
            arguments[name] = copy.deepcopy(value) if isinstance(value, Module) else value
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about deprecations that the program cannot see
        twin = base(**arguments).train(old.training)
    floats = [tensor for tensor in tensors.values() if tensor.is_floating_point()]
    return twin.to(floats[0].device, floats[0].dtype) if floats else twin


def _convert_parameters(patch: Patch, old: Any, twin: Any, classes: list[type]) -> None:
    """Each part of `old` in which a key has changed gives way to the twin's, with its weights."""
    saved = converted = {key: value for key, value in contents(old) if not key.endswith(".")}
    for cls in classes:
        converted = keys.convert(patch, cls.__name__, twin, converted, set(), strict=True)
    changed = {key for key in {*saved, *converted} if saved.get(key) is not converted.get(key)}
    parts = {key.partition(".")[0] for key in changed}
    is_frozen = not any(tensor.requires_grad for tensor in old.parameters())
    weights = {key: value for key, value in converted.items() if key.partition(".")[0] in parts}
    twin.load_state_dict(weights, strict=False)
    remove(old, *parts)
    for part in parts:
        _copy_attribute(old, twin, part)
    if parts and is_frozen:
        old.requires_grad_(False)


def _take_missing(old: Any, twin: Any) -> list[str]:
    """Returns the parts that it leaves out, since their weights would be random."""
    weighted = {key.partition(".")[0] for key, value in contents(twin) if _is_weight(value)}
    names = [*vars(twin), *(name for registry in REGISTRIES for name in getattr(twin, registry))]
    missing = [name for name in names if not hasattr(old, name)]
    for name in missing:
        if name not in weighted and getattr(getattr(twin, name), "__self__", None) is not twin:
            _copy_attribute(old, twin, name)
    return [name for name in missing if name in weighted]


def _is_weight(value: Any) -> bool:
    return shape_of(value) is not None or torch.nn.parameter.is_lazy(value)


def _copy_attribute(old: Any, twin: Any, name: str) -> None:
    for registry in ("__dict__", *REGISTRIES):
        if name in getattr(twin, registry):
            getattr(old, registry)[name] = getattr(twin, registry)[name]
