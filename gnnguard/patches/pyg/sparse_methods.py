"""Scripts that never import torch_sparse call its methods on `ToSparseTensor`'s result."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.mode import eager
from ...standins.adjacency import adopt, as_sparse_tensor
from .. import sparse_in_pyg
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("sampling adj_t")


@PATCH.wraps("torch_geometric.transforms:ToSparseTensor.forward|__call__")
def _transform(call: Callable[..., Any], self: Any, data: Any) -> Any:
    stores = [store for store in getattr(data, "edge_stores", ()) if "edge_index" in store]
    weighted = [self.attr is not None and self.attr in store for store in stores]
    result = call(self, data)
    if getattr(self, "layout", None) is None and eager():  # a layout asks for torch's tensor
        for store, has_weights in zip(stores, weighted):
            adopt(store.adj_t, has_weights)
    return result


@PATCH.wraps("torch_geometric.sampler.utils:to_csc")
def _compressed(call: Callable[..., Any], data: Any, **rest: Any) -> Any:
    _convert_for_sampling(data)
    return call(data, **rest)


@PATCH.wraps("torch_geometric.loader:ShaDowKHopSampler.__init__")
def _shadow(call: Callable[..., None], self: Any, data: Any, **rest: Any) -> None:
    if getattr(data, "edge_index", None) is None:
        _convert_for_sampling(data)
    call(self, data, **rest)


@PATCH.wraps("torch_geometric.loader:NeighborSampler.__init__")
def _layer_wise(call: Callable[..., None], self: Any, edge_index: Any, **rest: Any) -> None:
    call(self, _matrix(edge_index) if _is_torchs(edge_index) else edge_index, **rest)


def _is_torchs(adj_t: Any) -> bool:
    return isinstance(adj_t, Tensor) and adj_t.layout != torch.strided and sparse_in_pyg.is_in_use()


def _matrix(adj_t: Tensor) -> Any:
    """No sampler takes torch's tensor, so this program was written for torch_sparse."""
    sparse_in_pyg.import_stand_in()
    _SITE.stepped_in()
    return as_sparse_tensor(adj_t)


def _convert_for_sampling(store: Any) -> None:
    """In place, since a loader reads the program's own graph again for each batch."""
    if not _is_torchs(getattr(store, "adj_t", None)):
        return
    matrix = _matrix(store.adj_t)
    for name, value in store.to_dict().items():
        has_rows = name not in ("edge_index", "adj_t") and isinstance(value, Tensor) and value.dim()
        if has_rows and len(value) > matrix.nnz() and store.is_edge_attr(name):
            _SITE.refuse(
                f"{name} has {len(value)} rows, and adj_t has {matrix.nnz()} entries",
                "ToSparseTensor merges repeated edges unless the program imports torch_sparse "
                "before it, so add that import",
                kind="wrong shape",
                value=list(value.shape),
            )
    store.adj_t = matrix


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.transforms import ToSparseTensor

    data = ToSparseTensor()(Data(edge_index=torch.tensor([[0, 1, 0], [1, 0, 2]]), num_nodes=3))
    dense = data.adj_t.to_symmetric().to_dense().tolist()
    expect(dense == [[0, 1, 1], [1, 0, 0], [1, 0, 0]], f"not the symmetric graph: {dense}")
