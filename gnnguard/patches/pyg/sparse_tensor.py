"""PyG's layers, loaders and models take and make a SparseTensor without torch_sparse."""

from __future__ import annotations

import sys
from types import FrameType

import torch
import torch_geometric

from ...core.hooks import is_stand_in, namespace
from ...core.ledger import Ledger
from ...core.patch import Patch
from .. import sparse_in_pyg
from ..expect import expect
from ._flags import on_import_of

PATCH = Patch(__name__)
# They refuse to start without the flag, and have no other code that it would switch.
_SAMPLERS = ("torch_geometric.sampler.hgt_sampler", "torch_geometric.loader.shadow")


def _asks_for_torch_sparse(importer: FrameType) -> bool:
    """Importing PyG's flag by name counts as importing torch_sparse, which sets the flag."""
    sparse_in_pyg.import_stand_in()
    return False


@PATCH.installs
def _install(ledger: Ledger) -> None:
    if not sparse_in_pyg.is_in_use():
        if torch_geometric.typing.WITH_TORCH_SPARSE:
            return
        sparse_in_pyg.replace_placeholders(ledger)
    sparse_in_pyg.name_package(ledger)
    sparse_in_pyg.alias_ops(ledger)
    for name in _SAMPLERS:
        if "WITH_TORCH_SPARSE" in namespace(sys.modules[name]):
            ledger.set(sys.modules[name], "WITH_TORCH_SPARSE", True)
    if is_stand_in("torch_sparse"):
        sparse_in_pyg.announce_import(ledger)
    else:
        on_import_of(ledger, "WITH_TORCH_SPARSE", _asks_for_torch_sparse)


def reproduce() -> None:
    from torch_geometric.loader import NeighborSampler

    edge_index = torch.tensor([[1, 2, 3], [0, 0, 1]])
    _, nodes, _ = NeighborSampler(edge_index, [-1]).sample([0])
    expect(nodes.tolist() == [0, 1, 2], f"wrong neighbours: {nodes.tolist()}")
