"""dgl.sparse and graph.adj() on a torch for which DGL has no native library."""

from __future__ import annotations

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ._native import provide

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    provide(ledger, PATCH.site("dgl.sparse"), "dgl.sparse", "dgl_sparse", _beside_native)


def _beside_native(ledger: Ledger) -> None:
    from .devices.sparse import route_by_device  # only now has DGL been imported

    route_by_device(ledger)


def reproduce() -> None:
    import dgl

    product = dgl.graph(([0, 1], [1, 1])).adj() @ torch.tensor([1.0, 2.0])
    expect(product.tolist() == [2.0, 2.0], f"wrong product: {product}")
