"""Checks on ids and edge lists."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Callable, Optional, Tuple

import torch
from torch import Tensor

from ..core.site import Site
from . import bounds, memo, values
from .mode import is_captured, on_cpu

if TYPE_CHECKING:
    from ..core.errors import Kind

Sizes = Tuple[Optional[int], Optional[int]]
FROM_THE_END = "counts from the last node"
_UNLIMITED = 2**63


def check_ids(site: Site, name: str, ids: Tensor, limit: int | None, of: str = "nodes") -> None:
    """Refuse an id outside [0, limit). Without a limit, only negative ids are refused."""
    if ids.numel() == 0:
        return
    if not values.is_integer(ids):
        site.refuse(
            f"{name} has dtype {ids.dtype}, not an integer type",
            "Convert it with .long()",
            kind="wrong dtype",
            value=str(ids.dtype),
        )
    if not in_range(ids, (limit,)):
        refuse_range(site, name, ids, outside(ids, limit), limit, of)


def checked_edge_index(
    site: Site,
    edge_index: Tensor,
    sizes: Sizes,
    device: torch.device | None = None,
    name: str = "edge_index",
) -> Tensor:
    """Return `edge_index`, repaired if sloppy, once row i is known to lie in [0, sizes[i])."""
    shape = list(edge_index.shape)
    if device is not None and edge_index.device != device:
        site.refuse(
            f"{name} is on {edge_index.device} and the node features are on {device}; "
            "both must be on the same device",
            f"Move it with .to('{device}')",
            kind="wrong device",
            value=str(edge_index.device),
        )
    if is_sloppy_empty(edge_index):
        site.repair(
            name,
            f"has no edges but is a {edge_index.dtype} tensor of shape {shape}",
            "Write no edges as torch.empty(2, 0, dtype=torch.long)",
        )
        return torch.empty(2, 0, dtype=torch.long, device=edge_index.device)
    if not values.is_integer(edge_index):
        site.refuse(
            f"{name} has dtype {edge_index.dtype} but has to be of integer type",
            "Build it with dtype=torch.long",
            kind="wrong dtype",
            value=str(edge_index.dtype),
        )
    if len(shape) != 2 or shape[0] != 2:
        site.refuse(
            f"{name} has shape {shape} but has to be two-dimensional, with size '2' in the first "
            "dimension",
            "Transpose it with .t().contiguous()"
            if shape[1:] == [2]
            else "Stack the source ids on the target ids",
            kind="wrong shape",
            value=shape,
        )
    check_edge_range(site, edge_index, sizes, name)
    return edge_index


def report_transposed(site: Site, edge_index: Tensor, name: str = "edge_index") -> None:
    """For two columns and more than two rows. Three rows may also be two edges with a type each."""
    if len(edge_index) > 3:
        checked_edge_index(site, edge_index.long(), (None, None), name=name)
    problem = "has shape [3, 2], which is read as two edges and an extra row"
    site.warn(name, problem, "If it is three edges, transpose it with .t().contiguous()")


def is_sloppy_empty(edge_index: Tensor) -> bool:
    """Whether it has no edges, and not the shape or dtype of an edge list either."""
    return edge_index.numel() == 0 and not (
        edge_index.shape == (2, 0) and values.is_integer(edge_index)
    )


def is_edge_list(edge_index: Tensor) -> bool:
    """Whether it has a row of sources and one of targets, of any real dtype, and an edge."""
    return edge_index.dim() == 2 and edge_index.size(0) >= 2 and edge_index.size(1) > 0


def edges_in_range(edge_index: Tensor, sizes: Sizes) -> bool:
    if edge_index.numel() == 0:
        return True
    return in_range(
        edge_index, sizes[:1] if sizes[0] == sizes[1] and len(edge_index) == 2 else sizes
    )


def edges_outside(edge_index: Tensor, sizes: Sizes) -> Tensor:
    return torch.stack([outside(edge_index[row], sizes[row]) for row in (0, 1)])


def past_either_end(edge_index: Tensor, sizes: Sizes) -> Tensor:
    """The ids that indexing does not take. It counts a negative one from the end."""
    ids = edge_index[:2].long()
    return edges_outside(torch.max(ids, -1 - ids), sizes)


def check_edge_range(
    site: Site,
    edge_index: Tensor,
    sizes: Sizes,
    name: str = "edge_index",
    matters: Callable[[], Tensor] | None = None,
) -> None:
    """Refuse an id of row i outside [0, sizes[i]), if given only where `matters()` is true."""
    fault = _edge_fault(edge_index, sizes, matters)
    if fault is not None:
        refuse_range(site, name, edge_index, *fault, "nodes")


def _edge_fault(
    edge_index: Tensor, sizes: Sizes, matters: Callable[[], Tensor] | None
) -> tuple[Tensor, int | None] | None:
    """The ids out of range that matter, if any, and the limit of the first one's row."""
    if edges_in_range(edge_index, sizes):
        return None
    bad = edges_outside(edge_index, sizes)
    bad = bad if matters is None else bad & matters()
    return (bad, sizes[0 if bad[0].any() else 1]) if bad.any() else None


