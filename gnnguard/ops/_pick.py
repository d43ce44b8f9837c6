"""Pick edges at random from segments. Shared by the neighbour samplers."""

from __future__ import annotations

import torch
from torch import Tensor

from .. import kernels
from ..core.site import Site
from ..guards.memory import check_fits
from ..kernels.layout import Layer, Picking, offsets_of


def draw_seed(generator: torch.Generator | None = None) -> int:
    """One draw from torch's CPU stream, which differs between DataLoader workers."""
    return int(torch.randint(2**62, (), generator=generator, device="cpu"))


def pick_edges(site: Site, job: Picking, layer: Layer | None = None) -> tuple[Tensor, Tensor]:
    """Return `offsets` and `edges`: segment i got edges[offsets[i]:offsets[i + 1]]."""
    device = job.first.device
    if job.weights is not None:
        weights = job.weights.detach().contiguous()
        job = job._replace(weights=weights if weights.dtype == torch.float64 else weights.float())
    counts, total = kernels.run("pick.count", device, job)
    check_fits(site, total, "edges", device, "Lower the fanouts or the number of seeds")
    offsets = offsets_of(counts)
    return offsets, kernels.run("pick.pick", device, job, layer, offsets)


def upper_bounds(
    keys: Tensor, first: Tensor, last: Tensor, wanted: Tensor, via: Tensor | None = None
) -> Tensor:
    """Where each sorted segment first[i]:last[i] of `keys`, or of `keys[via]`, passes wanted[i]."""
    keys, via = keys.detach().contiguous(), first[:0] if via is None else via.contiguous()
    return kernels.run("pick.upper_bounds", first.device, keys, first, last, wanted.detach(), via)


def gather(values: Tensor, index: Tensor) -> Tensor:
    """values[index] for a vector of integers and an int64 index that is known to be in range."""
    return kernels.run("pick.gather", values.device, values.contiguous(), index.contiguous())
