"""Data and Batch of PyG 1.x, which kept their fields as plain attributes, and of 2.0 to 2.2."""

from __future__ import annotations

import copy
import functools
from typing import Any

import torch
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset, TemporalData

from ....core.patch import Patch


def renew(patch: Patch, data: Any) -> None:
    state = vars(data)
    base = next((cls for cls in (Data, HeteroData, TemporalData) if isinstance(data, cls)), None)
    if base is None:
        return
    if "_store" in state or "_node_store_dict" in state:
        for name in _helpers(base).keys() - state.keys():
            state[name] = _helpers(base)[name]
    elif base is not HeteroData and state:
        patch.site(base.__name__).old_spelling(
            f"{base.__name__} pickled by PyG 1.x", "a file saved by this release"
        )
        object.__setattr__(data, "__class__", _unopened(data.__class__, base))


@functools.lru_cache(maxsize=None)
def _helpers(base: type) -> dict[str, type]:
    return {name: value for name, value in vars(base()).items() if isinstance(value, type)}


@functools.lru_cache(maxsize=None)
def _unopened(cls: type, base: type) -> type:
    """A class that turns into `cls` at its first use.

    Until then `__dict__` is the file's, since programs convert old data by reading that.
    """

    def open_up(data: Any) -> Any:
        object.__setattr__(data, "__class__", cls)
        if not {"_store", "_tensor_attr_cls"} & vars(data).keys():
            _move_into_store(data, base)
        return data

    def __getattribute__(self: Any, name: str) -> Any:
        if name in ("__class__", "__dict__"):
            return cls if name == "__class__" else object.__getattribute__(self, name)
        return getattr(open_up(self), name)

    members = {
        "__getattribute__": __getattribute__,
        "__setattr__": lambda self, name, value: setattr(open_up(self), name, value),
        "__delattr__": lambda self, name: delattr(open_up(self), name),
        "__copy__": lambda self: copy.copy(open_up(self)),
        "__module__": cls.__module__,
    }
    return type(cls)(cls.__name__, (cls,), members)


def _move_into_store(data: Any, base: type) -> None:
    fields = dict(vars(data))
    blank = base()
    vars(data).clear()
    vars(data).update(vars(blank))
    store = data._store
    store._parent = data
    for key, value in fields.items():
        if value is not None and not (key.startswith("__") and key.endswith("__")):
            setattr(store, key, value)
    counts = fields.get("__num_nodes__")
    if isinstance(counts, list):  # of a processed dataset
        store._num_nodes = counts
        counts = None if None in counts else sum(counts)
    if counts is not None:
        store.num_nodes = counts
    if fields.get("__slices__"):
        _keep_separable(data, fields)
    singles = [key for key, value in store.items() if isinstance(value, list) and len(value) == 1]
    if singles:
        store._lists_of_1x = singles


def _keep_separable(batch: Any, fields: dict[str, Any]) -> None:
    """What `batch[i]` needs. PyG 1.3 to 1.5 shifted by the number of nodes, and kept no record."""
    slices = batch._slice_dict = {
        key: torch.stack([*map(_as_like(ends[-1]), ends)])
        for key, ends in fields["__slices__"].items()
    }
    count = batch._num_graphs = len(next(iter(slices.values()))) - 1
    if "ptr" not in batch and "batch" in batch:
        sizes = torch.bincount(batch.batch, minlength=count)
        batch.ptr = torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])
    shifts = fields.get("__cumsum__") or {
        key: batch.ptr.tolist() if "index" in key or "face" in key else [0] * (count + 1)
        for key in slices
    }
    batch._inc_dict = {
        key: torch.stack([*map(_as_like(steps[-1]), steps[:count])])
        for key, steps in shifts.items()
    }
    counts = fields.get("__num_nodes_list__") or [None]
    if None not in counts:
        batch._num_nodes = counts


def _as_like(last: Any) -> Any:
    """These lists start with a plain 0, even where the other entries are tensors."""
    return lambda value: torch.as_tensor(value).expand_as(torch.as_tensor(last))


def choose_batch_class(batch: Any, state: dict[str, Any]) -> None:
    samples = state.get("__data_class__", HeteroData if "_node_store_dict" in state else Data)
    batch.__class__ = type(Batch(_base_cls=samples))


def renewed_dataset(patch: Patch, dataset: Any, state: dict[str, Any]) -> dict[str, Any]:
    """The state of a dataset that was pickled whole by PyG 2.2 or earlier."""
    name = type(dataset).__name__
    patch.site(name).old_spelling(f"{name} pickled by an old PyG", "a file saved by this release")
    state = {"log": True, "force_reload": False, "_indices": state.get("__indices__"), **state}
    state.pop("__indices__", None)
    if isinstance(dataset, InMemoryDataset) and "data" in state:
        state["_data"] = state.pop("data")
        state.setdefault("_data_list", state.pop("__data_list__", None))
    return state


def tu_sizes(data: Any) -> dict[str, int]:
    """Before 2.1, TUDataset took the last columns that are one-hot for the labels."""
    sizes = {}
    for kind, features in (("node", data.x), ("edge", data.edge_attr)):
        width = 0 if features is None else features.size(1)
        start = next((i for i in range(width) if _is_one_hot(features[:, i:])), width)
        sizes.update({f"num_{kind}_attributes": start, f"num_{kind}_labels": width - start})
    return sizes


def _is_one_hot(columns: torch.Tensor) -> bool:
    return bool(((columns == 0) | (columns == 1)).all() and (columns.sum(1) == 1).all())
