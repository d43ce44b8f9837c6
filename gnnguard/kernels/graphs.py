"""Random walks, greedy matching and relabelling. Ids are contiguous int64."""

from __future__ import annotations

from torch import Tensor

from . import dispatched
from .layout import Walking


@dispatched
def walk(job: Walking, nodes: Tensor, edges: Tensor) -> bool:
    """Continue the walks that start at nodes[:, 0]. A walk at a dead end stays, on edge -1.

    At a pointer or an id out of range, the CPU kernel stops and returns False. On CUDA that would
    cost a sync, so the walk goes to node -1.
    """


@dispatched
def match(row: Tensor, col: Tensor, count: int) -> Tensor:
    """Take each edge in turn whose ends are both free; label a pair with its lower node."""


@dispatched
def relabel(known: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Number `keys` by first appearance after `known`, whose items keep their positions.

    Returns each key's number, and where in `keys` each new one first appears.
    """


@dispatched
def fill_owners(offsets: Tensor, out: Tensor) -> None:
    """out[offsets[i]:offsets[i + 1]] = i."""
