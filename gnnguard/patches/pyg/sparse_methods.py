"""Scripts that never import torch_sparse call its methods on `ToSparseTensor`'s result."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.ledger import View
from ...core.patch import Patch
from ...guards.mode import eager
from ...standins.adjacency import adopt
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.wraps("torch_geometric.transforms:ToSparseTensor.forward|__call__")
def _transform(call: Callable[..., Any], self: Any, data: Any) -> Any:
    stores = [store for store in getattr(data, "edge_stores", ()) if "edge_index" in store]
    weighted = [self.attr is not None and self.attr in store for store in stores]
    result = call(self, data)
    if getattr(self, "layout", None) is None and eager():  # a layout asks for torch's tensor
        for store, has_weights in zip(stores, weighted):
            adopt(store.adj_t, has_weights)
    return result


@PATCH.wraps("torch_geometric.loader.utils:filter_edge_store_")
def _sampled_edges(call: Callable[..., Any], store: Any, **rest: Any) -> Any:
    """The loaders read two things from `adj_t`. Converting it would cost all edges per batch."""
    adj_t = store.get("adj_t")
    if not isinstance(adj_t, Tensor) or adj_t.layout == torch.strided:
        return call(store, **rest)
    matrix = View(adj_t, device=lambda: adj_t.device, storage=View(None, value=adj_t.values))
    items = {**dict(store.items()), "adj_t": matrix}.items
    return call(View(store, items=items), **rest)


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.transforms import ToSparseTensor

    data = ToSparseTensor()(Data(edge_index=torch.tensor([[0, 1, 0], [1, 0, 2]]), num_nodes=3))
    dense = data.adj_t.to_symmetric().to_dense().tolist()
    expect(dense == [[0, 1, 1], [1, 0, 0], [1, 0, 0]], f"not the symmetric graph: {dense}")
