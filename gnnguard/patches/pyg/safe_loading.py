"""torch.load of Data, HeteroData and Batch under weights_only=True."""

from __future__ import annotations

import pickle
from typing import Any, Callable

import torch
from torch_geometric.data import Batch, Data, HeteroData, TemporalData, batch, data, storage

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..safe_arrays import NUMPY_DATA
from ..safe_loading import allow, reloaded

PATCH = Patch(__name__)


@PATCH.installs
def _install(ledger: Ledger) -> None:
    def new_batch(*bases: type) -> Any:
        if bases[:1] != (Batch,):
            raise pickle.UnpicklingError(f"Expected the classes of a Batch, found {bases}")
        blank = batch.DynamicInheritanceGetter()(*bases)
        allow(ledger, [type(blank)])  # made just now from two classes that are allowed
        return blank

    class Getter:
        """A Batch is saved as the call of an object, but only allow-listed things may be called."""

        def __new__(cls) -> Any:
            return new_batch

    stores = [storage.BaseStorage, storage.GlobalStorage, storage.NodeStorage, storage.EdgeStorage]
    getter = (Getter, f"{batch.__name__}.DynamicInheritanceGetter")
    graphs = [Data, HeteroData, TemporalData, Batch, data.DataEdgeAttr, data.DataTensorAttr]
    allow(ledger, [*graphs, *stores, storage.AttrType, new_batch, getter, *NUMPY_DATA])


@PATCH.wraps("torch_geometric.data.storage:BaseStorage.__getstate__")
def _state(call: Callable[..., dict[str, Any]], self: Any) -> dict[str, Any]:
    """PyG caches which attributes are per node in a defaultdict, which weights_only cannot fill."""
    state = call(self)
    if "_cached_attr" in state:
        cached = state["_cached_attr"]
        state["_cached_attr"] = {kind: cached.get(kind, set()) for kind in storage.AttrType}
    return state


def reproduce() -> None:
    graphs = Batch.from_data_list([Data(x=torch.ones(2, 1))] * 3)
    expect(reloaded(graphs)[2].x.tolist() == [[1], [1]], "the features changed")
