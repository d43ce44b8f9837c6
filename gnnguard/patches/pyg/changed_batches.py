"""A Batch splits where its graphs ended at collation, whatever was done to it since."""

from __future__ import annotations

import copy
import weakref
from typing import Any, Callable

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect
from ._internals import attributes_in
from ._regrouping import Regrouping

PATCH = Patch(__name__)
_SITE = PATCH.site("Batch")
# By a batch's id, the tensors with which it was found to need no change.
_sound: dict[int, list[weakref.ref[Tensor]]] = {}


def _tensors(batch: Any) -> list[Tensor]:
    stores = attributes_in(batch.stores)
    return [value for store in stores for value in store.values() if isinstance(value, Tensor)]


def _splittable(batch: Any) -> Any:
    """The batch, or a copy that knows where its graphs end now."""
    tensors = _tensors(batch)
    known = _sound.get(id(batch))
    if known and len(known) == len(tensors) and all(a() is b for a, b in zip(known, tensors)):
        return batch
    if not eager() or not hasattr(batch, "_slice_dict"):
        return batch
    regrouping = Regrouping(_SITE, batch)
    if regrouping.is_needed():
        _SITE.stepped_in()
        batch = regrouping.applied_to(copy.copy(batch))
    if id(batch) not in _sound:
        weakref.finalize(batch, _sound.pop, id(batch), None)
    _sound[id(batch)] = list(map(weakref.ref, _tensors(batch)))
    return batch


@PATCH.wraps("torch_geometric.data:Batch.get_example")
def _get_example(call: Callable[..., Any], self: Any, idx: Any) -> Any:
    if idx < 0 and hasattr(self, "_slice_dict"):  # upstream would mix two graphs
        _SITE.stepped_in()
        idx = range(self.num_graphs)[idx]
    return call(_splittable(self), idx)


@PATCH.wraps("torch_geometric.data:Batch.to_data_list", "torch_geometric.data:Batch.index_select")
def _many(call: Callable[..., Any], self: Any, **rest: Any) -> Any:
    return call(_splittable(self), **rest)


def reproduce() -> None:
    from torch_geometric.transforms import ToUndirected

    graph = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]]))
    edges = ToUndirected()(Batch.from_data_list([graph, graph]))[1].edge_index.tolist()
    expect(edges == [[0, 1], [1, 0]], f"the second graph of a batch gets the edges {edges}")
