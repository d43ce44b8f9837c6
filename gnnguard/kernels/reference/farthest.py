"""Farthest point sampling, for all graphs of one size at once."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from ...tensors import upload


def sample(points: Tensor, ptr: Tensor, offsets: Tensor, out: Tensor) -> None:
    sizes = ptr[1:] - ptr[:-1]
    counts = offsets[1:] - offsets[:-1]
    for size, count in set(zip(sizes.tolist(), counts.tolist())):
        graphs = ((sizes == size) & (counts == count)).nonzero()
        first = upload(ptr[graphs], out.device)
        at = upload(offsets[graphs], out.device)
        columns = points.double().t()[:, first + torch.arange(size, device=out.device)]
        gaps = columns.new_full((len(graphs), size), math.inf)
        newest = out[at] - first
        for slot in range(1, count):
            distances = torch.zeros_like(gaps)
            for column in columns:
                distances += (column - column.gather(1, newest)).square_()
            gaps = torch.min(gaps, distances).scatter_(1, newest, -1)
            newest = gaps.argmax(1, keepdim=True)
            out[at + slot] = first + newest
