"""A Batch splits where its graphs ended at collation, whatever was done to it since."""

from __future__ import annotations

import copy
import weakref
from typing import Any, Callable, NamedTuple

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


class _Look(NamedTuple):
    """What a batch held when it was last looked at, so that a loop over its graphs looks once."""

    state: list[object]
    tensors: list[weakref.ref[Tensor]]  # while these live, no other has their ids
    regrouped: Any  # None if it needed no change


_looks: dict[int, _Look] = {}  # by the batch's id


def _state_of(value: Any) -> object:
    is_watched = isinstance(value, Tensor) and not value.is_inference()
    return (id(value), value._version, value.requires_grad) if is_watched else id(value)


def _splittable(batch: Any) -> Any:
    """The batch, or a copy that knows where its graphs end now."""
    if not eager() or not hasattr(batch, "_slice_dict"):
        return batch
    values = [value for store in attributes_in(batch.stores) for value in store.values()]
    state = [torch.is_grad_enabled(), torch.is_inference_mode_enabled(), *map(_state_of, values)]
    look = _looks.get(id(batch))
    if look is None:
        weakref.finalize(batch, _looks.pop, id(batch), None)
    if look is None or look.state != state or any(ref() is None for ref in look.tensors):
        regrouping = Regrouping(_SITE, batch)
        regrouped = None
        if regrouping.is_needed():
            _SITE.stepped_in()
            regrouped = regrouping.applied_to(copy.copy(batch))
        tensors = [weakref.ref(value) for value in values if isinstance(value, Tensor)]
        look = _looks[id(batch)] = _Look(state, tensors, regrouped)
    return batch if look.regrouped is None else look.regrouped


@PATCH.wraps("torch_geometric.data:Batch.get_example")
def _get_example(call: Callable[..., Any], self: Any, idx: Any) -> Any:
    if idx < 0 and hasattr(self, "_slice_dict"):  # upstream would mix two graphs
        _SITE.stepped_in()
        idx = range(self.num_graphs)[idx]
    return call(_splittable(self), idx)


def reproduce() -> None:
    from torch_geometric.transforms import ToUndirected

    graph = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]]))
    edges = ToUndirected()(Batch.from_data_list([graph, graph]))[1].edge_index.tolist()
    expect(edges == [[0, 1], [1, 0]], f"the second graph of a batch gets the edges {edges}")
