"""Checks on the index or pointers that assign items to groups."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..core.site import Site
from ..tensors import as_array, is_in_memory
from . import memo
from .indices import check_ids, check_pointers, checked_count, is_edge_list
from .mode import on_cpu, readable

SORTED = "sorted"  # a question for `memo`
LISTED_SIZE = 200  # up to here a Python list is quicker than any tensor op


def check_group_index(
    site: Site, src: Tensor, index: Tensor, dim: int, count: int | None, name: str = "index"
) -> None:
    """`index` assigns the items along `dim` of `src` to `count` groups."""
    if _has_items(site, src, index, dim, name):
        check_ids(site, name, index, count, "groups")


def checked_group_count(
    site: Site, src: Tensor, index: Tensor, dim: int, count: int | None
) -> int | None:
    """As `check_group_index`. Without a `count`, the same look at the ids finds it if it can."""
    if count is None and _has_items(site, src, index, dim, "index"):
        return checked_count(site, {"index": index}, None, "groups")
    check_group_index(site, src, index, dim, count)
    return count


def _has_items(site: Site, src: Tensor, index: Tensor, dim: int, name: str) -> bool:
    """Whether there are ids to check. Refuses shapes and devices that do not go together."""
    if not readable(index) or not readable(src):
        return False
    if not -src.dim() <= dim < src.dim():
        site.refuse(
            f"dim is {dim} and src has {src.dim()} dimensions",
            "Choose one of them",
            kind="out of range",
            value=dim,
        )
    items = (
        index.size(0 if index.dim() == 1 else dim % src.dim())
        if index.dim() in (1, src.dim())
        else 1
    )
    together = index.device == src.device
    if not together or items not in (1, src.size(dim)):
        site.refuse(
            f"{name} has shape {list(index.shape)} on {index.device}, and src has {src.size(dim)} "
            f"items in dimension {dim} on {src.device}",
            "Give one id per item, on the same device",
            kind="wrong shape" if together else "wrong device",
            value=list(index.shape) if together else str(index.device),
        )
    return src.numel() > 0


def check_group_pointers(
    site: Site, name: str, ptr: Tensor, src: Tensor, dim: int | None = None
) -> None:
    """By default the last dimension of `ptr` counts along the same dimension of `src`."""
    if readable(ptr) and readable(src) and 0 < ptr.dim() <= src.dim():
        check_pointers(site, name, ptr, src.size(ptr.dim() - 1 if dim is None else dim))


def is_sorted(ids: Tensor) -> bool:
    """Along the last dimension."""

    def check() -> bool:
        if ids.dim() == 1 and len(ids) <= LISTED_SIZE:
            listed = ids.tolist()
            return listed == sorted(listed)
        if is_in_memory(ids):
            array = as_array(ids)
            return not (array[..., 1:] < array[..., :-1]).any()
        return not (ids[..., 1:] < ids[..., :-1]).any()

    return memo.holds(ids, SORTED, check)


def edge_between_graphs(edge_index: Any, batch: Any) -> str | None:
    """The first one, in words. Ids that are out of range are another guard's."""
    if not (readable(edge_index) and readable(batch) and on_cpu(batch)):
        return None
    if not is_edge_list(edge_index) or batch.dim() != 1:
        return None
    try:
        sources, targets = (batch.index_select(0, edge_index[row]) for row in (0, 1))
    except (RuntimeError, IndexError):
        return None
    if torch.equal(sources, targets):
        return None
    place = int((sources != targets).nonzero()[0])
    return (
        f"has an edge from graph {int(sources[place])} to graph {int(targets[place])}: "
        f"edge_index[:, {place}] is {edge_index[:2, place].tolist()}"
    )


def announce_unsorted(site: Site, name: str, batch: Tensor) -> None:
    drop = int((batch[1:] < batch[:-1]).nonzero()[0]) + 1
    site.repair(
        f"'{name}'",
        f"is not sorted ({name}[{drop}] is {int(batch[drop])}, after {int(batch[drop - 1])})",
        "Sort the rows by graph",
    )
