"""coalesce and sort_edge_index, which order by `major * num_nodes + minor` in the ids' type."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.site import Site
from ...guards import indices, values


def in_order(
    site: Site, call: Callable[..., Any], edge_index: Tensor, arguments: dict[str, Any]
) -> Any:
    count = None if arguments["num_nodes"] is None else int(arguments["num_nodes"])
    in_range = indices.edges_in_range(edge_index, (count, count))
    if in_range and edge_index.dtype == torch.long:
        return call(edge_index=edge_index, **arguments)
    if not values.is_whole(edge_index[:2]):
        return call(edge_index=edge_index, **arguments)

    low, high = map(int, values.extremes(edge_index[:2]))
    greatest_key = (max(high, -low) + 1) * (high + 1 if count is None else count)
    if (
        greatest_key > _greatest_exact(edge_index.dtype)
        and type(edge_index) is Tensor
        and values.is_whole(edge_index)
    ):
        site.stepped_in()
        wide = in_order(site, call, edge_index.long(), arguments)
        return _with_edges(wide, lambda edges: edges.to(edge_index.dtype))
    result = call(edge_index=edge_index, **arguments)
    if in_range:
        return result

    # An id out of range does harm only if it makes keys collide or change places.
    def true_keys(edges: Tensor) -> Tensor:
        major, minor = (0, 1) if arguments["sort_by_row"] else (1, 0)
        return (edges[major].long() - low) * (high - low + 1) + edges[minor].long() - low

    keys = true_keys(result[0] if isinstance(result, tuple) else result)
    if site.name == "coalesce" and len(keys) < len(true_keys(edge_index).unique()):
        indices.check_edge_range(site, edge_index, (count, count))
    if (keys[1:] >= keys[:-1]).all():
        return result
    if site.name == "coalesce" or type(edge_index) is not Tensor:
        indices.warn_of_edge_range(
            site, edge_index, (count, count), "leaves the result out of order"
        )
        return result
    problem = (
        f"has ids from {low} to {high} and num_nodes is {count}, which would leave it unsorted"
    )
    site.repair("edge_index", problem, "Pass ids from 0 to num_nodes - 1")
    shifted = call(edge_index=edge_index - low, **{**arguments, "num_nodes": high - low + 1})
    return _with_edges(shifted, lambda edges: edges + low)


def _greatest_exact(dtype: torch.dtype) -> float:
    if dtype in (torch.long, torch.bool):  # there is no wider type, or it is no arithmetic one
        return float("inf")
    return 2 / torch.finfo(dtype).eps if dtype.is_floating_point else torch.iinfo(dtype).max


def _with_edges(result: Any, change: Callable[[Tensor], Tensor]) -> Any:
    return (change(result[0]), *result[1:]) if isinstance(result, tuple) else change(result)
