"""Multi-hop neighbour sampling on a typed graph. A homogeneous graph is one with a single type."""

from __future__ import annotations

from typing import Any, Hashable, NamedTuple, Sequence

import torch
from torch import Tensor

from ...core.site import Site
from ...guards import values
from ...guards.indices import check_ids, check_pointers
from ...guards.sampling import check_weights
from ...kernels import graphs
from ...kernels.layout import Picking
from ...tensors import draw_seed, expand, repeat
from .edges import gather, pick_edges, upper_bounds


class Relation(NamedTuple):
    """Edges in CSC form. If they have a time, each node's are sorted by it."""

    source: Hashable
    target: Hashable
    colptr: Tensor
    row: Tensor
    fanouts: Sequence[int]
    weights: Tensor | None = None
    edge_time: Tensor | None = None
    source_time: Tensor | None = None


class Nodes:
    """The sampled nodes of one type, in the order in which they were found."""

    def __init__(self, ids: Tensor, trees: Tensor | None) -> None:
        self.ids = ids
        self.trees = trees  # in disjoint sampling, the number of the seed that each belongs to
        self.per_hop = [len(ids)]

    def add(self, ids: Tensor, trees: Tensor | None, tree_count: int) -> Tensor:
        """Add one hop's nodes, and return their local ids."""
        known = self.ids
        keys = ids
        if trees is not None and self.trees is not None:
            known = known * tree_count + self.trees
            keys = keys * tree_count + trees
        local, new = graphs.relabel(known, keys)
        self.ids = _joined([self.ids, gather(ids, new)])
        if trees is not None and self.trees is not None:
            self.trees = _joined([self.trees, gather(trees, new)])
        self.per_hop.append(len(new))
        return local


class Edges(NamedTuple):
    row: Tensor
    col: Tensor
    ids: Tensor
    per_hop: list[int]


def sample(
    site: Site,
    node_types: Sequence[Hashable],
    relations: Sequence[Relation],
    seeds: dict[Any, Tensor],
    replace: bool,
    disjoint: bool = False,
    seed_time: Tensor | None = None,
    latest: bool = False,
) -> tuple[dict[Any, Nodes], list[Edges]]:
    """`seed_time` has one entry per seed, in the order of `seeds`; it needs `disjoint`."""
    none = torch.empty(0, dtype=torch.long, device="cpu")
    nodes = {name: Nodes(none, none if disjoint else None) for name in node_types}
    tree_count = 0
    for name, ids in seeds.items():
        trees = torch.arange(tree_count, tree_count + len(ids), device="cpu") if disjoint else None
        nodes[name] = Nodes(ids.cpu().long(), trees)
        tree_count = tree_count + len(ids)

    hops: list[list[tuple[Tensor, Tensor, Tensor]]] = [[] for _ in relations]
    for hop in range(max((len(relation.fanouts) for relation in relations), default=0)):
        picked = [
            _pick(site, relation, nodes[relation.target], hop, replace, seed_time, latest)
            for relation in relations
        ]
        trees_before = {name: group.trees for name, group in nodes.items()}
        for name, group in nodes.items():
            mine = [i for i, relation in enumerate(relations) if relation.source == name]
            ids = _joined([none, *(gather(relations[i].row, picked[i][1]).long() for i in mine)])
            trees = None
            if disjoint:
                parents = (gather(trees_before[relations[i].target], picked[i][0]) for i in mine)  # type: ignore[arg-type]
                trees = _joined([none, *parents])
            local = group.add(ids, trees, tree_count).split(
                [len(picked[i][1]) for i in mine] or [0]
            )
            for i, rows in zip(mine, local):
                hops[i].append((rows, *picked[i]))

    def collected(parts: list[tuple[Tensor, Tensor, Tensor]]) -> Edges:
        row, col, ids = (_joined([none, *(part[i] for part in parts)]) for i in range(3))
        return Edges(row, col, ids, [len(part[0]) for part in parts])

    return nodes, [collected(parts) for parts in hops]


def induced(site: Site, relation: Relation, nodes: dict[Any, Nodes]) -> Edges:
    """Every edge of the relation between sampled nodes."""
    sources = nodes[relation.source].ids
    everything = Relation(*relation[:4], fanouts=[-1])
    col, ids = _pick(
        site, everything, Nodes(nodes[relation.target].ids, None), 0, False, None, False
    )
    row = graphs.relabel(sources, gather(relation.row, ids).long())[0]
    inside = row < len(sources)
    return Edges(row[inside], col[inside], ids[inside], [])


def _pick(
    site: Site,
    relation: Relation,
    targets: Nodes,
    hop: int,
    replace: bool,
    seed_time: Tensor | None,
    latest: bool,
) -> tuple[Tensor, Tensor]:
    """Pick edges into the newest targets. Returns each edge's local target, and its position."""
    begin = len(targets.ids) - targets.per_hop[-1]
    end = len(targets.ids)
    fanout = relation.fanouts[hop] if hop < len(relation.fanouts) else 0
    if begin == end or fanout == 0 or len(relation.row) == 0:
        return targets.ids[:0], targets.ids[:0]
    frontier = targets.ids[begin:]
    # The whole graph was checked once. What is read is checked again, against writes since.
    check_ids(site, "a sampled node of edge_index", frontier, len(relation.colptr) - 1)
    first, last = (gather(part, frontier).long() for part in (relation.colptr, relation.colptr[1:]))
    if not all(values.within(part, len(relation.row) + 1) for part in (first, last, last - first)):
        check_pointers(site, "the pointer array of edge_index", relation.colptr, len(relation.row))
    if relation.weights is not None:
        check_weights(site, "weight_attr", relation.weights, lambda: expand(first, last - first)[1])

    by_source = relation.edge_time is None
    times = relation.source_time if by_source else relation.edge_time
    deadlines = None
    if times is not None and seed_time is not None and targets.trees is not None:
        deadlines = seed_time[targets.trees[begin:]]
        last = upper_bounds(times, first, last, deadlines, relation.row if by_source else None)
        if latest and fanout > 0:
            first = torch.max(first, last - fanout)

    fanouts = repeat(first.new_tensor([fanout]), first.new_tensor([len(first)]))
    job = Picking(first, last, fanouts, replace, relation.weights, draw_seed())
    offsets, edges = pick_edges(site, job)
    col = repeat(torch.arange(begin, end, device="cpu"), offsets[1:] - offsets[:-1])
    if times is not None and deadlines is not None:
        picked_times = times[relation.row[edges].long() if by_source else edges]
        if (picked_times > deadlines[col - begin]).any():
            site.refuse(
                "found a non-sorted temporal neighborhood",
                "Pass is_sorted=False",
                kind="not sorted",
            )
    return col, edges


def _joined(parts: list[Tensor]) -> Tensor:
    filled = [part for part in parts if len(part) > 0] or parts[:1]
    return filled[0] if len(filled) == 1 else torch.cat(filled)
