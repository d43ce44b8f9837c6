"""Transforms that change `edge_index` and only some of the attributes of its edges."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import numpy
import torch
from torch import Tensor
from torch_geometric.utils import scatter

from ...core.patch import Patch
from ...core.site import Site
from ...graph.negatives import first_seen
from ...guards.mode import readable
from ...guards.names import sounds_like_edges
from ...tensors import stable_order
from ..expect import expect
from ._attributes import is_surely_per_edge, per_edge, taken, warn_of_doubt
from ._internals import plain_ids

PATCH = Patch(__name__)
_SUMMED = ("edge_weight", "edge_attr")


class _Change(NamedTuple):
    site: Site
    store: Any
    old_edges: Tensor
    left_behind: dict[str, Any]
    reduce: str


class _Rule(NamedTuple):
    follow: Callable[[_Change], None]  # how the edges change
    handled: Callable[[Any], list[str]]  # the attributes that the transform sees to itself
    since: str | None = None
    makes_nodes_of_edges: bool = False


def _kept_in_order(change: _Change) -> None:
    """The n-th copy of an edge is still its n-th copy."""
    edges = change.store.edge_index
    if _has_only_grown(change):
        origins = torch.arange(edges.size(1), device=edges.device)
    else:
        old, new = _pair_numbers(change)
        copies = [_numbered_copies(side, len(old) + len(new)) for side in (old, new)]
        origins = first_seen(torch.cat(copies))[len(old) :]
    for name, value in change.left_behind.items():
        change.store[name] = _rows(change, name, value, origins)


def _has_only_grown(change: _Change) -> bool:
    return _are_equal(change.store.edge_index[:, : change.old_edges.size(1)], change.old_edges)


def _merged(change: _Change) -> None:
    """All copies of an edge have become one."""
    old, new = _pair_numbers(change)
    for name, value in change.left_behind.items():
        if name in _SUMMED and isinstance(value, Tensor):
            value = scatter(value, old.to(value.device), 0, len(old), change.reduce)
        elif not _is_same(taken(value, old), value):
            change.site.repair(
                name,
                "differs between copies of an edge that are merged, so the first one's is kept",
                "Merge it yourself with torch_geometric.utils.coalesce",
            )
        change.store[name] = _rows(change, name, value, new)


def _replaced(change: _Change) -> None:
    for name in change.left_behind:
        if (name.startswith("edge_") and "label" not in name) or name == "e_id":
            problem = "describes the edges that are replaced, so it is dropped"
            change.site.repair(name, problem, "Delete or rename it beforehand")
            del change.store[name]
        else:
            change.site.warn(
                name, "still describes the edges that were replaced", "Delete it beforehand"
            )


def _pair_numbers(change: _Change) -> tuple[Tensor, Tensor]:
    """For each old and new edge, where its pair of nodes first occurs among old and then new."""
    both = change.old_edges, change.store.edge_index
    pairs = torch.cat([plain_ids(edges)[:2].long() for edges in both], 1)
    numbers = first_seen(first_seen(pairs[0]) * pairs.size(1) + first_seen(pairs[1]))
    return numbers[: change.old_edges.size(1)], numbers[change.old_edges.size(1) :]


def _numbered_copies(numbers: Tensor, limit: int) -> Tensor:
    order = stable_order(numbers)
    places = torch.arange(len(numbers), device=numbers.device)
    ranks = torch.empty_like(places).scatter_(0, order, places - first_seen(numbers[order]))
    return ranks * limit + numbers


def _rows(change: _Change, name: str, value: Any, origins: Tensor) -> Any:
    """`value[origins]`. An origin past its end is an added edge."""
    count = len(value)
    if not (origins >= count).any():
        return taken(value, origins)
    if "label" in name:
        change.site.warn(name, "has no rows for the added edges", "Set it after this transform")
        return value
    filler = 1 if name == "edge_weight" else 0
    change.site.repair(
        name,
        f"has no rows for the added edges, so they get {filler}",
        "Set it after this transform, or delete it beforehand",
    )
    if isinstance(value, Tensor):
        value = torch.cat([value, value.new_full((1, *value.shape[1:]), filler)])
    elif isinstance(value, numpy.ndarray):
        value = numpy.concatenate([value, numpy.full((1, *value.shape[1:]), filler, value.dtype)])
    else:
        value = [*value, filler]
    return taken(value, origins.clamp(max=count))


def _is_same(first: Any, second: Any) -> bool:
    if isinstance(first, Tensor):
        return bool(((first == second) | (first.isnan() & second.isnan())).all())
    return all(a is b or numpy.array_equal(a, b) for a, b in zip(first, second))


def _own_attr(transform: Any) -> list[str]:
    return [transform.attr]


_TRANSFORMS = {
    "AddSelfLoops": _Rule(_kept_in_order, _own_attr),
    "AddRemainingSelfLoops": _Rule(_kept_in_order, _own_attr, since="2.4"),
    "RemoveSelfLoops": _Rule(_kept_in_order, _own_attr, since="2.6"),
    "GCNNorm": _Rule(_kept_in_order, lambda _: ["edge_weight"]),
    "HalfHop": _Rule(_kept_in_order, lambda _: [], since="2.4"),
    "RemoveDuplicatedEdges": _Rule(_merged, lambda transform: transform.keys),
    "TwoHop": _Rule(_merged, lambda _: ["edge_attr"]),
    "LineGraph": _Rule(_replaced, lambda _: ["edge_attr"], makes_nodes_of_edges=True),
    **dict.fromkeys(("KNNGraph", "RadiusGraph", "GDC"), _Rule(_replaced, lambda _: ["edge_attr"])),
    **dict.fromkeys(("FaceToEdge", "Delaunay"), _Rule(_replaced, lambda _: [])),
}


def _in_step(
    site: Site, rule: _Rule, owner: Any, stores: list[Any], reduce: str, call: Callable[[], Any]
) -> Any:
    """`call`, a method of `owner`, changes the stores in place."""
    changes = [
        _Change(site, store, edges, per_edge(store, rule.handled(owner)), reduce)
        for store in stores
        for edges in [store.get("edge_index")]
        if readable(edges) and edges.dim() == 2
    ]
    result = call()
    for change in changes:
        edges = change.store.get("edge_index")
        if not change.left_behind or edges is None or _are_equal(edges, change.old_edges):
            continue
        if rule.makes_nodes_of_edges and change.store.num_nodes == change.old_edges.size(1):
            continue  # they describe the new nodes
        _leave_the_doubtful(change)
        if change.left_behind:
            site.stepped_in()
            rule.follow(change)
    return result


def _leave_the_doubtful(change: _Change) -> None:
    doubtful = [name for name in change.left_behind if not is_surely_per_edge(change.store, name)]
    have_moved = doubtful and not _has_only_grown(change)
    for name in doubtful:
        if len(change.left_behind.pop(name)) > 1 and (have_moved or sounds_like_edges(name)):
            warn_of_doubt(change.site, name)


def _are_equal(edges: Tensor, others: Tensor) -> bool:
    return edges.shape == others.shape and bool((edges == others.to(edges.device)).all())


def _following(site: Site, rule: _Rule) -> Callable[..., Any]:
    def transform(call: Callable[..., Any], self: Any, data: Any) -> Any:
        stores = getattr(data, "edge_stores", [])
        reduce = getattr(self, "reduce", "sum")
        return _in_step(site, rule, self, stores, reduce, lambda: call(self, data))

    return transform


for _name, _rule in _TRANSFORMS.items():
    PATCH.wraps(f"torch_geometric.transforms:{_name}.forward|__call__", since=_rule.since)(
        _following(PATCH.site(_name), _rule)
    )


@PATCH.wraps("torch_geometric.data.storage:EdgeStorage.coalesce")
def _coalesce(call: Callable[..., Any], self: Any, reduce: str) -> Any:
    site = PATCH.site("Data.coalesce")
    rule = _Rule(_merged, lambda _: ["edge_attr"] if reduce in ("sum", "add") else [])  # it sums
    return _in_step(site, rule, self, [self], reduce, lambda: call(self, reduce))


@PATCH.wraps("torch_geometric.transforms:ToSparseTensor.forward|__call__")
def _to_matrix(call: Callable[..., Any], self: Any, data: Any) -> Any:
    """torch's sparse tensors merge the copies of an edge."""
    attributes = [
        (store, name, len(value))
        for store in getattr(data, "edge_stores", [])
        if self.remove_edge_index and readable(store.get("edge_index"))
        for name, value in per_edge(store, [self.attr]).items()
        if is_surely_per_edge(store, name)
    ]
    result = call(self, data)
    for store, name, rows in attributes:
        if isinstance(store.adj_t, Tensor) and store.adj_t._nnz() < rows:
            PATCH.site("ToSparseTensor").warn(
                name,
                f"has {rows} rows, and the repeated edges merge into {store.adj_t._nnz()} entries",
                "Call data.coalesce() first",
            )
    return result


def reproduce() -> None:
    from torch_geometric.data import Data

    data = Data(edge_index=torch.tensor([[2, 0], [0, 1]]), num_nodes=3)
    data.edge_type = torch.tensor([7, 8])
    expect(data.coalesce().edge_type.tolist() == [8, 7], "edges are sorted without their types")
