"""RandomLinkSplit(is_undirected=True) in the first releases of PyG 2.

They shuffle all edge numbers and then apply the mask `row <= col` by position, which keeps a
random half of the edges, not one direction of each. A shuffle that moves edges only within the
mask makes the rest of their code right.
"""

from __future__ import annotations

import copy
import threading
from typing import Any, Callable

import torch
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ._internals import type_of
from ._link_split import TARGET, split_stores, wrap_randperm

PATCH = Patch(__name__)
_SITE = PATCH.site("RandomLinkSplit")
_thread = threading.local()


@PATCH.installs
def _install(ledger: Ledger) -> None:
    wrap_randperm(ledger, _randperm)


@PATCH.wraps(TARGET)
def _split(call: Callable[..., Any], self: Any, data: Any) -> Any:
    if not self.is_undirected:
        return call(self, data)
    stores = split_stores(self, data)
    if any(reverse is not None and data[reverse] is store for store, reverse in stores):
        # A relation that is its own reverse would be split as if it were directed.
        self = copy.copy(self)
        stores = [(s, None if r is not None and data[r] is s else r) for s, r in stores]
        self.edge_types = [type_of(store) for store, _ in stores]
        self.rev_edge_types = [reverse for _, reverse in stores]
    _thread.masks = [
        store.edge_index[0] <= store.edge_index[1]
        if reverse is None and (type_of(store) is None or not store.is_bipartite())
        else None
        for store, reverse in stores
    ]
    try:
        return call(self, data)
    finally:
        _thread.masks = []


def _randperm(call: Callable[..., Tensor], n: int, device: Any = "cpu") -> Tensor:
    shuffled = call(n, device=device)
    mask = _thread.masks.pop(0) if getattr(_thread, "masks", None) else None
    if mask is None or bool(mask[shuffled[mask]].all()):
        return shuffled
    _SITE.stepped_in()
    return torch.arange(n, device=device).masked_scatter(mask, shuffled[mask[shuffled]])


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.transforms import RandomLinkSplit

    torch.manual_seed(0)
    path = torch.stack([torch.arange(200), torch.arange(1, 201)])
    data = Data(edge_index=torch.cat([path, path.flip(0)], 1), num_nodes=201)
    splits = RandomLinkSplit(is_undirected=True)(data)
    kept = torch.cat([s.edge_label_index[:, s.edge_label > 0].min(0)[0] for s in splits]).unique()
    expect(len(kept) == 200, f"{200 - len(kept)} of 200 edges are lost, and as many used twice")
