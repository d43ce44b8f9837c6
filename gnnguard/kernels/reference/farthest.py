"""Farthest point sampling, for many graphs at once, each padded to the size of the largest."""

from __future__ import annotations

import functools
import math

import torch
from torch import Tensor

from ...tensors import expand, upload, widest_float

_FREE_PADDING = 2**16  # points, whose distances cost less than launching another op


def sample(points: Tensor, ptr: Tensor, offsets: Tensor, out: Tensor) -> None:
    columns = points.to(widest_float(points.device)).t()
    sizes, graphs = (ptr[1:] - ptr[:-1]).sort(descending=True)
    while len(graphs) > 0:  # each pass at least halves the largest size that is left
        padded = sizes[0] * torch.arange(1, len(sizes) + 1, device="cpu")
        taken = int((padded <= 2 * sizes.cumsum(0) + _FREE_PADDING).sum())
        group = graphs[:taken]
        at = offsets[group]
        _sample_group(columns, ptr[group], sizes[:taken], at, offsets[group + 1] - at, out)
        sizes, graphs = sizes[taken:], graphs[taken:]


def _sample_group(
    columns: Tensor, first: Tensor, sizes: Tensor, at: Tensor, counts: Tensor, out: Tensor
) -> None:
    owners, slots = expand(at, counts)
    places = upload(torch.stack([owners, slots - at[owners], slots]), out.device)
    lanes = torch.arange(int(sizes[0]), device=out.device)
    first, sizes, at = upload(torch.stack([first, sizes, at])[:, :, None], out.device)
    columns = columns[:, first + torch.min(lanes, sizes - 1)]
    gaps = columns.new_full(columns.shape[1:], math.inf).masked_fill_(lanes >= sizes, -1)
    samples = [out[at] - first]
    for _ in range(1, int(counts.max())):
        squares = (columns - columns.gather(2, samples[-1].expand(len(columns), -1, -1))).square_()
        distances = functools.reduce(torch.add, squares) if len(squares) else gaps.clamp(max=0)
        gaps = torch.min(gaps, distances).scatter_(1, samples[-1], -1)
        samples.append(gaps.argmax(1, keepdim=True))
    out[places[2]] = (first + torch.cat(samples, 1))[places[0], places[1]]
