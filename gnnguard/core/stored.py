"""The names in users' pickles. New pickles name only `gnnguard` and `gnnguard.ops`."""

from __future__ import annotations

import functools
import importlib
import sys
from types import ModuleType
from typing import Any, TypeVar

Named = TypeVar("Named")

# `gnnguard.<key>` -> the module that defines it, and its name there.
PUBLIC = {
    "Finding": ("audit.report", "Finding"),
    "Report": ("audit.report", "Report"),
    "PatchStatus": ("core.status", "PatchStatus"),
    "Status": ("core.status", "Status"),
    "GuardValueError": ("core.errors", "GuardValueError"),
    "GuardIndexError": ("core.errors", "GuardIndexError"),
    "GuardKeyError": ("core.errors", "GuardKeyError"),
    "SetupError": ("core.errors", "SetupError"),
    "DGLGuardValueError": ("patches.dgl._errors", "DGLGuardValueError"),
    "DGLGuardIndexError": ("patches.dgl._errors", "DGLGuardIndexError"),
    "MissingPackagesError": ("patches.dgl.dependencies", "MissingPackagesError"),
    "AssignedWeight": ("patches.pyg.old.layers", "_AssignedWeight"),
    "LeftOutError": ("standins.graphbolt.left_out", "LeftOutError"),
    "GraphBoltGraph": ("standins.graphbolt.graph", "Graph"),
    "GraphBoltArray": ("standins.graphbolt.ops", "OnDiskArray"),
    "GraphBoltSample": ("standins.graphbolt.sampling", "Sample"),
    "Prefetcher": ("standins.torchdata.datapipes.iter", "Prefetcher"),
    "SparseMatrix": ("standins.dgl_sparse.matrix", "Matrix"),
    "SparsePattern": ("graph.sparse.pattern", "Pattern"),
    "random_walk_with_edges_ptr": ("graph.pointer_ops", "random_walk_with_edges"),
}
_OP_MODULES = ("composite", "fps", "graclus", "grid", "nearest", "neighbours", "segment", "walk")
# A module that pickles of format version 1 name -> the modules that have its contents now.
VERSION_1 = {
    "audit.report": ["audit.report"],
    "core.entry": ["core.site"],
    **{f"ops._{name}": ["ops"] for name in _OP_MODULES},
    "ops._pointer_ops": ["graph.pointer_ops"],
    "ops._scatter": ["ops", "tensors"],
    "standins.datapipes": [
        "standins.torchdata.datapipes.iter",
        "standins.torchdata.dataloader2.graph",
    ],
    "standins.extensions": ["standins.torch_cluster"],
    "standins.dgl_sparse.matrix": ["standins.dgl_sparse.matrix"],
    "standins.graphbolt.graph": ["standins.graphbolt.graph"],
}
_RENAMED = {"Entry": "Site"}


def public(value: Named) -> Named:
    """Pickle this class under its key in `PUBLIC`."""
    named: Any = value
    home = named.__module__.partition(".")[2], named.__qualname__
    named.__qualname__ = next(key for key in PUBLIC if PUBLIC[key] == home)
    named.__module__ = "gnnguard"
    return value


def resolve(name: str) -> Any:
    module, attribute = PUBLIC[name]
    return getattr(importlib.import_module(f"gnnguard.{module}"), attribute)


def keep_old_paths(package: str) -> None:
    """Make the modules that have moved out of `package` importable. It calls this as it loads."""
    for old, homes in VERSION_1.items():
        name = f"gnnguard.{old}"
        if old not in homes and name.rpartition(".")[0] == package:
            sys.modules[name] = ModuleType(name)
            vars(sys.modules[name])["__getattr__"] = functools.partial(_find, homes)


def _find(homes: list[str], name: str) -> Any:
    for home in [] if name.startswith("__") else homes:  # tools probe every module for those
        found = vars(importlib.import_module(f"gnnguard.{home}")).get(_RENAMED.get(name, name))
        if found is not None:
            return found
    raise AttributeError(name)
