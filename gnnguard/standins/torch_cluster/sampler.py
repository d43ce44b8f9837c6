"""Neighbour sampling on a compressed graph."""

import torch
from torch import Tensor

from ...core.site import Site
from ...graph.sampling.edges import Picking, pick_edges
from ...guards.indices import check_ids, check_pointers
from ...tensors import draw_seed

__all__ = ["neighbor_sampler"]


def neighbor_sampler(start: Tensor, rowptr: Tensor, size: float) -> Tensor:
    """Random edges of each start: `size` of them, or that fraction if `size` is at most 1."""
    site = Site("neighbor_sampler")
    check_ids(site, "start", start, len(rowptr) - 1)
    check_pointers(site, "rowptr", rowptr, 2**62)
    if not size > 0:
        site.refuse(
            f"size is {size}", "Pass a positive count or fraction", kind="bad value", value=size
        )
    first = rowptr[start].long()
    last = rowptr[start + 1].long()
    counts = (
        ((last - first) * size).ceil().long() if size <= 1 else torch.full_like(first, int(size))
    )
    return pick_edges(site, Picking(first, last, counts, False, None, draw_seed()))[1]
