"""torch_scatter, where it is missing or cannot be loaded."""

from __future__ import annotations

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...standins import mirror
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    mirror.install(ledger, "torch_scatter")
    PATCH.site("import torch_scatter").stepped_in()


def reproduce() -> None:
    from torch_scatter import scatter_max

    values, positions = scatter_max(torch.tensor([3.0, 7.0]), torch.tensor([1, 1]))
    expect((values.tolist(), positions.tolist()) == ([0, 7], [2, 1]), "wrong maximum")
