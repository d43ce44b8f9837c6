"""Guards in front of upstream's point-cloud kernels, and gnnguard's where those fall short.

torch_cluster and PyG name these functions' parameters alike, so one wrapper serves both.
"""

from __future__ import annotations

import math
import operator
import threading
from typing import Any, Callable

import torch
from torch import Tensor

from ..core.router import MISSING, prefers_own, route
from ..core.site import Site
from ..graph.points import farthest, neighbours
from ..guards import bounds
from ..guards.groups import LISTED_SIZE, is_sorted
from ..guards.memory import surely_fits
from ..guards.mode import on_cpu, readable, worth_a_look
from ..guards.points import warn_of_nan
from ..guards.values import extremes
from ..standins import torch_cluster
from ..tensors import draw_seed
from . import declines

NEIGHBOUR_SEARCHES = ("knn", "knn_graph", "radius", "radius_graph")
_FLOATS = {torch.float16, torch.bfloat16, torch.float32, torch.float64}
_FLOATS_AND_INTEGERS = _FLOATS | {torch.int32, torch.int64}  # a radius would be squared in these
_MAX_GRAPHS = 2**24  # upstream allocates by the highest graph id
# The squared distances from which upstream's CUDA kernels start, less a margin for rounding.
_FPS_CAP = 4.9e4
_KNN_CAP = 0.98e10
_MAX_EXCESS = 2.0**32  # scaled down by more, small distances would underflow


class _Thread(threading.local):
    searching = False  # PyG calls torch_cluster and knn_graph calls knn, with checked input


_thread = _Thread()


def neighbour_search(
    site: Site, has_native: Callable[[], bool], indexes_by_id: bool = False
) -> Callable[..., Tensor]:
    """With `indexes_by_id`, upstream writes to each graph's pointer without checking its id."""
    own = getattr(torch_cluster, site.name)

    def search(call: Callable[..., Tensor], x: Tensor, **arguments: Any) -> Tensor:
        if not readable(x):
            return (call if has_native() and not prefers_own() else own)(x=x, **arguments)
        if _thread.searching:
            return call(x=x, **arguments)
        return route(
            site,
            lambda: _search_fault(site, x, arguments, indexes_by_id) if has_native() else MISSING,
            lambda: _search_upstream(
                site, call, x, _sized(arguments) if indexes_by_id else arguments
            ),
            lambda: neighbours.plan(site, x, **arguments, lenient=True).run(),
            declines.by_extension,
        )

    return search


def shared_graph_count(first: Tensor, second: Tensor) -> int:
    """Of two sorted batch vectors. PyG sizes pyg-lib's two pointer arrays each by its own."""
    return (
        max(torch.cat([first.reshape(-1)[-1:], second.reshape(-1)[-1:]]).tolist(), default=-1) + 1
    )


def _sized(arguments: dict[str, Any]) -> dict[str, Any]:
    batches = arguments.get("batch_x"), arguments.get("batch_y")
    if arguments.get("batch_size") is not None or batches[0] is None or batches[1] is None:
        return arguments
    return {**arguments, "batch_size": shared_graph_count(batches[0], batches[1])}


def _search_upstream(
    site: Site, call: Callable[..., Tensor], x: Tensor, arguments: dict[str, Any]
) -> Tensor:
    if "y" in arguments:  # pyg-lib ignores strides
        arguments["y"] = arguments["y"].contiguous()
    _thread.searching = True
    try:
        edges = call(x=x.contiguous(), **arguments)
        if x.is_cuda and "k" in arguments:
            edges = _with_far_neighbours(site, edges, call, x, arguments)
    finally:
        _thread.searching = False
    edges = edges if arguments.get("loop", True) else _capped(site, edges, arguments)
    if x.is_cuda:
        bounds.note_ends(edges, [len(arguments.get("y", x)), len(x)])
    return edges


def _scale(span: float, dims: int, cap: float) -> float:
    """A power of two that brings all squared distances below `cap`, and changes no rounding."""
    excess = span * math.sqrt(dims / cap)
    return 2.0 ** -math.frexp(excess)[1] if 1 <= excess < _MAX_EXCESS else 1.0


