"""The keywords of torch_sparse 0.4 and later, from old_names.csv."""

from __future__ import annotations

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..old_spellings import Table, supply

PATCH = Patch(__name__)
TABLE = Table("sparse", "torch_sparse")


@PATCH.installs
def _install(ledger: Ledger) -> None:
    supply(ledger, TABLE)


def reproduce() -> None:
    from torch_sparse import coalesce

    index, values = torch.zeros(2, 2).long(), torch.tensor([2, 3])
    _, values = coalesce(index, values, 1, 1, "min", fill_value=9)
    expect(values.tolist() == [2], f"wrong minimum: {values}")
