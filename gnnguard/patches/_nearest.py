"""What the patches of PyG's and torch_cluster's `nearest` share."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ..core.entry import Entry
from ..guards.mode import readable
from ..ops import _nearest
from ._expect import expect


def replacement(entry: Entry) -> Callable[..., Tensor]:
    """Whether upstream is right depends on the values, so its kernel is never used."""

    def nearest(call: Any, x: Tensor, y: Tensor, batch_x: Any, batch_y: Any) -> Tensor:
        if not readable(x):
            return _nearest.nearest(x, y, batch_x, batch_y)
        found = _nearest.run(entry, x, y, batch_x, batch_y, False)
        entry.stepped_in()
        return found

    return nearest


def expect_exact(nearest: Callable[..., Tensor]) -> None:
    torch.manual_seed(0)
    x, y = torch.rand(2, 128, 24, 16)
    batch = torch.arange(128).repeat_interleave(24)
    found = nearest(x.flatten(0, 1), y.flatten(0, 1), batch, batch)
    right = (x.double()[:, :, None] - y.double()[:, None]).norm(dim=3).argmin(2).flatten()
    wrong = int((found != right + 24 * batch).sum())
    expect(wrong == 0, f"{wrong} of {len(found)} answers are not the nearest point")
