"""What the patches of RandomLinkSplit share."""

from __future__ import annotations

import importlib
from typing import Any, Callable

from torch import Tensor

from ...core.ledger import Ledger, View

TARGET = "torch_geometric.transforms:RandomLinkSplit.forward|__call__"


def split_stores(transform: Any, data: Any) -> list[tuple[Any, Any]]:
    """Each edge store that the transform will split, in order, with its reverse edge type."""
    if not hasattr(data, "edge_types"):
        return [(getattr(data, "_store", data), None)]
    types = getattr(transform, "edge_types", None)
    reverses = getattr(transform, "rev_edge_types", None)
    if not isinstance(types, list):
        types = [] if types is None else [types]
        reverses = [reverses]
    return [(data[edge_type], reverse) for edge_type, reverse in zip(types, reverses or ())]


def sides_of(num_nodes: Any) -> list[Any]:
    """`num_nodes` as one count, or as two for a bipartite graph."""
    paired = isinstance(num_nodes, (tuple, list)) or getattr(num_nodes, "ndim", 0) > 0
    return list(num_nodes[:2]) if paired else [num_nodes]


def wrap_randperm(ledger: Ledger, wrapper: Callable[..., Tensor]) -> None:
    """Send the transform's calls of torch.randperm, and no one else's, through `wrapper`."""
    module = importlib.import_module("torch_geometric.transforms.random_link_split")
    seen = module.torch

    def randperm(*args: Any, **kwargs: Any) -> Tensor:
        return wrapper(seen.randperm, *args, **kwargs)

    ledger.set(module, "torch", View(seen, randperm=randperm))
