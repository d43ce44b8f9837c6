"""torch_scatter 2.1.2 and torch_cluster 1.6.3 as modules of gnnguard's ops."""

from __future__ import annotations

import importlib.machinery
import sys
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from .. import ops
from ..core.entry import Entry
from ..core.hooks import STAND_IN
from ..core.ledger import Ledger
from ..guards.indices import check_ids, check_pointers
from ..kernels.layout import Picking
from ..ops._pick import draw_seed, pick_edges
from ..ops._scatter import broadcast


def neighbor_sampler(start: Tensor, rowptr: Tensor, size: float) -> Tensor:
    """Random edges of each start: `size` of them, or that fraction if `size` is at most 1."""
    entry = Entry("neighbor_sampler")
    check_ids(entry, "start", start, len(rowptr) - 1)
    check_pointers(entry, "rowptr", rowptr, 2**62)
    if not size > 0:
        entry.refuse(f"size is {size}", "Pass a positive count or fraction")
    first, last = rowptr[start].long(), rowptr[start + 1].long()
    counts = (
        ((last - first) * size).ceil().long() if size <= 1 else torch.full_like(first, int(size))
    )
    return pick_edges(entry, Picking(first, last, counts, False, None, draw_seed()))[1]


def _ops(*names: str) -> dict[str, Any]:
    return {name: getattr(ops, name) for name in names}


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


def torch_scatter() -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
    """The submodules whose functions the package exports, and its other submodules."""
    composite = {
        "std": _ops("scatter_std"),
        "logsumexp": _ops("scatter_logsumexp"),
        "softmax": _ops("scatter_softmax", "scatter_log_softmax"),
    }
    composites = {name: op for members in composite.values() for name, op in members.items()}
    scatters = [
        name for name in ops.__all__ if name.startswith("scatter") and name not in composites
    ]
    exported = {
        "scatter": _ops(*scatters),
        "segment_coo": _ops(*(name for name in ops.__all__ if name.endswith("_coo"))),
        "segment_csr": _ops(*(name for name in ops.__all__ if name.endswith("_csr"))),
        "composite": composites,
    }
    reductions = ["sum", "add", "mean", "min", "max"]
    return exported, {
        **{f"composite.{name}": members for name, members in composite.items()},
        "utils": {"broadcast": broadcast},
        "testing": _testing(reductions=reductions, grad_dtypes=[torch.float, torch.double]),
    }


def torch_cluster() -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
    exported = {
        "fps": _ops("fps"),
        "graclus": _ops("graclus_cluster"),
        "grid": _ops("grid_cluster"),
        "knn": _ops("knn", "knn_graph"),
        "nearest": _ops("nearest"),
        "radius": _ops("radius", "radius_graph"),
        "rw": _ops("random_walk"),
        "sampler": {"neighbor_sampler": neighbor_sampler},
    }
    testing = _testing(grad_dtypes=[torch.half, torch.float, torch.double])
    return exported, {"testing": testing, "typing": {"WITH_PTR_LIST": False}}


def install(
    ledger: Ledger,
    package: str,
    version: str,
    exported: dict[str, dict[str, Any]],
    others: dict[str, dict[str, Any]],
) -> None:
    """Put the package and its submodules into `sys.modules`. Nothing is written to disk."""
    public = {name: member for members in exported.values() for name, member in members.items()}
    for path, members in {"": {}, **exported, **others}.items():
        name = f"{package}.{path}".rstrip(".")
        module = ModuleType(name, f"gnnguard's stand-in for {name}.")
        spec = importlib.machinery.ModuleSpec(name, None, origin=STAND_IN, is_package=True)
        vars(module).update(members, __spec__=spec, __path__=[])
        ledger.set_item(sys.modules, name, module)
        if path:
            setattr(sys.modules[name.rpartition(".")[0]], name.rpartition(".")[2], module)
    # Last, since a function such as `scatter` hides the submodule of its name.
    vars(sys.modules[package]).update(public, __version__=version, __all__=[*public, "__version__"])
