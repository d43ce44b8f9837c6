"""Give a stand-in package the name of the real one. Nothing is written to disk."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import sys
import typing
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

import torch

from .. import ops
from ..core import matrix
from ..core.hooks import STAND_IN
from ..core.ledger import Ledger

# What the real submodules import, and programs then import from them.
_IMPORTED = {
    "torch": torch,
    "Tensor": torch.Tensor,
    **{name: getattr(typing, name) for name in ("List", "Optional", "Tuple", "Union")},
}


def install(ledger: Ledger, package: str) -> None:
    """For an extension: put its stand-in into `sys.modules`."""
    modules = mirrored(package, str(matrix.load().tested[package]))
    vars(modules[package])["cuda_version"] = -1
    for name, module in modules.items():
        ledger.set_item(sys.modules, name, module)
        source = _sources(package)[name]
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == source.__name__:
                _rehome(value, name)
                ledger.on_undo(functools.partial(_rehome, value, source.__name__))


def _rehome(cls: Any, module: str) -> None:
    """Pickles name a class by its module, and TorchScript looks there for its source."""
    line = vars(cls).get("__firstlineno__")
    cls.__module__ = module
    cls.__firstlineno__ = line  # which Python 3.13 has just dropped


def mirrored(package: str, version: str) -> dict[str, ModuleType]:
    """Fresh modules under the real names, each with the `__all__` of its counterpart here."""
    sources = _sources(package)
    modules = {name: ModuleType(name, f"gnnguard's stand-in for {name}.") for name in sources}
    root = vars(sources[package])
    classes = {name: root[name] for name in _all(sources[package]) if isinstance(root[name], type)}
    for name, module in modules.items():
        vars(module).update(classes)  # most of the real submodules import them
        spec = ModuleSpec(name, None, origin=STAND_IN, is_package=True)
        vars(module).update(_IMPORTED, __spec__=spec, __path__=[], __file__=sources[name].__file__)
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules[parent], child, module)
    # Afterwards, since a function such as `scatter` hides the submodule of its name.
    for name, module in modules.items():
        vars(module).update({each: _export(package, name, each) for each in _all(sources[name])})
    exported = [*_all(sources[package]), "__version__"]
    vars(modules[package]).update(__version__=version, __all__=exported)
    return modules


@functools.lru_cache(maxsize=None)
def _sources(package: str) -> dict[str, ModuleType]:
    """The package's public modules by their real names."""
    prefix = f"{__package__}."
    root = importlib.import_module(prefix + package)
    found = (info.name for info in pkgutil.walk_packages(root.__path__, f"{root.__name__}."))
    names = [name for name in found if "._" not in name]
    return {name[len(prefix) :]: importlib.import_module(name) for name in [root.__name__, *names]}


def _all(module: ModuleType) -> list[str]:
    return getattr(module, "__all__", [])


def _export(package: str, module: str, name: str) -> Any:
    sources = _sources(package)
    value = getattr(sources[module], name)
    if not isinstance(value, FunctionType) or not value.__module__.startswith("gnnguard."):
        return value
    # Its home is the shallowest and smallest module that exports it. Others only pass it on.
    homes = (home for home, s in sources.items() if name in _all(s) and not hasattr(s, "__path__"))
    home = min(homes, key=lambda home: (home.count("."), len(_all(sources[home]))))
    return _copy(value, home, name)


@functools.lru_cache(maxsize=None)  # the same objects after disable() and enable(), for pickle
def _copy(ours: FunctionType, module: str, name: str) -> FunctionType:
    """A copy under the real package's name, which is what a pickle of it then refers to."""
    copy = FunctionType(ours.__code__, ours.__globals__, name, ours.__defaults__)
    copy.__module__ = module
    copy.__qualname__ = name
    copy.__annotations__ = ours.__annotations__
    copy.__doc__ = ours.__doc__ or getattr(ops, name, ours).__doc__
    vars(copy).update(vars(ours))
    return copy
