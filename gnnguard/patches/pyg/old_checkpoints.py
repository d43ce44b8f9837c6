"""State dicts of PyG 1.3 to 2.4. The keys that changed are in `old_keys.csv`."""

from __future__ import annotations

import torch
import torch_geometric.nn

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..old_files.loading import watch_layers

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    watch_layers(ledger, PATCH, torch_geometric.nn)


def reproduce() -> None:
    conv, weight = torch_geometric.nn.GCNConv(2, 2), torch.tensor([[1.0, 2], [3, 4]])
    conv.load_state_dict({"weight": weight, "bias": torch.zeros(2)}, strict=False)
    expect(torch.equal(conv.lin.weight, weight.t()), "the layer keeps its random weights")
