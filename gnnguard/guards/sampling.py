"""Checks on a neighbour sampler's fanouts and probabilities."""

from __future__ import annotations

from typing import Callable

import torch
from torch import Tensor

from ..core.site import Site
from . import memo, values


def check_fanout(site: Site, name: str, fanout: int) -> None:
    if fanout < -1:
        site.refuse(
            f"{name} is {fanout}, but has to be either -1 or greater than or equal to 0",
            "Use -1 to take every neighbour",
            kind="bad value",
            value=fanout,
        )


def all_usable(weights: Tensor) -> bool:
    if weights.dtype == torch.bool or weights.numel() == 0:
        return True
    # A call reads few edges of a large graph, so the whole is scanned only once.
    return memo.passes_once([weights], "weights", lambda: values.extremes(weights)[0] >= 0)


def check_weights(site: Site, name: str, weights: Tensor, reached: Callable[[], Tensor]) -> None:
    """Refuse a negative or NaN weight on one of the edges `reached()` by the seeds."""
    if all_usable(weights):
        return
    edges = reached().to(weights.device).long()
    bad = torch.zeros_like(weights, dtype=torch.bool)
    bad[edges] = ~(weights[edges] >= 0)
    if bad.any():
        site.refuse(
            f"{values.first(name, weights, bad)}, but a probability is at least 0",
            "Give an edge the weight 0 to exclude it",
            kind="bad value",
            value=values.first_value(weights, bad),
        )
