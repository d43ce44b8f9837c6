"""Functions and layers that take a graph's rows to be adjacent, and there to be at least one."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards import indices
from ...guards.calls import one_call_on
from ...guards.failures import checked_call
from ...guards.groups import edge_between_graphs
from ...guards.mode import readable
from ...tensors import inverse
from ..expect import expect
from ._batches import by_graph, check_batch, is_unsorted, sorting_order
from ._layer_calls import trusting_its_own_ids

PATCH = Patch(__name__)
_UTILS = "torch_geometric.utils"
_ONE_GRAPH = "Remove the edges between graphs, or correct batch"


@PATCH.wraps(f"{_UTILS}:to_dense_batch")
def _to_dense(
    call: Callable[..., Any], x: Any, batch: Any, batch_size: Any, max_num_nodes: Any, **rest: Any
) -> Any:
    def run() -> Any:
        return call(x, batch, batch_size=batch_size, max_num_nodes=max_num_nodes, **rest)

    if not readable(batch):
        return run()
    site = PATCH.site("to_dense_batch")
    order = sorting_order(site, batch, x, batch_size)
    if order is not None:
        x = x[order]
        batch = batch[order]
    elif batch.numel() == 0 and not batch_size:
        shape = (0, max_num_nodes or 0)
        dense = x.new_full((*shape, *x.shape[1:]), rest["fill_value"]) + x.sum().to(x.dtype)
        return dense, torch.zeros(shape, dtype=torch.bool, device=x.device)
    return checked_call(batch, lambda: check_batch(site, batch, x, batch_size), run)


@PATCH.wraps(f"{_UTILS}:to_dense_adj")
def _to_dense_adj(call: Callable[..., Tensor], edge_index: Any, batch: Any, **rest: Any) -> Tensor:
    site = PATCH.site("to_dense_adj")
    problem = edge_between_graphs(edge_index, batch)
    if problem is not None:
        site.refuse(f"edge_index {problem}", _ONE_GRAPH, kind="bad value")
    if is_unsorted(batch) and readable(edge_index):
        edge_index, batch = by_graph(site, edge_index, batch, rest["batch_size"])[:2]
    return call(edge_index, batch, **rest)


@PATCH.wraps(f"{_UTILS}:unbatch")
def _unbatch(call: Callable[..., Any], src: Any, batch: Any, dim: int, **rest: Any) -> Any:
    if not readable(batch):
        return call(src, batch, dim, **rest)
    site = PATCH.site("unbatch")
    count = rest.get("batch_size")
    order = sorting_order(site, batch, src, count, dim)
    if order is not None:
        src = src.index_select(dim, order.to(src.device))
        batch = batch[order]
    elif batch.numel() == 0 and not count:
        return ()
    return checked_call(
        batch,
        lambda: check_batch(site, batch, src, count, dim),
        lambda: call(src, batch, dim, **rest),
    )


@PATCH.wraps(f"{_UTILS}:unbatch_edge_index")
def _unbatch_edges(call: Callable[..., Any], edge_index: Any, batch: Any, **rest: Any) -> Any:
    if not readable(batch) or not readable(edge_index):
        return call(edge_index, batch, **rest)
    site = PATCH.site("unbatch_edge_index")
    problem = edge_between_graphs(edge_index, batch)
    if problem is not None:
        site.warn("edge_index", problem, _ONE_GRAPH)
    edge_index, batch, _ = by_graph(
        site, edge_index, batch, rest.get("batch_size"), group_edges=True
    )
    count = rest.get("batch_size") or (int(batch[-1]) + 1 if len(batch) > 0 else 0)
    sizes = len(batch), len(batch)
    # Each id is shifted by the start of its source's graph.
    if count > 1 and indices.is_edge_list(edge_index):
        indices.warn_of_edge_range(site, edge_index, sizes, "is in no graph")
    parts = call(edge_index, batch, **rest) if edge_index.numel() > 0 else ()
    # It drops the last graphs if they have no edges.
    return (*parts, *[edge_index[:, :0]] * (count - len(parts)))


@PATCH.wraps(f"{_UTILS}:to_nested_tensor")
def _to_nested(call: Callable[..., Tensor], x: Any, batch: Any, **rest: Any) -> Tensor:
    used = batch if rest["ptr"] is None else None
    order = sorting_order(PATCH.site("to_nested_tensor"), used, x, rest["batch_size"])
    return call(x, batch, **rest) if order is None else call(x[order], batch[order], **rest)


@PATCH.wraps(f"{_UTILS}:shuffle_node")
def _shuffle(call: Callable[..., Any], x: Any, batch: Any, **rest: Any) -> Any:
    order = sorting_order(PATCH.site("shuffle_node"), batch if rest["training"] else None, x)
    if order is None:
        return call(x, batch, **rest)
    permutation = order[call(x[order], batch[order], **rest)[1]][inverse(order)]
    return x[permutation], permutation


@PATCH.wraps(
    *(f"torch_geometric.nn:{name}.forward" for name in ("DynamicEdgeConv", "GravNetConv", "XConv"))
)
def _on_points(call: Callable[..., Tensor], self: Any, x: Any, batch: Any, **rest: Any) -> Tensor:
    paired = isinstance(x, tuple) or isinstance(batch, tuple)
    sides, batches = (list(v) if isinstance(v, tuple) else [v] * (1 + paired) for v in (x, batch))
    if not all(map(readable, sides)):
        return call(self, x=x, batch=batch, **rest)
    site = PATCH.site(type(self).__name__)
    order = None
    with one_call_on(sides[0]):
        for side, ids in enumerate(batches):
            order = sorting_order(site, ids, sides[side])
            if order is not None:
                sides[side] = sides[side][order]
                batches[side] = ids[order]
                rest = {name: rows[order] for name, rows in rest.items()}  # XConv's pos
        if PATCH.holds("searches_with_pyg_lib"):  # which ignores strides
            sides = [side.contiguous() for side in sides]
            rest = {name: rows.contiguous() for name, rows in rest.items()}
        x, batch = (tuple(sides), tuple(batches)) if paired else (sides[0], batches[0])
        with trusting_its_own_ids(self, batches):  # the edges come from a search
            out = call(self, x=x, batch=batch, **rest)
    return out if order is None else out[inverse(order)]


@PATCH.wraps("torch_geometric.nn:GPSConv.forward")
def _with_attention(
    call: Callable[..., Tensor], self: Any, x: Any, edge_index: Any, batch: Any, **rest: Any
) -> Tensor:
    if not is_unsorted(batch):
        return call(self, x, edge_index, batch, **rest)
    site = PATCH.site("GPSConv")
    if not readable(edge_index):
        site.refuse(
            "'batch' is not sorted, and the adjacency is sparse",
            "Sort the nodes by graph",
            kind="not sorted",
        )
    edge_index, batch, order = by_graph(site, edge_index, batch, None)
    assert order is not None
    return call(self, x[order], edge_index, batch, **rest)[inverse(order)]


def reproduce() -> None:
    from torch_geometric.utils import to_dense_batch

    dense = to_dense_batch(torch.tensor([1.0, 20.0, 3.0, 40.0]), torch.tensor([0, 1, 0, 1]))[0]
    expect(dense.tolist() == [[1, 3], [20, 40]], f"rows are in the wrong graphs: {dense.tolist()}")