def _with_far_neighbours(
    site: Site, edges: Tensor, call: Callable[..., Tensor], x: Tensor, arguments: dict[str, Any]
) -> Tensor:
    """Upstream's CUDA kernel leaves out the points that lie beyond its cap."""
    sides = {"x": x, **({"y": arguments["y"]} if "y" in arguments else {})}
    wanted = min(arguments["k"], len(x) - (not arguments.get("loop", True)))
    if edges.size(1) >= wanted * len(sides.get("y", x)) or arguments.get("cosine"):
        return edges
    low, high = extremes(torch.cat([side.reshape(-1) for side in sides.values()]))
    scale = _scale(high - low, x[0].numel(), min(_KNN_CAP, torch.finfo(x.dtype).max / 2))
    if scale == 1:
        return edges
    scaled = {name: side.contiguous() * scale for name, side in sides.items()}
    more = call(**{**arguments, **scaled})
    if more.size(1) == edges.size(1):
        return edges
    site.stepped_in()
    return more


def _search_fault(
    site: Site, x: Tensor, arguments: dict[str, Any], indexes_by_id: bool
) -> str | None:
    """Why upstream's kernel would leave its tensors, or have no defined result."""
    y = arguments.get("y", x)
    max_neighbors = _max_neighbors(arguments)
    if x.dtype not in (_FLOATS_AND_INTEGERS if "k" in arguments else _FLOATS):
        return "upstream's distances overflow or round in this dtype"
    if not isinstance(y, Tensor) or ("k" in arguments and not 0 < max_neighbors < _MAX_GRAPHS):
        return "upstream cannot take this y or k"
    shape = x.shape
    query_shape = y.shape
    if not shape or not query_shape or 0 in shape or 0 in query_shape:
        return "upstream fails on an empty cloud"
    if indexes_by_id and min(len(shape), len(query_shape)) == 1:
        return "pyg-lib needs a matrix of points"
    if indexes_by_id and arguments.get("batch_x") is not None and arguments["batch_y"] is None:
        return "pyg-lib needs batch_y beside batch_x"
    width = shape[-1] if len(shape) > 1 else 1
    query_width = query_shape[-1] if len(query_shape) > 1 else 1
    if query_width < width:
        return "upstream would read past the end of y"
    if not surely_fits(max_neighbors * query_shape[0]):
        neighbours.plan(site, x, **arguments, lenient=True)  # refuses what cannot fit
    for name, rows in (("batch", shape[0]), ("batch_x", shape[0]), ("batch_y", query_shape[0])):
        if arguments.get(name) is not None and not _is_plain_batch(
            site, name, rows, x, arguments, indexes_by_id
        ):
            return f"upstream needs {name} sorted, counted from 0 and on the points' device"
    if query_width > width:
        problem = f"has {query_width} coordinates per point, and those that x lacks are ignored"
        site.warn("y", problem, "Give both the same width")
    if worth_a_look(x):
        warn_of_nan(site, "x", x)
        if y is not x:
            warn_of_nan(site, "y", y)
    return None


def _max_neighbors(arguments: dict[str, Any]) -> int:
    return arguments["k" if "k" in arguments else "max_num_neighbors"]


def _is_plain_batch(
    site: Site, name: str, rows: int, x: Tensor, arguments: dict[str, Any], indexes_by_id: bool
) -> bool:
    batch = arguments[name]
    count = arguments.get("batch_size")
    if not isinstance(batch, Tensor) or batch.numel() != rows or batch.is_cuda != x.is_cuda:
        return False
    batch = batch if batch.dim() == 1 else batch.reshape(-1)
    if rows <= LISTED_SIZE and on_cpu(batch):
        ids = batch.tolist()
        in_order = sorted(ids)
        ordered = ids == in_order
        low = in_order[0]
        high = in_order[-1]
    else:
        ordered = is_sorted(batch)
        low, high = extremes(batch) if worth_a_look(batch) else (0, 0)
    if count == 1 and not indexes_by_id:  # upstream does not read it
        if low < high or not ordered:
            problem = "names several graphs, which a batch_size of 1 joins"
            site.warn(name, problem, "Raise batch_size, or omit it")
        return True
    too_high = count is not None and high >= count
    if not ordered or (indexes_by_id and (too_high or low < -1)):
        return False
    if too_high:
        problem = f"names graph {high}, which a batch_size of {count} leaves out"
        site.warn(name, problem, "Raise batch_size, or omit it")
    elif low < 0:
        if count is None and high <= 0:  # upstream would take them all for one graph
            return False
        site.warn(name, f"names graph {low}, which is left out", "Number the graphs from 0")
    return high < _MAX_GRAPHS


