"""The point-cloud and walk ops that PyG 2.8 takes from pyg-lib, which is not on PyPI."""

from __future__ import annotations

import functools
import importlib
from typing import Any, Callable

import torch
import torch_geometric
from torch import Tensor

from ...core.ledger import Ledger, View, globals_of, with_globals
from ...core.patch import Patch
from ...graph import matching
from ...guards.mode import eager, readable
from ...standins import pyg_lib
from ..expect import expect
from ..point_searches import (
    NEIGHBOUR_SEARCHES,
    farthest_points,
    neighbour_search,
    shared_graph_count,
)
from ..voxels import guarded_voxels
from ._flags import on_import_of, only_quits_without

PATCH = Patch(__name__)
_FLAGS = {
    "knn": "WITH_KNN",
    "radius": "WITH_RADIUS",
    "nearest": "WITH_NEAREST",
    "fps": "WITH_FPS",
    "grid_cluster": "WITH_GRID_CLUSTER",
    "graclus_cluster": "WITH_GRACLUS",
}
_provided: set[str] = set()


@PATCH.installs
def _install(ledger: Ledger) -> None:
    """Layers and scripted code call `torch.ops.pyg` directly, so missing ops get an alias there."""
    for name, flag in _FLAGS.items():
        if not getattr(torch_geometric.typing, flag):
            ledger.set(torch.ops.pyg, name, getattr(pyg_lib, name))
            ledger.set(torch_geometric.typing, flag, True)
            _provided.add(name)
    ledger.on_undo(_provided.clear)
    # Set globally, this flag would send other code to ops that do not exist.
    if not torch_geometric.typing.WITH_PYG_LIB:
        ledger.set(torch.ops.pyg, "random_walk", pyg_lib.random_walk)
        ledger.set(
            importlib.import_module("torch_geometric.nn.models.node2vec"), "WITH_PYG_LIB", True
        )
        on_import_of(ledger, "WITH_PYG_LIB", functools.partial(only_quits_without, "WITH_PYG_LIB"))


def _native(name: str) -> Callable[[], bool]:
    op = name.partition("_")[0]
    return lambda: op not in _provided


for _name in NEIGHBOUR_SEARCHES:
    PATCH.wraps(f"torch_geometric.nn:{_name}")(
        neighbour_search(PATCH.site(_name), _native(_name), indexes_by_id=True)
    )
PATCH.wraps("torch_geometric.nn:fps")(
    farthest_points(PATCH.site("fps"), _native("fps"), needs_matrix=True)
)


@PATCH.wraps(
    "torch_geometric.nn:DynamicEdgeConv.forward",
    "torch_geometric.nn:GravNetConv.forward",
    rebinds=["index2ptr"],
)
def _between_clouds(call: Callable[..., Tensor], self: Any, x: Any, batch: Any) -> Tensor:
    if "knn" in _provided or not isinstance(batch, tuple) or not all(map(readable, batch)):
        return call(self, x, batch)
    sized = functools.partial(globals_of(call)["index2ptr"], size=shared_graph_count(*batch))
    return with_globals(call, index2ptr=sized)(self, x, batch)


@PATCH.wraps("torch_geometric.nn:voxel_grid", rebinds=["torch"])
def _voxels(call: Callable[..., Tensor], **arguments: Any) -> Tensor:
    if "grid_cluster" in _provided or not eager():
        return call(**arguments)
    guarded = functools.partial(
        guarded_voxels, PATCH.site("voxel_grid"), torch.ops.pyg.grid_cluster
    )
    ops = View(torch.ops, pyg=View(torch.ops.pyg, grid_cluster=guarded))
    return with_globals(call, torch=View(torch, ops=ops))(**arguments)


@PATCH.wraps("torch_geometric.nn:graclus")
def _pairs(call: Callable[..., Tensor], edge_index: Tensor, weight: Any, num_nodes: Any) -> Tensor:
    if "graclus_cluster" not in _provided and readable(edge_index):
        site = PATCH.site("graclus")
        weights = weight if weight is None else weight.flatten()[: edge_index.size(1)]
        num_nodes = matching.checked_count(site, edge_index[0], edge_index[1], weights, num_nodes)
    return call(edge_index, weight, num_nodes)


@PATCH.wraps("torch_geometric.utils:dropout_path", rebinds=["torch_geometric"])
def _dropout_path(call: Callable[..., tuple[Tensor, Tensor]], **arguments: Any) -> Any:
    if torch_geometric.typing.WITH_PYG_LIB or not eager():
        return call(**arguments)
    library = View(torch_geometric, typing=View(torch_geometric.typing, WITH_PYG_LIB=True))
    return with_globals(call, torch_geometric=library)(**arguments)


def reproduce() -> None:
    from torch_geometric.nn import knn_graph

    columns = torch.tensor([[0.0, 9.0], [1.0, 0.0], [3.0, 9.0]])[:, :1]
    edges = knn_graph(columns, 1).tolist()
    expect(edges == [[1, 0, 1], [0, 1, 2]], f"wrong neighbours: {edges}")
