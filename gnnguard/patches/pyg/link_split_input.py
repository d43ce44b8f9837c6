"""RandomLinkSplit and negative_sampling with a malformed edge_index."""

from __future__ import annotations

import copy
import warnings
from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.indices import Sizes, checked_edge_index
from ...guards.mode import readable
from .._expect import expect_refusal
from ._link_split import TARGET, split_stores

PATCH = Patch(__name__)
_SPLIT, _NEGATIVES = PATCH.entry("RandomLinkSplit"), PATCH.entry("negative_sampling")


@PATCH.wraps(TARGET, optional=True)
def _split(call: Callable[..., Any], self: Any, data: Any) -> Any:
    for position, (store, _) in enumerate(split_stores(self, data)):
        edge_index = getattr(store, "edge_index", None)
        if not isinstance(edge_index, Tensor) or not readable(edge_index):
            continue
        name = "edge_index" if store._key is None else f"data[{store._key}].edge_index"
        checked = checked_edge_index(_SPLIT, edge_index, _sizes(store, data), name=name)
        if checked is not edge_index:
            data = copy.copy(data)
            split_stores(self, data)[position][0].edge_index = checked
    return call(self, data)


def _sizes(store: Any, data: Any) -> Sizes:
    """Node counts, or None where PyG would only infer them from the edges themselves."""
    if store._key is None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that it has to infer; upstream will say so itself
            try:
                return data.num_nodes, data.num_nodes
            except (RuntimeError, IndexError):  # inferring from a malformed edge_index
                return None, None
    source, target = (
        data[name].num_nodes if name in data.node_types else None
        for name in (store._key[0], store._key[-1])
    )
    return source, target


@PATCH.wraps("torch_geometric.utils:negative_sampling")
def _negatives(call: Callable[..., Tensor], edge_index: Any, num_nodes: Any, **rest: Any) -> Tensor:
    if readable(edge_index):
        pair = num_nodes if isinstance(num_nodes, (tuple, list)) else (num_nodes, num_nodes)
        rows, columns = (None if size is None else int(size) for size in pair[:2])
        edge_index = checked_edge_index(_NEGATIVES, edge_index, (rows, columns))
    return call(edge_index, num_nodes, **rest)


def reproduce() -> None:
    from torch_geometric.utils import negative_sampling

    edges = torch.tensor([[0, 1], [1, 9]])
    expect_refusal("edge_index", lambda: negative_sampling(edges, 5), "node 9 of 5 is accepted")
