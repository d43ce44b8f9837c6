"""Random walks, greedy matching and relabelling, without leaving the device."""

from __future__ import annotations

import torch
from torch import Tensor

from ...tensors import expand, offsets_of, ptr_to_index
from ..layout import Walking

_REJECTION_ROUNDS = 8  # each is a dozen ops on fewer walks; the rest weigh all their edges


def walk(job: Walking, nodes: Tensor, edges: Tensor) -> bool:
    rowptr = job.rowptr.long()
    col = job.col.long()
    device = nodes.device
    generator = torch.Generator(device).manual_seed(job.seed)
    count = len(rowptr) - 1
    biased = len(set(job.biases)) > 1
    if biased:
        links = (ptr_to_index(rowptr) * count + col).sort()[0]
        biases = torch.tensor(job.biases, dtype=torch.float64, device=device)

    def uniform(size: int) -> Tensor:
        return torch.rand(size, generator=generator, dtype=torch.float64, device=device)

    def bias(previous: Tensor, edge: Tensor) -> Tensor:
        wanted = col[edge] * count + previous
        linked = links[torch.searchsorted(links, wanted).clamp(max=len(links) - 1)] == wanted
        return biases[(2 - linked.long()) * (col[edge] != previous)]

    edges.fill_(-1)
    for step in range(edges.size(1)):
        node = nodes[:, step]
        previous = nodes[:, max(step - 1, 0)]
        first = rowptr[node]
        degree = rowptr[node + 1] - rowptr[node]
        moving = waiting = degree.nonzero()[:, 0]
        for _ in range(_REJECTION_ROUNDS):
            edge = first[waiting] + (uniform(len(waiting)) * degree[waiting]).long()
            edges[waiting, step] = edge
            if step == 0 or not biased:
                break
            waiting = waiting[uniform(len(waiting)) >= bias(previous[waiting], edge)]
        else:  # the rest weigh all their edges: the earliest of exponential arrivals wins
            owners, edge = expand(first[waiting], degree[waiting])
            rates = bias(previous[waiting][owners], edge).clamp(min=1e-300)
            order = (-torch.log1p(-uniform(len(edge))) / rates).argsort()
            order = order[owners[order].sort(stable=True)[1]]
            edges[waiting, step] = edge[order[offsets_of(degree[waiting])[:-1]]]
        nodes[:, step + 1] = node
        nodes[moving, step + 1] = col[edges[moving, step]]
    return True  # torch has checked every index


def match(row: Tensor, col: Tensor, count: int) -> Tensor:
    """An edge that comes first at both its ends is one that the greedy order would take."""
    labels = torch.arange(count, device=row.device)
    while len(row) > 0:
        ranks = torch.arange(len(row), device=row.device)
        earliest = torch.full_like(labels, len(row))
        earliest.scatter_reduce_(0, torch.cat([row, col]), ranks.repeat(2), "amin")
        taken = (earliest[row] == ranks) & (earliest[col] == ranks)
        labels[row[taken]] = labels[col[taken]] = torch.min(row, col)[taken]
        free = torch.ones_like(labels, dtype=torch.bool)
        free[row[taken]] = free[col[taken]] = False
        row, col = row[free[row] & free[col]], col[free[row] & free[col]]
    return labels


def relabel(known: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    groups = torch.cat([known, keys]).unique(return_inverse=True)[1]
    positions = torch.arange(len(groups), device=keys.device)
    first = torch.full_like(positions, len(groups)).scatter_reduce_(0, groups, positions, "amin")
    first = first[groups]
    counted = (first == positions) | (positions < len(known))
    numbers = (counted.cumsum(0) - 1)[first[len(known) :]]
    return numbers, counted[len(known) :].nonzero()[:, 0]


def fill_owners(offsets: Tensor, out: Tensor) -> None:
    torch.searchsorted(offsets[1:], torch.arange(len(out), device=out.device), right=True, out=out)
