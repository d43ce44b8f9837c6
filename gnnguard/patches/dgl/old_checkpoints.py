"""State dicts of DGL 0.4.3 to 1.0. The keys that changed are in `old_keys.csv`."""

from __future__ import annotations

import dgl.nn
import torch

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..old_files.loading import watch_layers

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    watch_layers(ledger, PATCH, dgl.nn)


def reproduce() -> None:
    conv, one = dgl.nn.SAGEConv(1, 1, "mean"), torch.ones(1, 1)
    saved = {"fc_self.weight": one, "fc_neigh.weight": one, "bias": torch.tensor([7.0])}
    conv.load_state_dict(saved, strict=False)
    expect(conv.fc_self.bias.item() == 7, "the layer keeps its random bias")
