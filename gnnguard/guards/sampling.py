"""Checks on a neighbour sampler's fanouts and probabilities."""

from __future__ import annotations

import math
from typing import Callable

import torch
from torch import Tensor

from ..core.entry import Entry
from . import values


def check_fanout(entry: Entry, name: str, fanout: int) -> None:
    if fanout < -1:
        entry.refuse(
            f"{name} is {fanout}, but has to be either -1 or greater than or equal to 0",
            "Use -1 to take every neighbour",
        )


def check_weights(entry: Entry, name: str, weights: Tensor, reached: Callable[[], Tensor]) -> None:
    """Refuse a negative, infinite or NaN weight on one of the edges `reached()` by the seeds."""

    def all_usable() -> bool:
        low, high = values.extremes(weights)
        return low >= 0 and math.isfinite(high)

    if weights.dtype == torch.bool or weights.numel() == 0:
        return
    # A call reads few edges of a large graph, so the whole is scanned only once.
    if values.passes_once(weights, "weights", all_usable):
        return
    edges = reached().to(weights.device).long()
    bad = torch.zeros_like(weights, dtype=torch.bool)
    bad[edges] = ~((weights[edges] >= 0) & weights[edges].isfinite())
    if bad.any():
        entry.refuse(
            f"{values.first(name, weights, bad)}, but a probability is finite and non-negative",
            "Give an edge the weight 0 to exclude it",
        )
