"""A loader reads an OnDiskDataset by positions in the whole file, also when sliced or shuffled."""

from __future__ import annotations

import tempfile
from typing import Any, Callable

import torch
from torch_geometric.data import Data, OnDiskDataset

from ...core.ledger import Ledger
from ...core.patch import Patch, resolve, upstream_function
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("OnDiskDataset")


def _in_file(dataset: Any, positions: Any) -> Any:
    rows = dataset.indices()
    found = [rows[position] for position in positions]
    if found == list(positions):
        return positions
    _SITE.stepped_in()
    return found


@PATCH.wraps("torch_geometric.data:OnDiskDataset.__getitems__", since="2.5")
def _get_many(call: Callable[..., Any], self: Any, indices: Any) -> Any:
    return call(self, _in_file(self, indices))


@PATCH.installs
def _install(ledger: Ledger) -> None:
    """In PyG 2.4 the loader reads the file itself."""

    def collate(call: Callable[..., Any], self: Any, batch: Any) -> Any:
        is_on_disk = isinstance(self.dataset, OnDiskDataset)
        return call(self, _in_file(self.dataset, batch) if is_on_disk else batch)

    function = upstream_function(resolve("torch_geometric.loader.dataloader:Collater.collate_fn"))
    if function is not None:
        ledger.wrap(function, collate)


def reproduce() -> None:
    from torch_geometric.loader import DataLoader

    with tempfile.TemporaryDirectory() as folder:
        dataset = OnDiskDataset(folder)
        dataset.extend([Data(y=torch.tensor([i]), num_nodes=1) for i in range(4)])
        labels = next(iter(DataLoader(dataset[2:], batch_size=2))).y.tolist()
        dataset.close()
    expect(labels == [2, 3], f"a loader over the graphs 2 and 3 yields {labels}")
