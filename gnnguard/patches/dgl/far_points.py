"""DGL's default kNN, whose distances |x|² + |y|² - 2xy cancel far from the origin."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import View, globals_of, with_globals
from ...core.patch import Patch
from ...guards.mode import on_cpu, readable
from ..expect import expect
from .devices.contexts import is_logical

PATCH = Patch(__name__)
_SITE = PATCH.site("knn_graph")
# Neighbours whose squared distances are this close to the best ones count as ties, and stay.
_TOLERANCE = 0.01
_SAME_POINT = 1e-4  # of a cloud's extent. Parallel vectors are this close once normalised
_BLOCK = 2**22  # distances that are held at once


@PATCH.wraps(
    "dgl.transforms.functional:_knn_graph_blas",
    "dgl.transforms.functional:_segmented_knn_graph_blas",
    rebinds=["F", "pairwise_squared_distance"],
)
def _search(call: Callable[..., Any], x: Any, **rest: Any) -> Any:
    if not readable(x) or not x.is_floating_point() or x.numel() == 0:
        return call(x=x, **rest)
    distances = globals_of(call)["pairwise_squared_distance"]
    backend = globals_of(call)["F"]

    def nearest(points: Tensor, k: int, dim: int, descending: bool) -> Tensor:
        if is_logical(points.device):  # a look would cost a sync, and upstream has no result here
            points = points - points.detach().nan_to_num(0, 0, 0).mean(-2, keepdim=True)
        squares = distances(points)
        found = backend.argtopk(squares, k, dim, descending=descending)
        if on_cpu(points) and found.numel() > 0:
            clouds = points.detach().reshape(-1, *points.shape[-2:])
            _mend(clouds, found.view(len(clouds), -1, int(k)), _precision(points))
        return found

    view = View(backend, argtopk=nearest)
    return with_globals(call, F=view, pairwise_squared_distance=lambda points: points)(x=x, **rest)


def _precision(points: Tensor) -> float:
    """That of a matrix product, which autocast lowers."""
    return torch.finfo((points.new_zeros(1, 1) @ points.new_zeros(1, 1)).dtype).eps


def _mend(clouds: Tensor, found: Tensor, precision: float) -> None:
    """Search again where rounding can have mattered, and replace the rows in which it has."""
    wide = clouds if clouds.dtype == torch.float64 else clouds.float()
    last = wide.gather(1, found[..., -1:].expand_as(wide))
    reach = (last - wide).square().sum(-1)
    # Four roundings, each of a number as large as the point's square.
    is_doubtful = 4 * precision * wide.square().sum(-1) > _TOLERANCE * reach
    if found.size(-1) == 1:
        is_doubtful &= reach > 0
    # About a cloud's middle, a product in float64 has digits to spare for narrower points.
    mode = "donot_use" if clouds.dtype == torch.float64 else "use"
    for cloud in is_doubtful.any(1).nonzero()[:, 0].tolist():
        points = clouds[cloud].double()
        points = points - points.nanmedian(0)[0]
        floor = (_SAME_POINT * points.abs().amax(1).nanmedian()) ** 2
        for rows in is_doubtful[cloud].nonzero()[:, 0].split(max(_BLOCK // len(points), 1)):
            exact = torch.cdist(points[rows], points, compute_mode=f"{mode}_mm_for_euclid_dist")
            best, ids = exact.topk(found.size(-1), largest=False)
            theirs = exact.gather(1, found[cloud, rows]).sort()[0]
            slack = _TOLERANCE * best[:, -1:] ** 2 + floor
            is_wrong = (theirs.square() - best.square() > slack).any(1)
            if is_wrong.any():
                _SITE.stepped_in("rounding has hidden the nearest points")
                found[cloud, rows[is_wrong]] = ids[is_wrong]


@PATCH.wraps("dgl:radius_graph")
def _radius(call: Callable[..., Any], x: Any, r: Any, self_loop: bool, **rest: Any) -> Any:
    """It rules loops out by writing r + 1 over their distances.

    Rounding can make that r, and the backward pass needs the distances as they were.
    """
    is_recorded = rest["get_distances"] and x.requires_grad and torch.is_grad_enabled()
    is_plain = x.is_floating_point() and not isinstance(r, Tensor)
    is_huge = is_plain and r * torch.finfo(x.dtype).eps >= 0.5
    if self_loop or not (is_recorded or is_huge):
        return call(x=x, r=r, self_loop=self_loop, **rest)
    result = call(x=x, r=r, self_loop=True, **rest)
    graph = result[0] if rest["get_distances"] else result
    sources, targets = graph.edges()
    kept = sources != targets
    graph = dgl.graph((sources[kept], targets[kept]), num_nodes=len(x))
    return (graph, result[1][kept]) if rest["get_distances"] else graph


def reproduce() -> None:
    points = torch.tensor([[0.0], [0.1], [1.0], [1.1], [3.0], [3.1]]) + 10_000
    sources, targets = (ids.tolist() for ids in dgl.knn_graph(points, 2).edges())
    are_near = all(source // 2 == target // 2 for source, target in zip(sources, targets))
    expect(are_near, f"the neighbours in three far pairs of points are {sources}")
