"""Functions that make edges undirected by adding each one's reverse, also that of a self-loop."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.ledger import globals_of
from ...core.patch import Patch
from ...guards.mode import on_cpu, readable
from ..expect import expect

PATCH = Patch(__name__)


@PATCH.wraps("torch_geometric.transforms:RandomLinkSplit._split")
def _split(
    call: Callable[..., Any], self: Any, store: Any, is_undirected: bool, **rest: Any
) -> Any:
    before = dict(store.items())
    result = call(self, store, is_undirected=is_undirected, **rest)
    edges = store.edge_index
    if is_undirected and readable(edges):
        kept = edges[0] != edges[1]
        kept[: len(kept) // 2] = True
        if not kept.all():
            PATCH.site("RandomLinkSplit").stepped_in()
            for name, value in list(store.items()):
                if value is not before.get(name):
                    store[name] = edges[:, kept] if name == "edge_index" else value[kept]
    return result


def _may_double(edge_index: Any, p: float, force_undirected: bool, training: bool) -> bool:
    if not (force_undirected and training and 0 < p <= 1):
        return False
    if type(edge_index) is not Tensor or not readable(edge_index) or edge_index.shape[:-1] != (2,):
        return False
    return not on_cpu(edge_index) or bool((edge_index[0] == edge_index[1]).any())


def _both_ways(name: str, edges: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
    """The drawn edges from low to high and then back, and their ids, for a single sync."""
    if on_cpu(edges):
        PATCH.site(name).stepped_in()
    chosen = torch.stack([edges[0] <= edges[1], edges[0] < edges[1]]) & drawn
    is_back, ids = chosen.nonzero().t()
    kept = edges[:, ids]
    return torch.where(is_back.bool(), kept.flip(0), kept), ids.contiguous()


@PATCH.wraps("torch_geometric.utils:dropout_edge")
def _dropout_edge(
    call: Callable[..., Any], edge_index: Any, p: float, force_undirected: bool, training: bool
) -> Any:
    if not _may_double(edge_index, p, force_undirected, training):
        return call(edge_index, p, force_undirected, training)
    return _both_ways("dropout_edge", edge_index, call(edge_index, p)[1])


@PATCH.wraps("torch_geometric.utils:dropout_adj")
def _dropout_adj(call: Callable[..., Any], edge_index: Any, edge_attr: Any, **rest: Any) -> Any:
    if not _may_double(edge_index, rest["p"], rest["force_undirected"], rest["training"]):
        return call(edge_index, edge_attr, **rest)
    drawn = globals_of(call)["dropout_edge"](edge_index, rest["p"])[1]
    edges, ids = _both_ways("dropout_adj", edge_index, drawn)
    return edges, None if edge_attr is None else edge_attr[ids]


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.transforms import RandomLinkSplit

    loops = Data(edge_index=torch.arange(10).repeat(2, 1), num_nodes=10)
    train = RandomLinkSplit(0, 0, is_undirected=True, neg_sampling_ratio=0.0)(loops)[0]
    expect(train.num_edges == 10, f"10 self-loops become {train.num_edges}")
