"""The ops again, with the pointer arguments that PyG passes to pyg-lib and torch_cluster."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..core.site import Site
from ..guards.indices import check_pointers
from ..guards.points import Graphs, checked_pointers
from ..kernels.layout import repeat
from . import _fps, _graclus, _nearest, _neighbours, _walk
from ._pick import draw_seed
from ._registry import register


def _sides(site: Site, x: Tensor, y: Tensor, ptr_x: Any, ptr_y: Any) -> tuple[Any, ...]:
    def graphs(name: str, ptr: Tensor | None, points: Tensor) -> Graphs | None:
        return None if ptr is None else checked_pointers(site, name, ptr, len(points), whole=True)

    return x, y, graphs("ptr_x", ptr_x, x), graphs("ptr_y", ptr_y, y)


def _knn(site: Site, *arguments: Any) -> Tensor:
    k, cosine, _ = arguments[4:]
    x, y, batch_x, batch_y = _sides(site, *arguments[:4])
    return _neighbours.plan(
        site, x, y, batch_x, batch_y, k=k, cosine=cosine, as_upstream=True
    ).run()


def _radius(site: Site, *arguments: Any) -> Tensor:
    r, max_neighbors, _, skip_self = arguments[4:]
    x, y, batch_x, batch_y = _sides(site, *arguments[:4])
    return _neighbours.plan(
        site,
        x,
        y,
        batch_x,
        batch_y,
        r=r,
        max_num_neighbors=max_neighbors,
        loop=not skip_self,
        as_upstream=True,
    ).run()


def _nearest_point(site: Site, *arguments: Any) -> Tensor:
    x, y, batch_x, batch_y = _sides(site, *arguments)
    return _nearest.run(site, x, y, batch_x, batch_y, False)


def _farthest(site: Site, src: Tensor, ptr: Tensor, ratio: float, random_start: bool) -> Tensor:
    return _fps.plan(site, "x", src, None, ratio, ptr=ptr, as_upstream=True).run(
        draw_seed() if random_start else None
    )


def _pairs(site: Site, rowptr: Tensor, col: Tensor, weight: Tensor | None) -> Tensor:
    check_pointers(site, "rowptr", rowptr, len(col), whole=True)
    degrees = (rowptr[1:] - rowptr[:-1]).long()
    row = repeat(torch.arange(len(degrees), device=rowptr.device), degrees)
    return _graclus.run(site, row, col, weight, len(rowptr) - 1, draw_seed())


def _fake_pairs(rowptr: Tensor, *rest: Any) -> Tensor:
    return rowptr.new_empty(rowptr.size(0) - 1, dtype=torch.long)


def _walk_with_edges(site: Site, *arguments: Any) -> tuple[Tensor, Tensor]:
    rowptr, col, start, length, p, q = arguments
    return _walk.run_on_csr(site, rowptr, col, start, length, p, q, draw_seed())


def _op(name: str, schema: str, run: Any, fake: Any, random: bool = False) -> Any:
    return register(f"{name}_ptr{schema}", run, fake, Site(name), random)


_SIDES = "Tensor x, Tensor y, Tensor? ptr_x, Tensor? ptr_y"
_WALK = "(Tensor rowptr, Tensor col, Tensor start, int walk_length, float p, float q)"
knn = _op(
    "knn",
    f"({_SIDES}, int k, bool cosine, int num_workers) -> Tensor",
    _knn,
    _neighbours.fake_edges,
)
radius = _op(
    "radius",
    f"({_SIDES}, float r, int max_num_neighbors, int num_workers, bool skip_self) -> Tensor",
    _radius,
    _neighbours.fake_edges,
)
nearest = _op("nearest", f"({_SIDES}) -> Tensor", _nearest_point, _nearest.fake_indices)
fps = _op(
    "fps",
    "(Tensor src, Tensor ptr, float ratio, bool random_start) -> Tensor",
    _farthest,
    _fps.fake_samples,
    random=True,
)
graclus_cluster = _op(
    "graclus",
    "(Tensor rowptr, Tensor col, Tensor? weight) -> Tensor",
    _pairs,
    _fake_pairs,
    random=True,
)
random_walk = _op(
    "random_walk",
    f"{_WALK} -> Tensor",
    lambda *arguments: _walk_with_edges(*arguments)[0],
    lambda *arguments: _walk.fake_walks(*arguments)[0],
    random=True,
)
random_walk_with_edges = _op(
    "random_walk_with_edges",
    f"{_WALK} -> (Tensor, Tensor)",
    _walk_with_edges,
    _walk.fake_walks,
    random=True,
)
