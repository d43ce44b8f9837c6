"""A small job for each kernel, whose outcome has to equal that of the reference kernel on the CPU.

The inputs have ties, empty groups and several tiles, and leave the random streams alone.
"""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ..tensors import offsets_of
from .layout import Clouds, Compressed, Grouped, Layer, Picking, Tally, Walking
from .reference import messages
from .reference import neighbours as reference

Kernel = Callable[..., Any]
Trial = Callable[[Kernel, torch.device], Any]
_PTR = [0, 150, 157, 200]
_ITEMS = _PTR[-1]
_DEGREE = 9
_FANOUT = 4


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


def _picking(device: torch.device, weighted: bool) -> tuple[Picking, Tensor, Tally]:
    """`_FANOUT` of each segment's `_DEGREE` edges, of which every third has the weight 0."""
    ids = torch.arange(_ITEMS + 1, device=device)
    weights = torch.arange(_ITEMS * _DEGREE, device=device).float() % 3 if weighted else None
    job = Picking(ids[:-1] * _DEGREE, ids[1:] * _DEGREE, ids[1:] * 0 + _FANOUT, False, weights, 1)
    return job, ids * _FANOUT, Tally(_ITEMS * _FANOUT, _FANOUT)


def _spread(picks: Tensor) -> list[Tensor]:
    """Whether each segment's picks are its own and distinct, and which places occur."""
    return [picks.unique() // _DEGREE, (picks % _DEGREE).unique()]


def _count(kernel: Kernel, device: torch.device) -> list[Tensor]:
    job = _picking(device, weighted=True)[0]
    return [kernel(job._replace(fanout=_scrambled(_ITEMS, _DEGREE, device) - 1))[0]]


def _race(kernel: Kernel, device: torch.device) -> list[Tensor]:
    job, offsets, tally = _picking(device, weighted=True)
    layer = Layer(_scrambled(_ITEMS * _DEGREE, 50, device), job.seed, 0.0)
    return [kernel(job, layer, offsets, tally)]


def _upper_bounds(kernel: Kernel, device: torch.device) -> list[Tensor]:
    keys = torch.arange(_ITEMS, device=device) // 3
    ids = _scrambled(_ITEMS, _ITEMS, device)
    return [kernel(keys, ids // 2, ids, ids.flip(0) // 3, ids[:0])]


def _add_rows(kernel: Kernel, device: torch.device) -> list[Tensor]:
    out = _rows(device).new_zeros(1, 8, 3)
    kernel(_rows(device)[None], _scrambled(_ITEMS, 7, device), out)
    return [out]


def _fill_owners(kernel: Kernel, device: torch.device) -> list[Tensor]:
    offsets = _on_host([0, *_PTR]).to(device)
    out = offsets.new_zeros(_ITEMS)
    kernel(offsets, out)
    return [out]


def _two_lists(device: torch.device) -> tuple[Tensor, Tensor]:
    """Ids below 60, which differ at each position."""
    ids = _scrambled(_ITEMS, 40, device)
    return ids, ids + 1 + _scrambled(_ITEMS, 19, device)


def _segment_ptr(device: torch.device) -> Tensor:
    return _on_host([2, 2, *_PTR[1:-1], _ITEMS - 1]).to(device)


def _matrix(device: torch.device) -> Compressed:
    """Four rows, of which the first is empty."""
    ptr = _on_host([0, *_PTR]).to(device)
    return Compressed(ptr, _scrambled(_ITEMS, 60, device), _rows(device)[:, 0].contiguous())


def _product_extremes(kernel: Kernel, device: torch.device) -> list[Tensor]:
    best, holders = kernel(_matrix(device), _rows(device), True)
    return [best, holders.long()]


def _product_gradient(kernel: Kernel, device: torch.device) -> list[Tensor]:
    holders = _on_host([_ITEMS, *_PTR[:-1]]).to(device)[:, None].repeat(1, 3)
    return [kernel(_matrix(device), holders, _rows(device)[:4], 60)]


def _edges(device: torch.device) -> tuple[Tensor, Tensor]:
    """Into 9 nodes, of which the first has none."""
    return _scrambled(_ITEMS, 60, device), _scrambled(_ITEMS, 11, device).clamp(1, 8)


def _passing(arguments: Callable[[Tensor], tuple[Any, ...]]) -> Trial:
    """`arguments` gets whole numbers with a row of 6 for each edge. Shares are rounded."""

    def trial(kernel: Kernel, device: torch.device) -> list[Tensor]:
        grouped = Grouped(*(t.to(device) for t in messages.group(*_edges(torch.device("cpu")), 9)))
        found = kernel(grouped, *arguments(_rows(device).repeat(1, 2)))
        return [(each * 997.3).round() for each in (found if type(found) is tuple else [found])]

    return trial


def _heads(rows: Tensor) -> Tensor:
    return rows[:, :2].contiguous()


TRITON_TRIALS: dict[str, Trial] = {
    "neighbours.k_nearest": _k_nearest,
    "neighbours.count_within": lambda kernel, device: [kernel(_clouds(device), 50.0, 9)],
    "neighbours.within": _within,
    "farthest.sample": _sample,
    "graphs.walk": _walk,
    "pick.count": _count,
    "pick.uniform": lambda kernel, device: _spread(kernel(*_picking(device, weighted=False))),
    "pick.race": _race,
    "pick.upper_bounds": _upper_bounds,
    "groups.extremes": lambda kernel, device: kernel(
        _rows(device)[None], _scrambled(_ITEMS, 7, device).view(1, -1, 1), 8, True
    ),
    "segments.sums": lambda kernel, device: [kernel(_rows(device), _segment_ptr(device), False)],
    "segments.extremes": lambda kernel, device: kernel(_rows(device), _segment_ptr(device), True),
    "messages.sums": _passing(lambda rows: (_heads(rows), rows)),
    "messages.dots": _passing(lambda rows: (rows[:9], rows, 2)),
    "messages.largest": _passing(lambda rows: (rows,)),
    "messages.matching_sums": _passing(lambda rows: (rows[:9], rows, rows.flip(0))),
    "messages.softmax": _passing(lambda rows: (rows * 100,)),
    "messages.softmax_gradient": _passing(lambda rows: (rows, rows.flip(0))),
    "messages.leaky_dots": _passing(lambda rows: (rows[:9], rows, rows[9].view(2, 3), 0.5)),
    "messages.leaky_slopes": _passing(lambda rows: (_heads(rows), rows[:9], rows, 0.5)),
}
# On CUDA, torch's own ops do the others.
TRIALS: dict[str, Trial] = {
    **TRITON_TRIALS,
    "graphs.match": lambda kernel, device: [kernel(*_two_lists(device), 60)],
    "graphs.relabel": lambda kernel, device: kernel(*_two_lists(device)),
    "graphs.fill_owners": _fill_owners,
    "groups.add_rows": _add_rows,
    "messages.group": lambda kernel, device: kernel(*_edges(device), 9),
    "messages.sums_along": lambda kernel, device: [kernel(*_edges(device), 9, None, _rows(device))],
    "pick.gather": lambda kernel, device: [kernel(*_two_lists(device))],
    "products.sums": lambda kernel, device: [kernel(_matrix(device), _rows(device))],
    "products.extremes": _product_extremes,
    "products.spread": _product_gradient,
    "products.dots": lambda kernel, device: [
        kernel(_matrix(device), _rows(device)[:4], _rows(device))
    ],
}
