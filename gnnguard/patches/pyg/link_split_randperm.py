"""RandomLinkSplit on builds whose CUDA randperm is broken."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ._link_split import wrap_randperm

PATCH = Patch(__name__)
_SITE = PATCH.site("RandomLinkSplit")
# torch shuffles shorter ranges on the CPU by itself, so those keep their seeded result.
FIRST_BROKEN_LENGTH = 30_000


@PATCH.installs
def _install(ledger: Ledger) -> None:
    wrap_randperm(ledger, _randperm)


def _randperm(call: Callable[..., Tensor], n: int, device: Any = "cpu") -> Tensor:
    if n < FIRST_BROKEN_LENGTH or not PATCH.holds("when", torch.device(device).type):
        return call(n, device=device)
    # Checking the broken call's output would not do: it can also spoil later ops.
    _SITE.stepped_in()
    return torch.randperm(n, device="cpu").to(device)


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.transforms import RandomLinkSplit

    nodes = torch.arange(40_000, device="cuda")
    data = Data(edge_index=torch.stack([nodes, nodes + 1]), num_nodes=40_001)
    splits = RandomLinkSplit(neg_sampling_ratio=0.0)(data)
    kept = len(torch.cat([split.edge_label_index[0] for split in splits]).unique())
    expect(kept == 40_000, f"{kept} of 40,000 edges are in a split")
