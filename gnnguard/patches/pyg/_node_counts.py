"""What PyG's own hooks would say of many samples, known without asking each of them."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from torch import Tensor
from torch_geometric.data import Data, HeteroData, storage
from torch_geometric.data.data import BaseData

from ._internals import attributes_in, node_stores_of
from ._stock import are_stock

_HOOKS = attrgetter("__inc__", "__cat_dim__", "__getitem__", "num_nodes", "node_stores", "stores")
_STORE_HOOKS = attrgetter("num_nodes", "can_infer_num_nodes", "items", "__getitem__")
_OWN_HOOKS = {"__inc__", "__cat_dim__"}  # one sample may have its own


def node_counts(samples: Any) -> dict[Any, list[int]]:
    """By node type, each graph's `num_nodes`. Empty unless all hooks are stock and all is known."""
    kind = type(samples[0])
    base, store_kind = (
        (Data, storage.GlobalStorage)
        if issubclass(kind, Data)
        else (HeteroData, storage.NodeStorage)
    )
    if not (
        issubclass(kind, base)
        and _HOOKS(kind) == _HOOKS(base)
        and are_stock(*_HOOKS(base), *_STORE_HOOKS(store_kind), BaseData.num_nodes)
        and are_stock(storage.EdgeStorage.size)
        and set(map(type, samples)) == {kind}
        and all(map(_OWN_HOOKS.isdisjoint, map(vars, samples)))
    ):
        return {}
    typed = list(map(node_stores_of, samples))
    if len(set(map(len, typed))) > 1:
        return {}
    found = {}
    for key in typed[0]:
        stores = [each.get(key) for each in typed]
        counts = _counts(samples[0], stores) if set(map(type, stores)) == {store_kind} else None
        if counts is None or not typed[0][key].can_infer_num_nodes:
            return {}
        found[key] = counts
    return found


def _counts(first: Any, stores: list[Any]) -> list[int] | None:
    """Where all state the number, or all have it from the length of the same tensor."""
    attributes = attributes_in(stores)
    if len(set(map(tuple, attributes))) > 1:  # the first name that fits decides, so order matters
        return None
    if "num_nodes" in attributes[0]:
        counts = [each["num_nodes"] for each in attributes]
        return counts if set(map(type, counts)) == {int} and min(counts) >= 0 else None
    name = next(filter(storage.N_KEYS.__contains__, attributes[0]), "")
    values = [each.get(name) for each in attributes]
    if type(values[0]) is not Tensor:
        return None
    return lengths(values, first.__cat_dim__(name, values[0], stores[0]))


def lengths(values: list[Any], dim: int) -> list[int] | None:
    """Along `dim`, if all are plain tensors that have it."""
    try:
        return [v.shape[dim] for v in values] if set(map(type, values)) == {Tensor} else None
    except (IndexError, RuntimeError):  # a scalar, or a nested tensor
        return None
