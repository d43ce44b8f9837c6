"""A small job for each Triton kernel, whose outcome has to equal that of the reference kernel.

The inputs have ties, empty groups and several tiles, and leave the random streams alone.
"""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ..tensors import offsets_of
from .layout import Clouds, Picking, Walking
from .reference import neighbours as reference

Kernel = Callable[..., Any]
_PTR = [0, 150, 157, 200]
_ITEMS = _PTR[-1]


def _on_host(values: list[int]) -> Tensor:
    return torch.tensor(values, device="cpu")


def _scrambled(count: int, limit: int, device: torch.device) -> Tensor:
    return torch.arange(count, device=device) ** 2 % 1009 % limit


def _rows(device: torch.device) -> Tensor:
    """Whole numbers, which add up alike in any order."""
    return _scrambled(3 * _ITEMS, 23, device).view(-1, 3).float() - 11


def _clouds(device: torch.device) -> Clouds:
    ptr = _on_host(_PTR)
    return Clouds(_rows(device), _rows(device), ptr, ptr[:-1], ptr[1:], skip_self=True)


def _k_nearest(kernel: Kernel, device: torch.device, k: int = 5) -> list[Tensor]:
    offsets = torch.arange(_ITEMS + 1, device=device) * k
    out = offsets.new_zeros(_ITEMS * k)
    kernel(_clouds(device), k, offsets, out)
    return [out]


def _within(kernel: Kernel, device: torch.device) -> list[Tensor]:
    clouds = _clouds(torch.device("cpu"))
    counts = reference.count_within(clouds, 50.0, 9)
    out = torch.zeros(int(counts.sum()), dtype=torch.long, device=device)
    kernel(_clouds(device), 50.0, offsets_of(counts).to(device), out)
    return [out]


def _sample(kernel: Kernel, device: torch.device, count: int = 6) -> list[Tensor]:
    ptr = _on_host(_PTR)
    out = ptr[:-1].repeat_interleave(count).to(device)
    kernel(_rows(device), ptr, torch.arange(len(ptr), device="cpu") * count, out)
    return [out]


def _walk(kernel: Kernel, device: torch.device) -> list[Tensor]:
    """Random streams differ, so: whether the steps follow edges, and take both of a node's."""
    col = _scrambled(2 * _ITEMS, _ITEMS, device)
    rowptr = torch.arange(_ITEMS + 1, device=device) * 2
    nodes = torch.arange(_ITEMS, device=device)[:, None].repeat(1, 4)
    edges = nodes.new_zeros(_ITEMS, 3)
    kernel(Walking(rowptr, col, False, (1.0, 0.5, 0.5), 1), nodes, edges)
    reached = col[edges.clamp(0, len(col) - 1)]
    return [edges // 2 == nodes[:, :-1], reached == nodes[:, 1:], (edges % 2).unique()]


def _pick(kernel: Kernel, device: torch.device, degree: int = 9, fanout: int = 4) -> list[Tensor]:
    """Whether each segment's picks are its own and distinct, and all places occur."""
    ids = torch.arange(_ITEMS + 1, device=device)
    job = Picking(ids[:-1] * degree, ids[1:] * degree, ids[1:] * 0 + fanout, False, None, 1)
    picks = kernel(job, None, ids * fanout)
    return [picks.unique() // degree, (picks % degree).unique()]


def _segment_ptr(device: torch.device) -> Tensor:
    return _on_host([2, 2, *_PTR[1:-1], _ITEMS - 1]).to(device)


TRIALS: dict[str, Callable[[Kernel, torch.device], Any]] = {
    "neighbours.k_nearest": _k_nearest,
    "neighbours.count_within": lambda kernel, device: [kernel(_clouds(device), 50.0, 9)],
    "neighbours.within": _within,
    "farthest.sample": _sample,
    "graphs.walk": _walk,
    "pick.pick": _pick,
    "groups.extremes": lambda kernel, device: kernel(
        _rows(device)[None], _scrambled(_ITEMS, 7, device).view(1, -1, 1), 8, True
    ),
    "segments.sums": lambda kernel, device: [kernel(_rows(device), _segment_ptr(device), False)],
    "segments.extremes": lambda kernel, device: kernel(_rows(device), _segment_ptr(device), True),
}
