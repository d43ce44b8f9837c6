"""What the patches of PyG's and torch_cluster's `nearest` share."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from .. import ops
from ..core.hooks import namespace
from ..core.ledger import globals_of
from ..core.router import route
from ..core.site import Site
from ..graph.points.nearest import run as find_nearest
from ..guards.mode import compiling, readable
from .expect import expect


def replacement(site: Site) -> Callable[..., Tensor]:
    def replace(call: Any, x: Tensor, y: Tensor, batch_x: Any, batch_y: Any) -> Tensor:
        if compiling():
            return ops.nearest(x, y, batch_x, batch_y)
        if _leads_to_the_programs_own(call):
            return call(x, y, batch_x, batch_y)
        if not readable(x):
            return ops.nearest(x, y, batch_x, batch_y)
        return route(
            site,
            lambda: "whether upstream's rounding picks the right points depends on the values",
            lambda: call(x, y, batch_x, batch_y),
            lambda: find_nearest(site, x, y, batch_x, batch_y, False, lenient=True),
        )

    return replace


def _leads_to_the_programs_own(call: Any) -> bool:
    """PyG passes the call on to `torch_cluster.nearest`, which the program may have replaced."""
    found = namespace(globals_of(call).get("torch_cluster")).get("nearest")
    home = str(getattr(found, "__globals__", {}).get("__name__"))
    return found is not None and not home.startswith(("torch_cluster.", "gnnguard."))


def expect_exact(nearest: Callable[..., Tensor]) -> None:
    torch.manual_seed(0)
    x, y = torch.rand(2, 128, 24, 16)
    batch = torch.arange(128).repeat_interleave(24)
    found = nearest(x.flatten(0, 1), y.flatten(0, 1), batch, batch)
    right = (x.double()[:, :, None] - y.double()[:, None]).norm(dim=3).argmin(2).flatten()
    wrong = int((found != right + 24 * batch).sum())
    expect(wrong == 0, f"{wrong} of {len(found)} answers are not the nearest point")