def _capped(site: Site, edges: Tensor, arguments: dict[str, Any]) -> Tensor:
    """Upstream asks for one neighbour more and drops the self-loop, which may not be there."""
    max_neighbors = _max_neighbors(arguments)
    count = edges.size(1)
    row = int(arguments["flow"] == "source_to_target")
    if not 0 < max_neighbors < count or not ("k" in arguments or worth_a_look(edges)):
        return edges
    # Each point's edges are adjacent, so one too many shows `max_neighbors` places later.
    if count <= LISTED_SIZE:
        listed = edges.tolist()[row]
        if not any(map(operator.eq, listed, listed[max_neighbors:])):
            return edges
    owners = edges[row]
    surplus = owners[max_neighbors:] == owners[:-max_neighbors]
    if not surplus.any():
        return edges
    if "k" not in arguments:  # this happens in every crowded cloud, so trained models have seen it
        problem = f"is {max_neighbors} and cuts neighbourhoods off, some at {max_neighbors + 1}"
        site.warn(
            "max_num_neighbors", problem, 'Raise it, or set kernels="always" for an exact limit'
        )
        return edges
    site.stepped_in()
    return edges[:, torch.cat([surplus.new_ones(max_neighbors), ~surplus])]


def farthest_points(
    site: Site, has_native: Callable[[], bool], needs_matrix: bool = False
) -> Callable[..., Tensor]:
    def fps(call: Callable[..., Tensor], batch: Any, random_start: bool, **rest: Any) -> Tensor:
        name = "src" if "src" in rest else "x"
        points = rest.pop(name)
        if not readable(points):
            chosen = call if has_native() and not prefers_own() else torch_cluster.fps
            return chosen(points, batch, random_start=random_start, **rest)
        if _thread.searching:
            return call(points, batch, random_start=random_start, **rest)
        plan = farthest.plan(site, name, points, batch, **rest, lenient=True)

        def fault() -> str | None:
            if not has_native():
                return MISSING
            if points.dtype not in _FLOATS:
                return "upstream has no kernel for this dtype"
            if points.dim() == 1 and needs_matrix:
                return "pyg-lib needs a matrix of points"
            if points.numel() == 0 or not _has_every_graph(plan, batch, rest):
                return "upstream needs batch sorted, and a point in every graph"
            shape = tuple(getattr(rest.get("ratio"), "shape", ()))
            if shape not in ((), (1,), (len(plan.counts),)):
                return "upstream needs one ratio, or a vector with one per graph"
            return None

        def upstream() -> Tensor:
            given = points.contiguous()
            scale = _scale(plan.span, plan.points.size(1), _FPS_CAP) if points.is_cuda else 1
            if scale < 1:
                site.stepped_in()
                given = given * scale
            known = dict(rest)
            if points.is_cuda and batch is not None and "batch_size" in rest:
                known["batch_size"] = len(plan.counts)  # upstream would wait for it, as we have
            _thread.searching = True
            try:
                samples = call(given, batch, random_start=random_start, **known)
            finally:
                _thread.searching = False
            _warn_of_repeats(site, name, plan, samples)
            return samples

        def own() -> Tensor:
            return plan.run(draw_seed() if random_start else None)

        return route(site, fault, upstream, own, declines.by_extension)

    return fps


def _has_every_graph(plan: farthest.Plan, batch: Any, arguments: dict[str, Any]) -> bool:
    """A graph without points makes upstream divide by zero or write out of bounds."""
    ids = plan.graphs.ids
    ptr = arguments.get("ptr")
    if plan.graphs.order is not None or len(ids) == 0:
        return False
    if ptr is not None:
        return len(ids) == len(ptr) - 1
    return batch is None or len(ids) == (arguments.get("batch_size") or ids[-1] + 1)


def _warn_of_repeats(site: Site, name: str, plan: farthest.Plan, samples: Tensor) -> None:
    if worth_a_look(samples) and len(samples.unique()) < len(samples):
        padded = (plan.counts > plan.graphs.ptr[1:] - plan.graphs.ptr[:-1]).any()
        if not padded:
            problem = "has too few distinct points, so one of them is returned several times"
            site.warn(name, problem, 'Lower ratio, or set kernels="always" to get distinct rows')
