"""The steps that the neighbour samplers share."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from ...core.site import Site
from ...guards.memory import check_fits
from ...kernels import graphs, pick
from ...kernels.layout import Layer, Picking
from ...tensors import expand, offsets_of


def pick_edges(site: Site, job: Picking, layer: Layer | None = None) -> tuple[Tensor, Tensor]:
    """Return `offsets` and `edges`: segment i got edges[offsets[i]:offsets[i + 1]]."""
    device = job.first.device
    if job.weights is not None:
        weights = job.weights.detach().contiguous()
        job = job._replace(weights=weights if weights.dtype == torch.float64 else weights.float())
    if len(job.first) == 0:
        return job.first.new_zeros(1), job.first.new_empty(0)
    counts, tally = pick.count(job)
    check_fits(site, tally.total, "edges", device, "Lower the fanouts or the number of seeds")
    offsets = offsets_of(counts)
    if tally.total == 0:
        return offsets, offsets.new_empty(0)
    if layer is None and job.weights is None:
        return offsets, pick.uniform(job, offsets, tally)
    return offsets, pick.race(job, layer, offsets, tally)


def upper_bounds(
    keys: Tensor, first: Tensor, last: Tensor, wanted: Tensor, via: Tensor | None = None
) -> Tensor:
    """Where each sorted segment first[i]:last[i] of `keys`, or of `keys[via]`, passes wanted[i]."""
    keys = keys.detach().contiguous()
    via = first[:0] if via is None else via.contiguous()
    return pick.upper_bounds(keys, first, last, wanted.detach(), via)


def gather(values: Tensor, index: Tensor) -> Tensor:
    """values[index] for a vector of integers and an int64 index that is known to be in range."""
    return pick.gather(values.contiguous(), index.contiguous())


def in_edges(indptr: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Where each node's incoming edges begin and end."""
    nodes = nodes.to(indptr.device, torch.long)
    return gather(indptr, nodes).long(), gather(indptr[1:], nodes).long()


def relabel(known: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """Number `keys` by first appearance after `known`. Also returns where each new one appears."""
    return graphs.relabel(known.long().contiguous(), keys.long().contiguous())


class Deadlines(NamedTuple):
    """An edge counts if its times lie before its seed's, by less than the seed's window."""

    seed_time: Tensor
    window: Tensor | None
    node_time: Tensor | None
    edge_time: Tensor | None


def timely_edges(
    neighbours: Tensor, deadlines: Deadlines, owners: Tensor | None, first: Tensor, last: Tensor
) -> tuple[Tensor, Tensor]:
    """The segments' edges that meet the deadlines, and how many each segment has."""
    segments, edges = expand(first, last - first)
    seeds = segments if owners is None else owners[segments]
    latest = deadlines.seed_time.to(edges.device)[seeds]
    counts = torch.ones_like(edges, dtype=torch.bool)
    for times, index in (
        (deadlines.node_time, neighbours[edges].long()),
        (deadlines.edge_time, edges),
    ):
        if times is not None:
            counts &= times[index] < latest
            if deadlines.window is not None:
                counts &= times[index] > latest - deadlines.window.to(edges.device)[seeds]
    return edges[counts], segments[counts].bincount(minlength=len(first))
