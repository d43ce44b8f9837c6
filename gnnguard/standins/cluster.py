"""Where torch_cluster differs from `gnnguard.ops`.

Its searches leave out the points that are not finite, and NaN is no error in them or in `fps`.
"""

from typing import List, Optional, Union

import torch
from torch import Tensor

from ..core.site import Site
from ..guards.indices import check_ids, check_pointers
from ..kernels.layout import Picking
from ..ops import _fps, _neighbours
from ..ops._fps import as_tensors
from ..ops._pick import draw_seed, pick_edges

_knn, _knn_graph, _radius, _radius_graph = (
    _neighbours.registered(name, as_upstream=True)
    for name in ("knn", "knn_graph", "radius", "radius_graph")
)
_farthest = _fps.registered(as_upstream=True)


def knn(
    x: Tensor,
    y: Tensor,
    k: int,
    batch_x: Optional[Tensor] = None,
    batch_y: Optional[Tensor] = None,
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    return _knn(x, y, k, batch_x, batch_y, cosine, batch_size)


def knn_graph(
    x: Tensor,
    k: int,
    batch: Optional[Tensor] = None,
    loop: bool = False,
    flow: str = "source_to_target",
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    return _knn_graph(x, k, batch, loop, flow, cosine, batch_size)


def radius(
    x: Tensor,
    y: Tensor,
    r: float,
    batch_x: Optional[Tensor] = None,
    batch_y: Optional[Tensor] = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    return _radius(x, y, r, batch_x, batch_y, max_num_neighbors, batch_size)


def radius_graph(
    x: Tensor,
    r: float,
    batch: Optional[Tensor] = None,
    loop: bool = False,
    max_num_neighbors: int = 32,
    flow: str = "source_to_target",
    num_workers: int = 1,
    batch_size: Optional[int] = None,
) -> Tensor:
    return _radius_graph(x, r, batch, loop, max_num_neighbors, flow, batch_size)


def fps(
    src: Tensor,
    batch: Optional[Tensor] = None,
    ratio: Optional[Union[Tensor, float]] = None,
    random_start: bool = True,
    batch_size: Optional[int] = None,
    ptr: Optional[Union[Tensor, List[int]]] = None,
) -> Tensor:
    shares, bounds, seed = as_tensors(ratio, ptr, random_start)
    return _farthest(src, batch, shares, batch_size, bounds, seed)


def neighbor_sampler(start: Tensor, rowptr: Tensor, size: float) -> Tensor:
    """Random edges of each start: `size` of them, or that fraction if `size` is at most 1."""
    site = Site("neighbor_sampler")
    check_ids(site, "start", start, len(rowptr) - 1)
    check_pointers(site, "rowptr", rowptr, 2**62)
    if not size > 0:
        site.refuse(
            f"size is {size}", "Pass a positive count or fraction", kind="bad value", value=size
        )
    first, last = rowptr[start].long(), rowptr[start + 1].long()
    counts = (
        ((last - first) * size).ceil().long() if size <= 1 else torch.full_like(first, int(size))
    )
    return pick_edges(site, Picking(first, last, counts, False, None, draw_seed()))[1]
