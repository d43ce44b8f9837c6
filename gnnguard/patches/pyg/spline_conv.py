"""SplineConv without pyg-lib or torch_spline_conv."""

from __future__ import annotations

import torch
from torch_geometric import typing
from torch_geometric.nn.conv import spline_conv

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...standins import torch_spline_conv
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    if spline_conv.spline_basis is None:
        for name in ("spline_basis", "spline_weighting"):
            ledger.set(spline_conv, name, getattr(torch_spline_conv, name))
        for flag in vars(typing).keys() & {"WITH_SPLINE", "WITH_TORCH_SPLINE_CONV"}:
            ledger.set(typing, flag, True)  # PyG's examples quit without it


def reproduce() -> None:
    conv = spline_conv.SplineConv(1, 1, dim=1, kernel_size=2, root_weight=False, bias=False)
    conv.weight.data = torch.tensor([0.0, 8.0]).view(2, 1, 1)
    out = conv(torch.ones(1, 1), torch.tensor([[0], [0]]), torch.tensor([[0.25]]))
    expect(out.tolist() == [[2]], f"a quarter of the way from 0 to 8 is not {out.tolist()}")
