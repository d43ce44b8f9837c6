"""The modules, names and keywords of PyG 1.3 and later, from old_names.csv."""

from __future__ import annotations

import torch
import torch_geometric

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..old_spellings import Table, supply

PATCH = Patch(__name__)
TABLE = Table("pyg", "PyG")


@PATCH.installs
def _install(ledger: Ledger) -> None:
    supply(ledger, TABLE)


def reproduce() -> None:
    sums = torch_geometric.utils.scatter_("add", torch.ones(3), torch.tensor([0, 0, 1]))
    expect(sums.tolist() == [2, 1], f"wrong sums: {sums}")
