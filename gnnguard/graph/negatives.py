"""Uniform sampling of node pairs that are not edges."""

from __future__ import annotations

import random
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.site import Site
from ..guards.memory import check_fits
from ..kernels import graphs, in_plain_torch

_WORTH_A_KERNEL = 2**18  # below this many keys, loading numba would cost more than it saves
_DENSE = 3  # once one pair in this many is taken or wanted, shuffling all beats redrawing
_SPARE_DRAWS = 16  # with the margin below, one round of draws is nearly always enough
_MARGIN = 1.02


class Pairs(NamedTuple):
    """A space of node pairs, each with an integer key."""

    rows: int
    columns: int
    loops: bool  # whether (i, i) belongs to it
    undirected: bool

    def keys(self, edges: Tensor) -> Tensor:
        row = edges[0].long()
        col = edges[1].long()
        if self.undirected:
            row, col = torch.min(row, col), torch.max(row, col)
        return row * self.columns + col

    def edges(self, keys: Tensor) -> Tensor:
        row = torch.div(keys, max(self.columns, 1), rounding_mode="floor")
        return torch.stack([row, keys - row * self.columns])

    def size(self) -> int:
        return (self.rows * self.columns - self.rows * (not self.loops)) // (1 + self.undirected)


def new_keys(known: Tensor, keys: Tensor) -> Tensor:
    """The positions at which `keys` has a value that neither `known` nor an earlier key has."""
    return _relabel(known, keys)[1]


def first_seen(keys: Tensor) -> Tensor:
    """For each key, the position of its first occurrence."""
    numbers, firsts = _relabel(keys[:0], keys)
    return firsts[numbers]


def _relabel(known: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    if len(known) + len(keys) < _WORTH_A_KERNEL:
        return in_plain_torch(graphs.relabel)(known, keys)
    return graphs.relabel(known.contiguous(), keys.contiguous())


def check_count(site: Site, pairs: Pairs, count: int, device: torch.device) -> None:
    check_fits(site, min(count, pairs.size()), "negative edges", device, "Ask for fewer")


def sample_pairs(
    site: Site, pairs: Pairs, taken: Tensor, count: int, aside: bool = False
) -> Tensor:
    """`count` distinct keys that are not `taken`, or all that are left, in random order.

    Upstream draws negatives from Python's `random`, so that is the seed to follow. A draw that
    only completes upstream's is made `aside`, and leaves that stream where upstream left it.
    """
    check_count(site, pairs, count, taken.device)
    stream = random.Random(hash(random.getstate()[1])) if aside else random
    generator = torch.Generator().manual_seed(stream.getrandbits(62))
    found = taken[:0]
    cells = pairs.rows * pairs.columns
    exhaustive = pairs.size() <= _DENSE * (len(taken) + count)
    while len(found) < count:
        if exhaustive:
            drawn = torch.randperm(cells, generator=generator, device="cpu")
        else:
            draws = int(
                (count - len(found) + _SPARE_DRAWS)
                * (_MARGIN + 4 * (len(taken) + count) / pairs.size())
            )
            drawn = torch.randint(cells, (draws,), generator=generator, device="cpu")
        edges = pairs.edges(drawn.to(taken.device))
        keys = pairs.keys(edges) if pairs.loops else pairs.keys(edges)[edges[0] != edges[1]]
        found = torch.cat([found, keys[new_keys(torch.cat([taken, found]), keys)]])
        if exhaustive:
            break
    return found[:count]


def free_per_edge(edge_index: Tensor, count: int, loops: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The sorted keys that are taken; where those of each edge's source begin; what it has left."""
    row = edge_index[0].long()
    taken = Pairs(count, count, True, False).keys(edge_index)
    if not loops:
        taken = torch.cat([taken, row[(row >= 0) & (row < count)] * (count + 1)])
    taken = taken.unique()
    start, end = (torch.searchsorted(taken, source * count) for source in (row, row + 1))
    return taken, start, count - (end - start)


def sample_per_edge(site: Site, edge_index: Tensor, count: int, loops: bool) -> Tensor:
    """For each edge (i, j), a node k for which (i, k) is no edge."""
    row = edge_index[0].long()
    (taken, start, free) = free_per_edge(edge_index, count, loops)
    if (free == 0).any():
        problem = f"edge_index links node {int(row[free == 0][0])} to all {count} nodes"
        site.refuse(
            problem,
            "It has no negative: raise num_nodes, or leave that node's edges out",
            kind="bad value",
            value=int(row[free == 0][0]),
        )
    # The n-th free key lies beyond every taken one that has at most n free keys before it.
    rank = row * count - start + torch.randint_like(row, 2**62) % free
    free_before = taken - torch.arange(len(taken), device=taken.device)
    return rank + torch.searchsorted(free_before, rank, right=True) - row * count
