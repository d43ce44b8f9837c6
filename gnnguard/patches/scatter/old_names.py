"""The modules, names and keywords of torch_scatter 1.3 and later, from old_names.csv."""

from __future__ import annotations

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..old_spellings import Table, supply

PATCH = Patch(__name__)
TABLE = Table("scatter", "torch_scatter")


@PATCH.installs
def _install(ledger: Ledger) -> None:
    supply(ledger, TABLE)


def reproduce() -> None:
    from torch_scatter import scatter_add

    sums = scatter_add(torch.ones(2), torch.tensor([0, 0]), 0, None, 2, 5)
    expect(sums.tolist() == [7, 5], f"wrong sums: {sums}")
