"""ClusterData on PyMetis, where no extension was built with METIS."""

from __future__ import annotations

from typing import Any, Callable

import torch
import torch_geometric
from torch import Tensor

from ...core.ledger import View, with_globals
from ...core.patch import Patch
from ...graph.sparse import partition
from ...guards.indices import check_edge_range
from .. import sparse_in_pyg
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("ClusterData")


def _own(rowptr: Tensor, col: Tensor, num_parts: int, recursive: bool) -> Tensor:
    return partition.run(_SITE, rowptr, col, None, None, num_parts, recursive)


def _library(**flags: bool) -> View:
    return View(torch_geometric, typing=View(torch_geometric.typing, **flags))


@PATCH.wraps("torch_geometric.loader:ClusterData._metis", rebinds=["torch_geometric", "pyg_lib"])
def _parts(call: Callable[..., Tensor], self: Any, edge_index: Tensor, num_nodes: int) -> Tensor:
    check_edge_range(_SITE, edge_index, (num_nodes, num_nodes))
    real = torch_geometric.typing.WITH_TORCH_SPARSE and not sparse_in_pyg.is_in_use()
    try:
        return with_globals(call, torch_geometric=_library(WITH_TORCH_SPARSE=real))(
            self, edge_index, num_nodes
        )
    except ImportError:
        _SITE.stepped_in("no extension has METIS")
    return with_globals(
        call,
        torch_geometric=_library(WITH_TORCH_SPARSE=False, WITH_METIS=True),
        pyg_lib=View(None, partition=View(None, metis=_own)),
    )(self, edge_index, num_nodes)


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.loader import ClusterData

    pair = Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=2)
    sizes = [part.num_nodes for part in ClusterData(pair, 2, log=False)]  # PyMetis is not needed
    expect(sum(sizes) == 2 and len(sizes) == 2, f"parts of {sizes} nodes")