def checked_node_count(
    site: Site, row: Tensor, col: Tensor, num_nodes: int | None, start: Tensor | None = None
) -> int:
    """Check an edge list given as two vectors, and return `num_nodes` or the count it implies."""
    if row.dim() != 1 or row.shape != col.shape:
        problem = f"row has shape {list(row.shape)} and col {list(col.shape)}"
        site.refuse(
            problem,
            "Pass two vectors of the same length",
            kind="wrong shape",
            value=list(row.shape),
        )
    named = {"row": row, "col": col, **({} if start is None else {"start": start})}
    return checked_count(site, named, num_nodes)


def checked_count(
    site: Site, named: dict[str, Tensor], count: int | None, of: str = "nodes"
) -> int:
    """Check ids for one sync at most, and return `count` or the count that they imply."""
    filled = [ids for ids in named.values() if ids.numel() > 0]
    if count is not None and any(map(is_captured, filled)):
        return count
    end = bounds.end_of(filled, count) if all(map(values.is_integer, filled)) else math.inf
    if end > (_UNLIMITED if count is None else count):
        for name, ids in named.items():
            check_ids(site, name, ids, count, of)
    return int(end if count is None else count)


def check_pointers(site: Site, name: str, ptr: Tensor, limit: int, whole: bool = False) -> None:
    """Pointers into `limit` rows rise along their last dimension; `whole` ones cover all rows."""
    if ptr.numel() == 0:
        return

    def sound() -> bool:
        if ptr.dim() == 0 or not values.is_integer(ptr):
            return False
        first, last = ptr[..., 0].long(), ptr[..., -1].long()
        bad_ends = (first != 0) | (last != limit) if whole else (first < 0) | (last > limit)
        return not (bad_ends.any() | (ptr[..., 1:] < ptr[..., :-1]).any())  # one sync

    if memo.holds(ptr, (limit, whole), sound):
        return
    remedy = f"Pointers are integers that rise from 0 to the number of rows, here {limit}"
    if ptr.dim() == 0 or not values.is_integer(ptr):
        site.refuse(
            f"{name} is a {ptr.dtype} tensor of shape {list(ptr.shape)}",
            remedy,
            kind="wrong dtype" if ptr.dim() else "wrong shape",
            value=str(ptr.dtype) if ptr.dim() else [],
        )
    bad = outside(ptr, limit + 1)
    kind: Kind = "out of range"
    if not bad.any():
        kind = "not sorted"
        bad[..., 1:] = ptr[..., 1:] < ptr[..., :-1]
    if not bad.any():
        kind = "lengths disagree"
        bad[..., 0], bad[..., -1] = ptr[..., 0] != 0, ptr[..., -1] != limit
    site.indexing.refuse(
        values.first(name, ptr, bad), remedy, kind=kind, value=values.first_value(ptr, bad)
    )


def check_csr(site: Site, ptr: Tensor, ids: Tensor, limit: int | None, name: str = "col") -> None:
    """Check a compressed graph, once: each call on it reads only a small part."""

    def check() -> bool:
        check_pointers(site, f"the pointer array of {name}", ptr, len(ids))
        check_ids(site, name, ids, limit)
        return True

    memo.passes_once([ids, ptr], ("csr", limit), check)


def in_range(ids: Tensor, limits: tuple[int | None, ...]) -> bool:
    """`limits` has one entry for the whole tensor, or one for each of its first two rows."""
    is_below = values.within if on_cpu(ids) else bounds.all_below
    parts = [ids] if len(limits) == 1 else [ids[0], ids[1]]
    return all(is_below(part, _UNLIMITED if n is None else n) for part, n in zip(parts, limits))


def outside(ids: Tensor, limit: int | None) -> Tensor:
    ids = ids.long()
    return ids < 0 if limit is None else (ids < 0) | (ids >= limit)


def refuse_range(
    site: Site, name: str, ids: Tensor, bad: Tensor, limit: int | None, of: str
) -> None:
    kind, problem, remedy = _range_fault(name, ids, bad, limit, of)
    # Both phrases are what callers match in upstream's errors.
    site.refuse(
        f"{problem}, and others are out of bounds",
        remedy,
        kind=kind,
        value=values.first_value(ids, bad),
    )


def warn_of_range(
    site: Site, name: str, ids: Tensor, bad: Tensor, limit: int | None, of: str, effect: str
) -> None:
    """For ids out of range on which upstream's result is defined, as `effect` describes it."""
    _, problem, remedy = _range_fault(name, ids, bad, limit, of)
    site.warn(name, f"has an id that {effect}: {problem}", remedy)


def warn_of_edge_range(
    site: Site,
    edge_index: Tensor,
    sizes: Sizes,
    effect: str,
    name: str = "edge_index",
    matters: Callable[[], Tensor] | None = None,
) -> None:
    fault = _edge_fault(edge_index, sizes, matters)
    if fault is not None:
        warn_of_range(site, name, edge_index, *fault, "nodes", effect)


def _range_fault(
    name: str, ids: Tensor, bad: Tensor, limit: int | None, of: str
) -> tuple[Kind, str, str]:
    low, high = values.extremes(ids)
    kind: Kind = "id out of range"
    if low < 0:
        remedy = "Remove negative indices, such as a padding of -1"
    elif low >= 1 and high == limit:
        kind = "apparently 1-based"
        remedy = "If these ids count from 1, subtract 1"
    else:
        remedy = f"Correct the ids or the number of {of}; after taking a subset, relabel the ids"
    valid = "start at 0" if limit is None else f"for {limit} {of} are [0, {limit})"
    problem = f"{values.first(name, ids, bad)}, an index out of range: valid indices {valid}"
    return kind, problem, remedy
