"""RandomLinkSplit: edges stored in one direction, and pairs that end up in two splits."""

from __future__ import annotations

import copy
from typing import Any, Callable

import numpy
import torch
from torch import Tensor

from ...core.ledger import View, globals_of, with_globals
from ...core.patch import Patch, upstream_function
from ...core.router import no_fault, prefers_own, route
from ...graph.negatives import Pairs, first_seen, new_keys, sample_pairs
from ...guards.mode import readable
from ...tensors import stable_order
from ..expect import expect
from ._link_split import TARGET, split_stores

PATCH = Patch(__name__)
_SITE = PATCH.site("RandomLinkSplit")


@PATCH.wraps(TARGET, rebinds=["torch", "negative_sampling"])
def _split(call: Callable[..., Any], self: Any, data: Any) -> Any:
    stores = split_stores(self, data)
    if not stores or not all(_has_ids(getattr(store, "edge_index", None)) for store, _ in stores):
        return call(self, data)
    data = copy.copy(data)
    # Per store: its pairs, and the keys of the edges that get shuffled.
    spaces = []
    pools = []
    for store, reverse in split_stores(self, data):
        own_reverse = reverse is None or data[reverse] is store
        undirected = self.is_undirected and not store.is_bipartite() and own_reverse
        edges = store.edge_index
        top = int(edges.max()) + 1 if edges.numel() > 0 else 0
        spaces.append(Pairs(top, top, False, undirected))
        shuffled = torch.arange(edges.size(1), device=edges.device)
        if undirected:
            store.edge_index = edges = _with_low_to_high(spaces[-1], edges)
            shuffled = shuffled[edges[0] <= edges[1]]
        pools.append(_identities(store, shuffled, spaces[-1].keys(edges)[shuffled]))

    seen, negative_sampling = (globals_of(call)[name] for name in ("torch", "negative_sampling"))
    stock = upstream_function(negative_sampling) is negative_sampling  # or else the program's own

    def randperm(n: int, **options: Any) -> Tensor:
        return _with_copies_together(self, seen.randperm(n, **options), pools.pop(0))

    remaining = [space.undirected and stock for space in spaces]

    def negatives(edges: Tensor, size: Any, num_neg_samples: int, **options: Any) -> Tensor:
        def upstream() -> Tensor:
            return negative_sampling(edges, size, num_neg_samples=num_neg_samples, **options)

        def own() -> Tensor:
            pairs = Pairs(size, size, False, True)  # unordered from the start: nothing to separate
            taken = pairs.keys(edges)[edges[0] <= edges[1]]
            return pairs.edges(sample_pairs(_SITE, pairs, taken, num_neg_samples))

        return route(_SITE, no_fault, upstream, own) if remaining.pop(0) else upstream()

    replaced = {"torch": View(seen, randperm=randperm), "negative_sampling": negatives}
    splits = with_globals(call, **replaced)(self, data)
    for position, ((store, _), space) in enumerate(zip(split_stores(self, data), spaces)):
        if space.undirected and stock and not prefers_own():
            parts = [split_stores(self, split)[position][0] for split in splits]
            _separate_negatives(self, store, parts)
    return splits


def _has_ids(edges: Any) -> bool:
    return readable(edges) and edges.shape[:-1] == (2,) and (edges.numel() == 0 or edges.min() >= 0)


def _identities(store: Any, positions: Tensor, keys: Tensor) -> Tensor | None:
    """A number per edge that only its copies share, or None if no edge has any.

    Edges between the same nodes that differ in an attribute are different facts, not copies.
    """
    firsts = first_seen(keys)
    repeated = (firsts.bincount()[firsts] > 1).nonzero()[:, 0]
    if len(repeated) == 0:
        return None
    rows = positions[repeated]
    columns = [firsts[repeated]]
    for name, value in store.items():
        if name == "edge_index" or not store.is_edge_attr(name) or len(value) != store.num_edges:
            continue
        if not isinstance(value, Tensor):
            texts = numpy.array([str(value[row]) for row in rows.tolist()])
            columns.append(rows.new_tensor(numpy.unique(texts, return_inverse=True)[1].tolist()))
        elif value.numel() > 0 and value.layout == torch.strided:
            table = value.detach()[rows]
            table = torch.stack([table.real, table.imag], 1) if table.is_complex() else table
            table = table.reshape(len(rows), -1)
            columns.append(table.unique(dim=0, return_inverse=True)[1].to(rows.device))
    firsts[repeated] = len(keys) + torch.stack(columns, 1).unique(dim=0, return_inverse=True)[1]
    return firsts


