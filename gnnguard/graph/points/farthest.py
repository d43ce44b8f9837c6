"""Farthest point sampling."""

import math
from functools import partial
from typing import Any, List, NamedTuple, Optional, Tuple, Union

import torch
from torch import Tensor

from ...core.site import Site
from ...guards import values
from ...guards.indices import check_ids
from ...guards.memory import check_fits
from ...guards.points import (
    Graphs,
    as_matrix,
    checked_batch,
    checked_pointers,
    checked_points,
    look,
    warn_of_nan,
)
from ...kernels import farthest
from ...tensors import expand, offsets_of, repeat, upload
from ..registry import register, unknown_size


def as_tensors(
    ratio: Optional[Union[Tensor, float]],
    ptr: Optional[Union[Tensor, List[int]]],
    random_start: bool,
) -> Tuple[Tensor, Optional[Tensor], Optional[Tensor]]:
    shares = torch.full([1], 0.5, dtype=torch.float64, device="cpu")
    if isinstance(ratio, Tensor):
        shares = ratio
    elif ratio is not None:
        shares = torch.full([1], ratio, dtype=torch.float64, device="cpu")
    bounds: Optional[Tensor] = None
    if isinstance(ptr, Tensor):
        bounds = ptr
    elif ptr is not None:
        bounds = torch.tensor(ptr, device="cpu")
    seed = torch.randint(1 << 62, [1], device="cpu") if random_start else None
    return shares, bounds, seed


class Plan(NamedTuple):
    """A checked request: `counts[g]` samples from each of the graphs that have points."""

    points: Tensor
    graphs: Graphs
    counts: Tensor  # on the host
    span: float  # from the least coordinate to the greatest

    def run(self, seed: Optional[int]) -> Tensor:
        ptr = self.graphs.ptr
        device = self.points.device
        distinct = torch.min(self.counts, ptr[1:] - ptr[:-1])
        offsets = offsets_of(distinct)
        out = torch.empty(int(offsets[-1]), dtype=torch.long, device=device)
        if len(out) == 0:
            return out
        starts = ptr[:-1]
        if seed is not None:
            generator = torch.Generator().manual_seed(seed)
            draws = torch.randint(2**62, self.counts.shape, generator=generator, device="cpu")
            starts = starts + draws % (ptr[1:] - ptr[:-1])
        out.index_copy_(0, *upload(torch.stack([offsets[:-1], starts]), device))
        farthest.sample(self.graphs.sort(self.points), ptr, offsets, out)
        if int(self.counts.sum()) > len(out):
            places = upload(expand(offsets_of(self.counts)[:-1], distinct)[1], device)
            out = upload(repeat(ptr[:-1], self.counts), device).index_copy_(0, places, out)
        return self.graphs.original(out)


def plan(
    site: Site,
    name: str,
    src: Tensor,
    batch: Optional[Tensor],
    ratio: Any,
    batch_size: Optional[int] = None,
    ptr: Any = None,
    lenient: bool = False,
) -> Plan:
    """`lenient` lets NaN pass, as a coordinate of 0."""
    src = src.flatten(1) if src.dim() > 2 else src
    points = as_matrix(site, name, src)
    (span,), (seen, ptr, ratio) = look([points], [batch, ptr, ratio])
    if not math.isfinite(span):
        if lenient and values.has_nan(src):
            warn_of_nan(site, name, src)
            src = src.masked_fill(src.isnan(), 0)
        points = checked_points(site, name, src)
    if ptr is not None:
        ptr = torch.as_tensor(ptr, device="cpu")
        graphs = checked_pointers(site, "ptr", ptr, len(points), whole=False)
    else:
        graphs = checked_batch(site, "batch", batch, seen, points)
        if batch is not None and batch_size is not None and (graphs.ids >= batch_size).any():
            check_ids(site, "batch", batch.long(), int(batch_size), "graphs (batch_size)")

    shares = torch.as_tensor(0.5 if ratio is None else ratio, dtype=torch.float64, device="cpu")
    shares = shares.detach().squeeze()
    bad = ~((shares > 0) & shares.isfinite())
    if bad.any():
        site.refuse(
            f"{values.first('ratio', shares, bad)}, but has to be above 0",
            "Pass a fraction",
            kind="bad value",
            value=values.first_value(shares, bad),
        )
    if shares.dim() > 1 or (shares.dim() == 1 and (graphs.ids >= len(shares)).any()):
        site.refuse(
            f"ratio has shape {list(shares.shape)}",
            "Give one ratio, or one per graph",
            kind="wrong shape",
            value=list(shares.shape),
        )
    max_ratio = float(shares.max())
    shares = shares.float()
    sizes = graphs.ptr[1:] - graphs.ptr[:-1]
    # In float32, as upstream counts: in float64, 0.07 of 100 points would be 8.
    counts = (sizes.float() * (shares[graphs.ids] if shares.dim() else shares)).ceil()
    if max_ratio > 1:
        check_fits(site, max_ratio * len(points), "samples", points.device, "Lower ratio")
        return Plan(points, graphs, counts.long().clamp(min=1), span)
    return Plan(points, graphs, torch.min(counts.long().clamp(min=1), sizes), span)


def fake_samples(src: Tensor, *rest: Any) -> Tensor:
    return src.new_empty(unknown_size(), dtype=torch.long)


def _run(
    lenient: bool,
    site: Site,
    src: Tensor,
    batch: Optional[Tensor],
    ratio: Tensor,
    batch_size: Optional[int],
    ptr: Optional[Tensor],
    seed: Optional[Tensor],
) -> Tensor:
    request = plan(site, "src", src, batch, ratio, batch_size, ptr, lenient)
    return request.run(None if seed is None else int(seed))


_SCHEMA = (
    "fps(Tensor src, Tensor? batch, Tensor ratio, SymInt? batch_size, Tensor? ptr, "
    "Tensor? seed) -> Tensor"
)
op = register(_SCHEMA, partial(_run, False), fake_samples)
lenient_op = register(f"cluster_{_SCHEMA}", partial(_run, True), fake_samples, Site("fps"))
