"""RandomLinkSplit and negative_sampling with a malformed edge_index."""

from __future__ import annotations

import copy
import warnings
from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards import values
from ...guards.indices import Sizes, check_edge_range, checked_edge_index, warn_of_edge_range
from ...guards.mode import readable
from ..expect import expect_refusal
from ._internals import end_types, type_of
from ._link_split import TARGET, sides_of, split_stores

PATCH = Patch(__name__)
_SPLIT = PATCH.site("RandomLinkSplit")
_NEGATIVES = PATCH.site("negative_sampling")


@PATCH.wraps(TARGET)
def _split(call: Callable[..., Any], self: Any, data: Any) -> Any:
    for position, (store, _) in enumerate(split_stores(self, data)):
        edge_index = getattr(store, "edge_index", None)
        if not isinstance(edge_index, Tensor) or not readable(edge_index):
            continue
        name = "edge_index" if type_of(store) is None else f"data[{type_of(store)}].edge_index"
        if edge_index.shape[:-1] != (2,) or not values.is_whole(edge_index):
            checked = checked_edge_index(_SPLIT, edge_index, (None, None), name=name)
            data = copy.copy(data)
            split_stores(self, data)[position][0].edge_index = checked
        elif getattr(self, "neg_sampling_ratio", 1) > 0:  # only the negatives depend on the counts
            check_edge_range(_SPLIT, edge_index, _sizes(store, data), name)
    return call(self, data)


def _sizes(store: Any, data: Any) -> Sizes:
    """Node counts, or None where PyG would only infer them from the edges themselves."""
    if type_of(store) is None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that it has to infer; upstream will say so itself
            try:
                return data.num_nodes, data.num_nodes
            except (RuntimeError, IndexError):  # inferring from a malformed edge_index
                return None, None
    source, target = (
        data[name].num_nodes if name in data.node_types else None
        for name in end_types(type_of(store))
    )
    return source, target


@PATCH.wraps("torch_geometric.utils:negative_sampling")
def _negatives(call: Callable[..., Tensor], edge_index: Any, num_nodes: Any, **rest: Any) -> Tensor:
    if readable(edge_index) and edge_index.shape[:-1] != (2,):
        edge_index = checked_edge_index(_NEGATIVES, edge_index, (None, None))
    elif readable(edge_index) and rest["num_neg_samples"] != 0:
        sides = sides_of(num_nodes)
        rows, columns = (None if size is None else int(size) for size in (sides[0], sides[-1]))
        warn_of_edge_range(
            _NEGATIVES, edge_index, (rows, columns), "may bar another pair from the draw"
        )
    return call(edge_index, num_nodes, **rest)


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.transforms import RandomLinkSplit

    data = Data(edge_index=torch.stack([torch.arange(20), torch.arange(1, 21)]), num_nodes=20)
    expect_refusal("edge_index", lambda: RandomLinkSplit()(data), "node 20 of 20 is accepted")
