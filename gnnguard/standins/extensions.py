"""torch_scatter 2.1.2 and torch_cluster 1.6.3 as modules of gnnguard's ops."""

from __future__ import annotations

import functools
import importlib.machinery
import sys
import typing
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import ops
from ..core import matrix
from ..core.hooks import STAND_IN
from ..core.ledger import Ledger
from ..ops._scatter import broadcast
from . import cluster, scatter

# What the real submodules import, and programs then import from them.
_IMPORTED = {
    "torch": torch,
    "Tensor": Tensor,
    **{name: getattr(typing, name) for name in ("List", "Optional", "Tuple", "Union")},
}
_SEGMENTS = ("segment_sum", "segment_add", "segment_mean", "segment_min", "segment_max", "segment")


class Package(NamedTuple):
    name: str
    functions: dict[str, list[str]]  # by the submodule that defines them; the package exports all
    others: dict[str, dict[str, Any]]  # by submodule, with "" for the package


def function(name: str) -> Any:
    """The stand-in for one of either package's functions."""
    return next(vars(home)[name] for home in (scatter, cluster, ops) if name in vars(home))


def _testing(**more: Any) -> dict[str, Any]:
    def tensor(values: Any, dtype: torch.dtype, device: torch.device) -> Tensor | None:
        return None if values is None else torch.tensor(values, device=device).to(dtype)

    floats = [torch.half, torch.bfloat16, torch.float, torch.double]
    devices = [torch.device(name) for name in ["cpu", "cuda:0"][: 1 + torch.cuda.is_available()]]
    return {
        "dtypes": [*floats, torch.int, torch.long],
        "devices": devices,
        "tensor": tensor,
        **more,
    }


def torch_scatter() -> Package:
    reductions = ["sum", "add", "mean", "min", "max"]
    functions = {
        "scatter": ["scatter", *(f"scatter_{name}" for name in [*reductions, "mul"])],
        "segment_coo": [f"{name}_coo" for name in (*_SEGMENTS, "gather")],
        "segment_csr": [f"{name}_csr" for name in (*_SEGMENTS, "gather")],
        "composite.std": ["scatter_std"],
        "composite.logsumexp": ["scatter_logsumexp"],
        "composite.softmax": ["scatter_softmax", "scatter_log_softmax"],
    }
    helpers = {"broadcast": broadcast, **{n: function(n) for n in ("scatter_sum", "scatter_max")}}
    others: dict[str, dict[str, Any]] = {
        "": {"cuda_version": -1},
        "utils": {"broadcast": broadcast},
        "testing": _testing(reductions=reductions, grad_dtypes=[torch.float, torch.double]),
        **{path: helpers for path in functions if not path.startswith("segment")},
    }
    return Package("torch_scatter", functions, others)


def torch_cluster() -> Package:
    functions = {
        "fps": ["fps"],
        "graclus": ["graclus_cluster"],
        "grid": ["grid_cluster"],
        "knn": ["knn", "knn_graph"],
        "nearest": ["nearest"],
        "radius": ["radius", "radius_graph"],
        "rw": ["random_walk"],
        "sampler": ["neighbor_sampler"],
    }
    others = {
        "": {"cuda_version": -1},
        "testing": _testing(grad_dtypes=[torch.half, torch.float, torch.double]),
        "typing": {"WITH_PTR_LIST": False},
    }
    return Package("torch_cluster", functions, others)


def install(ledger: Ledger, package: Package) -> None:
    """Put the package and its submodules into `sys.modules`. Nothing is written to disk."""
    modules: dict[str, ModuleType] = {}

    def module_at(name: str) -> ModuleType:
        if name not in modules:
            module = modules[name] = ModuleType(name, f"gnnguard's stand-in for {name}.")
            spec = importlib.machinery.ModuleSpec(name, None, origin=STAND_IN, is_package=True)
            vars(module).update(_IMPORTED, __spec__=spec, __path__=[], __file__=__file__)
            ledger.set_item(sys.modules, name, module)
            parent, _, child = name.rpartition(".")
            if parent:
                setattr(module_at(parent), child, module)
        return modules[name]

    for path in (*package.functions, *package.others):
        module = module_at(f"{package.name}.{path}".rstrip("."))
        vars(module).update(package.others.get(path, {}))
    # Last, since a function such as `scatter` hides the submodule of its name.
    for path, names in package.functions.items():
        home = f"{package.name}.{path}"
        for holder in (
            module for name, module in modules.items() if f"{home}.".startswith(f"{name}.")
        ):
            vars(holder).update({name: _published(home, name) for name in names})
    exported = [name for names in package.functions.values() for name in names]
    version = str(matrix.load().tested[package.name])
    vars(modules[package.name]).update(__version__=version, __all__=[*exported, "__version__"])


@functools.lru_cache(maxsize=None)  # the same objects after disable() and enable(), for pickle
def _published(module: str, name: str) -> FunctionType:
    """A copy under the real package's name, which is what a pickle of it then refers to."""
    ours = function(name)
    copy = FunctionType(ours.__code__, ours.__globals__, name, ours.__defaults__)
    copy.__module__, copy.__qualname__ = module, name
    copy.__annotations__, copy.__doc__ = ours.__annotations__, getattr(ops, name, ours).__doc__
    return copy
