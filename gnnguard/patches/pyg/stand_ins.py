"""How PyG sees the stand-ins, whichever was imported first."""

from __future__ import annotations

import importlib
import sys

import torch
import torch_geometric

from ...core.hooks import is_stand_in
from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)
# The modules of PyG up to 2.7 that copy a name at import, which is None without torch_cluster.
_COPIES = {
    "nn.conv.edge_conv": "knn",
    "nn.conv.gravnet_conv": "knn",
    "nn.conv.x_conv": "knn_graph",
    "nn.pool.graclus": "graclus_cluster",
    "nn.pool.voxel_grid": "grid_cluster",
}


def _has_torch_cluster() -> bool:
    if PATCH.holds("has_no_flag"):
        return torch_geometric.nn.pool.torch_cluster is not None
    return torch_geometric.typing.WITH_TORCH_CLUSTER


@PATCH.installs
def _install(ledger: Ledger) -> None:
    if is_stand_in("torch_scatter"):  # PyG's own reductions then keep their results and speed
        for name, holder in list(sys.modules.items()):
            if name.startswith("torch_geometric") and vars(holder).get("WITH_TORCH_SCATTER"):
                vars(holder)["WITH_TORCH_SCATTER"] = False  # for good: bare PyG has it so too
    if not PATCH.holds("uses_torch_cluster") or _has_torch_cluster():
        return
    try:
        cluster = importlib.import_module("torch_cluster")
    except (ImportError, OSError):  # the stand-in is switched off
        return

    def put(module: str, name: str, value: object) -> None:
        ledger.set(importlib.import_module(f"torch_geometric.{module}"), name, value)

    for module, name in _COPIES.items():
        put(module, name, getattr(cluster, name))
    for module in ("typing", "nn.pool"):
        put(module, "torch_cluster", cluster)
    for module in ("typing", "nn.models.node2vec"):
        put(module, "WITH_TORCH_CLUSTER", True)
    put("typing", "WITH_TORCH_CLUSTER_BATCH_SIZE", True)
    if PATCH.holds("has_no_flag"):
        for module in ("nn.models.node2vec", "utils.dropout"):
            put(module, "random_walk", torch.ops.torch_cluster.random_walk)
    PATCH.site("import torch_geometric").stepped_in()


def reproduce() -> None:
    conv = torch_geometric.nn.DynamicEdgeConv(torch.nn.Linear(4, 3), k=2)
    expect(conv(torch.rand(5, 2)).shape == (5, 3), "the output has the wrong shape")
