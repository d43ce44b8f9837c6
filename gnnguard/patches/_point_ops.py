"""Guards in front of upstream's point-cloud kernels, and gnnguard's where those fall short.

torch_cluster and PyG name these functions' parameters alike, so one wrapper serves both.
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterable

import torch
from torch import Tensor

from .. import ops
from ..core import settings
from ..core.entry import Entry
from ..guards.mode import readable
from ..guards.points import Graphs
from ..kernels.layout import offsets_of, stable_order
from ..ops import _fps, _neighbours
from ..ops._pick import draw_seed

NEIGHBOUR_SEARCHES = ("knn", "knn_graph", "radius", "radius_graph")
# How upstream declines a dtype, a stride or an option that gnnguard's kernels can take.
DECLINED = (RuntimeError, AssertionError, AttributeError, TypeError)


def keeps_upstream(native: bool = True) -> bool:
    return native and settings.active.kernels == "auto"


def neighbour_search(entry: Entry, has_native: Callable[[], bool]) -> Callable[..., Tensor]:
    own = getattr(ops, entry.name)

    def search(call: Callable[..., Tensor], x: Tensor, **arguments: Any) -> Tensor:
        native = keeps_upstream(has_native())
        if not readable(x):
            return (call if native else own)(x=x, **arguments)
        plan = _neighbours.plan(entry, x, **arguments)
        _, queries, points = plan.search
        y = arguments.get("y", x)
        paired = (arguments.get("batch_x") is None) == (arguments.get("batch_y") is None)
        if native and paired and _plain([x, y], [queries, points], arguments):
            with contextlib.suppress(*DECLINED):
                if "y" in arguments:  # pyg-lib ignores strides
                    arguments["y"] = y.contiguous()
                edges = _capped(plan, call(x=x.contiguous(), **arguments))
                if plan.reach is not None or edges.size(1) == plan.most_edges():
                    return edges
        entry.stepped_in()
        return plan.run()

    return search


def _capped(plan: _neighbours.Plan, edges: Tensor) -> Tensor:
    """Upstream asks for one neighbour more and drops the self-loop, which may not be there."""
    if not plan.search.clouds.skip_self or edges.size(1) == 0:
        return edges
    owners = edges[plan.query_row]
    degrees = owners.bincount()
    if degrees.max() <= plan.most:
        return edges
    plan.entry.stepped_in()
    order = stable_order(owners)
    rank = torch.arange(len(owners), device=owners.device) - offsets_of(degrees)[owners[order]]
    return edges[:, order[rank < plan.most].sort()[0]]


def farthest_points(entry: Entry, has_native: Callable[[], bool]) -> Callable[..., Tensor]:
    def fps(call: Callable[..., Tensor], batch: Any, random_start: bool, **rest: Any) -> Tensor:
        name = "src" if "src" in rest else "x"
        points, native = rest.pop(name), keeps_upstream(has_native())
        if not readable(points):
            if native:
                return call(points, batch, random_start=random_start, **rest)
            return ops.fps(points, batch, random_start=random_start, **rest)
        plan = _fps.plan(entry, name, points, batch, **rest)
        # A graph without points makes upstream divide by zero or write out of bounds.
        expected = len(rest["ptr"]) - 1 if rest.get("ptr") is not None else rest.get("batch_size")
        ids = plan.graphs.ids
        if (
            native
            and _plain([points], [plan.graphs], {"batch": batch})
            and len(ids) == (expected or ids[-1] + 1)
        ):
            with contextlib.suppress(*DECLINED):
                samples = call(points.contiguous(), batch, random_start=random_start, **rest)
                if len(samples.unique()) == len(samples):  # it repeats points that coincide
                    return samples
        entry.stepped_in()
        return plan.run(draw_seed() if random_start else None)

    return fps


def _plain(clouds: list[Tensor], graphs: Iterable[Graphs], arguments: dict[str, Any]) -> bool:
    """Whether upstream's kernels are known to be safe and exact on this input."""
    batches = [value for name, value in arguments.items() if name.startswith("batch")]
    return (
        all(c.numel() > 0 and c.dtype in (torch.float32, torch.float64) for c in clouds)
        and all(b.device == clouds[0].device for b in batches if isinstance(b, Tensor))
        # Upstream allocates by the highest graph id.
        and all(g.order is None and len(g.ids) > 0 and g.ids[-1] < 2**24 for g in graphs)
    )


def is_biased_wrongly(p: float, q: float) -> bool:
    """torch_cluster accepts any step with at least the weight 1 / q, so that must be the least."""
    return q < max(p, 1)
