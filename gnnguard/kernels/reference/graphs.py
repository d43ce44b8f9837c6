"""Random walks, greedy matching and relabelling, without leaving the device."""

from __future__ import annotations

import torch
from torch import Tensor

from ...tensors import expand, offsets_of, scatter_extreme, upload, widest_float
from ..layout import Walking

_TRIES = 8  # drawn at once for a biased step; a walk that rejects them all weighs all its edges


def walk(job: Walking, nodes: Tensor, edges: Tensor) -> bool:
    rowptr = job.rowptr.long()
    col = job.col.long()
    if len(col) == 0:
        nodes[:, 1:] = nodes[:, :1]
        edges.fill_(-1)
        return True
    device = nodes.device
    dtype = widest_float(device)
    generator = torch.Generator(device).manual_seed(job.seed)
    count = len(rowptr) - 1
    biased = len(set(job.biases)) > 1
    if biased:
        rows = torch.empty_like(col)
        fill_owners(rowptr, rows)
        links = (rows * count + col).sort()[0]
        biases = upload(torch.tensor(job.biases, dtype=dtype, device="cpu"), device)

    def uniform(*shape: int) -> Tensor:
        return torch.rand(shape, generator=generator, dtype=dtype, device=device)

    def bias(previous: Tensor, edge: Tensor) -> Tensor:
        reached = col[edge]
        wanted = reached * count + previous
        linked = links[torch.searchsorted(links, wanted).clamp(max=len(links) - 1)] == wanted
        return biases[(2 - linked.long()) * (reached != previous)]

    def weighed(previous: Tensor, first: Tensor, degree: Tensor) -> Tensor:
        """The earliest of exponential arrivals wins."""
        owners, edge = expand(first, degree)
        rates = bias(previous[owners], edge).clamp(min=torch.finfo(dtype).tiny * 64)
        order = (-torch.log1p(-uniform(len(edge))) / rates).argsort()
        order = order[owners[order].sort(stable=True)[1]]
        return edge[order[offsets_of(degree)[:-1]]]

    for step in range(edges.size(1)):
        node = nodes[:, step]
        first = rowptr[node]
        degree = rowptr[1:][node] - first
        tries = _TRIES if biased and step > 0 else 1
        drawn = (first + torch.min((uniform(tries, len(node)) * degree).long(), degree - 1)).t()
        edge = drawn[:, 0]
        if tries > 1:
            previous = nodes[:, step - 1]
            accepted = uniform(*drawn.shape) < bias(previous[:, None], drawn.contiguous())
            edge = drawn.gather(1, accepted.int().argmax(1, keepdim=True))[:, 0]
            left = ((degree > 0) & ~accepted.any(1)).nonzero()[:, 0]
            if len(left) > 0:
                edge[left] = weighed(previous[left], first[left], degree[left])
        edges[:, step] = edge.masked_fill(degree == 0, -1)
        nodes[:, step + 1] = torch.where(degree == 0, node, col[edge])
    return True  # torch has checked every index


def match(row: Tensor, col: Tensor, count: int) -> Tensor:
    """An edge that comes first at both its ends is one that the greedy order would take."""
    labels = torch.arange(count + 1, device=row.device)  # the other edges write to the last
    free = torch.ones_like(labels, dtype=torch.bool)
    ends = torch.stack([row, col])
    while ends.size(1) > 0:
        ranks = torch.arange(ends.size(1), device=row.device)
        earliest = torch.full_like(labels, len(ranks))
        scatter_extreme(earliest, 0, ends.flatten(), ranks.repeat(2), "amin")
        paired = ends.masked_fill((earliest[ends] != ranks).any(0), count)
        labels[paired] = torch.min(*paired)
        free.index_fill_(0, paired.flatten(), False)
        ends = ends[:, free[ends].all(0)]
    return labels[:-1]


def relabel(known: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    groups = torch.cat([known, keys]).unique(return_inverse=True)[1]
    positions = torch.arange(len(groups), device=keys.device)
    first = scatter_extreme(torch.full_like(positions, len(groups)), 0, groups, positions, "amin")
    first = first[groups]
    counted = (first == positions) | (positions < len(known))
    numbers = (counted.cumsum(0) - 1)[first[len(known) :]]
    return numbers, counted[len(known) :].nonzero()[:, 0]


def fill_owners(offsets: Tensor, out: Tensor) -> None:
    torch.searchsorted(offsets[1:], torch.arange(len(out), device=out.device), right=True, out=out)
