"""torch_spline_conv, where it is missing or cannot be loaded."""

from __future__ import annotations

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...standins import mirror
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    mirror.install(ledger, "torch_spline_conv")
    PATCH.site("import torch_spline_conv").stepped_in()


def reproduce() -> None:
    from torch_spline_conv import spline_basis

    sizes, is_open = torch.tensor([3]), torch.ones(1, dtype=torch.uint8)
    basis, points = spline_basis(torch.tensor([[0.625]]), sizes, is_open, 1)
    expect((basis.tolist(), points.tolist()) == ([[0.75, 0.25]], [[1, 2]]), "wrong basis")
