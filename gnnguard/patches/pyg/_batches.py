"""Bring rows and edges into the order of their graphs."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...core.site import Site
from ...guards.failures import checked_call
from ...guards.groups import announce_unsorted, is_sorted
from ...guards.indices import check_ids, checked_edge_index
from ...guards.mode import readable
from ...tensors import inverse, stable_order


def check_batch(
    site: Site, batch: Tensor, rows: Tensor, count: int | None = None, dim: int = 0
) -> None:
    if list(batch.shape) != [rows.size(dim)]:
        problem = f"batch has shape {list(batch.shape)}, but there are {rows.size(dim)} rows"
        site.refuse(
            problem, "Give one graph id per row", kind="wrong shape", value=list(batch.shape)
        )
    check_ids(site, "batch", batch, count, "graphs")


def is_unsorted(batch: Any) -> bool:
    return readable(batch) and batch.dim() == 1 and not is_sorted(batch)


def sorting_order(
    site: Site, batch: Any, rows: Any, count: int | None = None, dim: int = 0
) -> Tensor | None:
    """If `batch` is unsorted, announce the repair and return the order that sorts it."""
    if not is_unsorted(batch) or not isinstance(rows, Tensor):
        return None
    check_batch(site, batch.long(), rows, count, dim)
    announce_unsorted(site, "batch", batch)
    return stable_order(batch)


def by_graph(
    site: Site, edge_index: Tensor, batch: Any, count: int | None, group_edges: bool = False
) -> tuple[Tensor, Any, Tensor | None]:
    """Relabel the nodes so that `batch`, or a pair of them, is sorted. Edges have any order."""
    batches = list(batch) if isinstance(batch, (tuple, list)) else [batch]
    sizes = len(batches[0]), len(batches[-1])
    if edge_index.numel() == 0 or any(map(is_unsorted, batches)):
        edge_index = checked_edge_index(site, edge_index, sizes)
    if group_edges:
        given = edge_index
        graphs = checked_call(
            given,
            lambda: checked_edge_index(site, given, (sizes[0], None)),
            lambda: batches[0][given[0]],
        )
        edge_index = edge_index if is_sorted(graphs) else edge_index[:, stable_order(graphs)]
    orders = [sorting_order(site, ids, ids, count) for ids in batches]
    if all(order is None for order in orders):
        return edge_index, batch, None
    rows = zip(edge_index.long(), (orders[0], orders[-1]))
    edge_index = torch.stack([row if order is None else inverse(order)[row] for row, order in rows])
    batches = [ids if order is None else ids[order] for ids, order in zip(batches, orders)]
    return edge_index, batches[0] if len(batches) == 1 else tuple(batches), orders[0]
