"""GraphBolt on a torch for which DGL has no native library."""

from __future__ import annotations

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ._native import provide

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    provide(ledger, PATCH.site("GraphBolt"), "dgl.graphbolt", "graphbolt")


def reproduce() -> None:
    import dgl.graphbolt

    graph = dgl.graphbolt.from_dglgraph(dgl.graph(([1, 2], [0, 1])), is_homogeneous=True)
    found = graph.sample_neighbors(torch.tensor([1]), torch.tensor([1])).sampled_csc.indices
    expect(found.tolist() == [2], f"wrong neighbours: {found}")