def _with_low_to_high(pairs: Pairs, edges: Tensor) -> Tensor:
    """Upstream keeps only edges with row <= col, so turn around those that have no such twin."""
    keys = pairs.keys(edges)
    falling = edges[0] > edges[1]
    lone = keys[falling][new_keys(keys[~falling], keys[falling])]
    if len(lone) == 0:
        return edges
    turned = falling & torch.isin(keys, lone)
    example = tuple(edges[:, turned][:, 0].tolist())
    _SITE.repair(
        "edge_index",
        f"has the edge {example} without its reverse, though is_undirected is set",
        "Apply to_undirected first",
    )
    return torch.where(turned, edges.flip(0), edges)


def _with_copies_together(transform: Any, shuffled: Tensor, keys: Tensor | None) -> Tensor:
    """Put all copies of a repeated edge into one split, as far as the sizes allow."""
    if keys is None:
        return shuffled
    val, test = (
        int(n * len(keys)) if isinstance(n, float) else n
        for n in (transform.num_val, transform.num_test)
    )
    ends = shuffled.new_tensor([len(keys) - val - test, len(keys) - test])
    places = torch.arange(len(keys), device=keys.device)
    firsts = first_seen(keys[shuffled])
    split = torch.searchsorted(ends, firsts, right=True)
    if torch.equal(split, torch.searchsorted(ends, places, right=True)):
        return shuffled
    _SITE.stepped_in()

    # Each edge's copies go to the random place of the one that is stored first.
    anchors = torch.empty_like(places).scatter_(0, shuffled, places)[first_seen(keys)]
    order = stable_order(anchors)
    for end in ends.tolist():  # a run of copies across a border trades places with single edges
        runs = anchors[order]
        if 0 < end < len(keys) and runs[end - 1] == runs[end]:
            overhang = (runs[:end] == runs[end]).nonzero()[:, 0]
            singles = (anchors.bincount()[runs[end:]] == 1).nonzero()[: len(overhang), 0] + end
            overhang = overhang[: len(singles)]
            order[overhang], order[singles] = order[singles], order[overhang]
    return order


def _separate_negatives(transform: Any, whole: Any, parts: list[Any]) -> None:
    """Upstream draws directed negatives. Replace those whose reverse is an edge or used before."""
    count = whole.size(0)
    pairs = Pairs(count, count, False, True)
    directed = Pairs(count, count, False, False)
    label = f"neg_{transform.key}" if transform.split_labels else transform.key
    parts = [part for part in reversed(parts) if f"{label}_index" in part]
    lists = [part[f"{label}_index"] for part in parts]
    if not lists:
        return
    every = torch.cat(lists, 1)
    real = whole.edge_index
    keys = torch.cat([pairs.keys(real), pairs.keys(every)])
    owners = torch.cat(
        [torch.full((edges.size(1),), i) for i, edges in enumerate([real, *lists])]
    ).to(keys.device)
    clashes = (owners[first_seen(keys)] != owners)[real.size(1) :]
    clashes &= (
        torch.cat(
            [
                part[label] if part[label].dim() == 1 else part[label].flatten(1)[:, 0]
                for part in parts
            ]
        )
        == 0
    )
    if not clashes.any():
        return
    # In a split without negatives, the label 0 is one of the user's classes.
    suspects = clashes.nonzero()[:, 0]
    suspects = suspects[~torch.isin(directed.keys(every[:, suspects]), directed.keys(real))]
    if len(suspects) == 0:
        return
    _SITE.stepped_in()
    fresh = sample_pairs(_SITE, pairs, keys, len(suspects), aside=True)
    every[:, suspects[: len(fresh)]] = pairs.edges(fresh).to(every.dtype)
    kept = torch.ones_like(clashes)
    kept[suspects[len(fresh) :]] = False  # no unused pair is left for these
    sizes = [edges.size(1) for edges in lists]
    for part, edges, mask in zip(parts, every.split(sizes, 1), kept.split(sizes)):
        part[f"{label}_index"], part[label] = edges[:, mask], part[label][mask]


def reproduce() -> None:
    from torch_geometric.data import Data
    from torch_geometric.transforms import RandomLinkSplit

    path = torch.stack([torch.arange(20), torch.arange(1, 21)])
    data = Data(edge_index=torch.cat([path[:, :10], path[:, 10:].flip(0)], 1), num_nodes=21)
    kept = sum(int(split.edge_label.sum()) for split in RandomLinkSplit(is_undirected=True)(data))
    expect(kept == 20, f"{kept} of 20 edges are in a split")
