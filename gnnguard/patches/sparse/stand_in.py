"""torch_sparse, where it is missing or cannot be loaded."""

from __future__ import annotations

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...standins import mirror
from .. import sparse_in_pyg
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    mirror.install(ledger, "torch_sparse")
    sparse_in_pyg.alias_ops(ledger)
    sparse_in_pyg.announce_import(ledger)
    PATCH.site("import torch_sparse").stepped_in()


def reproduce() -> None:
    from torch_sparse import SparseTensor

    product = SparseTensor(row=torch.tensor([0, 0]), col=torch.tensor([1, 0])) @ torch.ones(2, 1)
    expect(product.tolist() == [[2]], "wrong product")
