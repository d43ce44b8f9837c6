"""torch_cluster, where it is missing or cannot be loaded."""

from __future__ import annotations

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...graph import pointer_ops
from ...standins import mirror
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    mirror.install(ledger, "torch_cluster")
    # PyG calls this one op directly.
    ledger.set(torch.ops.torch_cluster, "random_walk", pointer_ops.random_walk_with_edges)
    PATCH.site("import torch_cluster").stepped_in()


def reproduce() -> None:
    from torch_cluster import radius_graph

    edges = radius_graph(torch.tensor([[0.0], [5.0], [1.0]]), 2.0).tolist()
    expect(edges == [[2, 0], [0, 2]], f"wrong edges: {edges}")
