"""HGT's sampler (Hu et al., 2020), which draws a set number of nodes per type and hop."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import torch
from torch import Tensor

from ...core.site import Site
from ..sparse.order import owners_of
from .adjacency import checked_nodes, pick
from .edges import gather, relabel
from .subgraphs import Edges, Relation

_MAX_NEIGHBOURS = 50  # of one node in one relation, so that a hub does not flood the budget


class _Budget:
    """One type's sampled nodes, and the weight of each candidate."""

    def __init__(self, none: Tensor) -> None:
        self.sampled = self.newest = self.candidates = none
        self.weights = none.float()

    def take(self, nodes: Tensor) -> None:
        self.sampled = torch.cat([self.sampled, nodes])
        self.newest = nodes

    def offer(self, nodes: Tensor, weights: Tensor) -> None:
        local, firsts = relabel(torch.cat([self.sampled, self.candidates]), nodes)
        self.candidates = torch.cat([self.candidates, nodes[firsts]])
        totals = torch.nn.functional.pad(self.weights, (len(self.sampled), len(firsts)))
        self.weights = totals.index_add_(0, local, weights)[len(self.sampled) :]

    def draw(self, count: int) -> None:
        """Without replacement, each with a chance in proportion to its weight squared."""
        times = torch.empty_like(self.weights).exponential_() / self.weights.square()
        order = times.argsort()
        count = len(order) if count < 0 else count
        self.take(self.candidates[order[:count]])
        self.candidates = self.candidates[order[count:]]
        self.weights = self.weights[order[count:]]


def sample(
    site: Site,
    relations: Sequence[Relation],
    seeds: Mapping[Any, Tensor],
    counts: Mapping[Any, Sequence[int]],
    hops: int,
) -> tuple[dict[Any, Tensor], list[Edges]]:
    """The nodes by type, and each relation's edges among them."""
    ends = [name for relation in relations for name in (relation.source, relation.target)]
    for name in [*seeds, *ends]:
        if len(counts.get(name, ())) < hops:
            site.refuse(
                f"num_samples has {len(counts.get(name, ()))} numbers for the type {name!r}",
                f"Give each node type {hops}",
                kind="lengths disagree",
                value=name,
            )
    budgets = {name: _Budget(torch.empty(0, dtype=torch.long, device="cpu")) for name in counts}
    for name, nodes in seeds.items():
        budgets[name].take(nodes.cpu().long())

    def edges_into(relation: Relation, nodes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        name = f"the {relation.target!r} nodes"
        nodes = checked_nodes(site, name, nodes, relation.colptr, relation.row)
        offsets, edges = pick(site, relation.colptr, relation.row, nodes, _MAX_NEIGHBOURS)
        return owners_of(offsets, len(edges)), edges, offsets.diff()

    for hop in range(hops):
        for relation in relations:
            targets, edges, degrees = edges_into(relation, budgets[relation.target].newest)
            shares = degrees[targets].float().reciprocal()
            budgets[relation.source].offer(gather(relation.row, edges).long(), shares)
        for name, budget in budgets.items():
            budget.draw(counts[name][hop] if hop < len(counts[name]) else 0)

    def among_sampled(relation: Relation) -> Edges:
        targets, edges, _ = edges_into(relation, budgets[relation.target].sampled)
        sources = budgets[relation.source].sampled
        local, _ = relabel(sources, gather(relation.row, edges))
        inside = local < len(sources)
        return Edges(local[inside], targets[inside], edges[inside], [])

    found = {name: budget.sampled for name, budget in budgets.items() if len(budget.sampled)}
    return found, [among_sampled(relation) for relation in relations]
