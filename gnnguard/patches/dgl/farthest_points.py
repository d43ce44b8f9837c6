"""`farthest_point_sampler` on a cloud of one point, and in half precision."""

from __future__ import annotations

from typing import Any, Callable

import torch
from dgl.geometry import farthest_point_sampler
from torch import Tensor

from ...core.patch import Patch
from ..expect import expect
from .devices.contexts import has_native_cuda

PATCH = Patch(__name__)
_SITE = PATCH.site("farthest_point_sampler")


@PATCH.wraps("dgl.geometry:farthest_point_sampler")
def _sample(call: Callable[..., Tensor], pos: Tensor, npoints: int, start_idx: Any) -> Tensor:
    if pos.dtype in (torch.float16, torch.bfloat16) and not has_native_cuda(pos.device):
        _SITE.stepped_in("upstream has no kernel for this dtype")
        pos = pos.float()
    if start_idx is None and pos.shape[1:2] == (1,):
        _SITE.stepped_in("upstream draws its start from all points but the last")
        start_idx = 0
    return call(pos, npoints, start_idx)


def reproduce() -> None:
    expect(farthest_point_sampler(torch.ones(1, 1, 3), 1).item() == 0, "not the only point")
