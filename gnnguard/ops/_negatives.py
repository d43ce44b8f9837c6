"""Uniform sampling of node pairs that are not edges."""

from __future__ import annotations

import random
from typing import NamedTuple

import torch
from torch import Tensor

from .. import kernels
from ..core.entry import Entry
from ..guards.memory import check_fits
from ..kernels.layout import offsets_of


class Pairs(NamedTuple):
    """A space of node pairs, each with an integer key."""

    rows: int
    columns: int
    loops: bool  # whether (i, i) belongs to it
    undirected: bool

    def keys(self, edges: Tensor) -> Tensor:
        row, col = edges[0].long(), edges[1].long()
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
    return kernels.run("graphs.relabel", keys.device, known.contiguous(), keys.contiguous())[1]


def first_seen(keys: Tensor) -> Tensor:
    """For each key, the position of its first occurrence."""
    numbers, firsts = kernels.run("graphs.relabel", keys.device, keys[:0], keys.contiguous())
    return firsts[numbers]


def sample_pairs(entry: Entry, pairs: Pairs, taken: Tensor, count: int) -> Tensor:
    """`count` distinct keys that are not `taken`, or all that are left, in random order."""
    check_fits(entry, min(count, pairs.size()), "negative edges", taken.device, "Ask for fewer")
    generator, found, cells = _generator(), taken[:0], pairs.rows * pairs.columns
    exhaustive = pairs.size() <= 3 * (len(taken) + count)  # otherwise most draws succeed
    while len(found) < count:
        if exhaustive:
            drawn = torch.randperm(cells, generator=generator, device="cpu")
        else:
            draws = int(
                (count - len(found) + 16) * (1.02 + 4 * (len(taken) + count) / pairs.size())
            )
            drawn = torch.randint(cells, (draws,), generator=generator, device="cpu")
        edges = pairs.edges(drawn.to(taken.device))
        keys = pairs.keys(edges) if pairs.loops else pairs.keys(edges)[edges[0] != edges[1]]
        found = torch.cat([found, keys[new_keys(torch.cat([taken, found]), keys)]])
        if exhaustive:
            break
    return found[:count]


def sample_per_edge(entry: Entry, edge_index: Tensor, count: int, loops: bool) -> Tensor:
    """For each edge (i, j), a node k for which (i, k) is no edge."""
    row, pairs = edge_index[0].long(), Pairs(count, count, True, False)
    taken = pairs.keys(edge_index)
    taken = (taken if loops else torch.cat([taken, row * (count + 1)])).unique()
    degrees = pairs.edges(taken)[0].bincount(minlength=count)
    free = (count - degrees)[row]
    if (free == 0).any():
        problem = f"edge_index links node {int(row[free == 0][0])} to all {count} nodes"
        entry.refuse(problem, "It has no negative: raise num_nodes, or leave that node's edges out")
    # The n-th free key lies beyond every taken one that has at most n free keys before it.
    rank = row * count - offsets_of(degrees)[row] + torch.randint_like(row, 2**62) % free
    free_before = taken - torch.arange(len(taken), device=taken.device)
    return rank + torch.searchsorted(free_before, rank, right=True) - row * count


def _generator() -> torch.Generator:
    """Upstream draws negatives from Python's `random`, so that is the seed to follow."""
    return torch.Generator().manual_seed(random.getrandbits(62))
