"""torch.load of Data, HeteroData and Batch under weights_only=True."""

from __future__ import annotations

import collections
import pickle
import sys
from typing import Any, Callable

import torch
from torch_geometric.data import Batch, Data, HeteroData, TemporalData, batch, data, storage

from ...core.ledger import Ledger, View
from ...core.patch import Patch
from ..expect import expect
from ..safe_arrays import NUMPY_DATA, load_as_upstream_would
from ..safe_loading import Substitute, allow, reloaded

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
    files = sys.modules.get("torch_geometric.io.fs")
    if files is not None:
        ledger.set(files, "torch", View(torch, load=load_as_upstream_would))


@PATCH.installs
def _read_default_dicts(ledger: Ledger) -> None:
    """PyG allows the class itself, although weights_only cannot fill one."""
    real = collections.defaultdict
    if real in torch.serialization.get_safe_globals():
        torch.serialization.safe_globals([real]).__exit__(None, None, None)
        ledger.on_undo(lambda: torch.serialization.add_safe_globals([real]))
    allow(ledger, [dict, Substitute("collections.defaultdict", real, _default_dict)])


def _default_dict(factory: Any = None) -> dict[Any, Any]:
    """PyG 2.0 to 2.4 kept `slices` in one, and every release its cache of attributes."""
    read_so_far = getattr(sys._getframe(2).f_locals.get("self"), "memo", {}).values()
    has_data = any(
        isinstance(each, type) and issubclass(each, data.BaseData) for each in read_so_far
    )
    return {} if has_data and factory in (dict, set) else collections.defaultdict(factory)


@PATCH.wraps("torch_geometric.data.storage:BaseStorage.__setstate__")
def _set_state(call: Callable[..., None], self: Any, mapping: dict[str, Any]) -> None:
    if type(mapping.get("_cached_attr")) is dict:
        for kind in storage.AttrType:
            mapping["_cached_attr"].setdefault(kind, set())
    call(self, mapping)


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
