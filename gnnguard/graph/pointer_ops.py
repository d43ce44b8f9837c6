"""The ops again, with pointers in place of batch vectors and of rows."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..core.site import Site
from ..guards.indices import check_pointers
from ..guards.points import Pointers
from ..tensors import draw_seed, ptr_to_index
from . import matching, walks
from .points import farthest, neighbours
from .points.nearest import fake_indices
from .points.nearest import run as find_nearest
from .registry import register


def _sides(
    x: Tensor, y: Tensor, ptr_x: Tensor | None, ptr_y: Tensor | None
) -> tuple[Tensor, Tensor, Pointers | None, Pointers | None]:
    return (
        x,
        y,
        None if ptr_x is None else Pointers("ptr_x", ptr_x),
        None if ptr_y is None else Pointers("ptr_y", ptr_y),
    )


def _knn(
    site: Site,
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    k: int = 1,
    cosine: bool = False,
    num_workers: int = 1,
) -> Tensor:
    sides = _sides(x, y, ptr_x, ptr_y)
    return neighbours.plan(site, *sides, k=k, cosine=cosine, lenient=True).run()


def _radius(
    site: Site,
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None = None,
    ptr_y: Tensor | None = None,
    r: float = 1.0,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    skip_self: bool = False,
    ignore_same_index: bool = False,  # pyg-lib's name for the last
) -> Tensor:
    sides = _sides(x, y, ptr_x, ptr_y)
    loop = not (ignore_same_index or skip_self)
    return neighbours.plan(
        site, *sides, r=r, max_num_neighbors=max_num_neighbors, loop=loop, lenient=True
    ).run()


def _nearest(
    site: Site, x: Tensor, y: Tensor, ptr_x: Tensor | None = None, ptr_y: Tensor | None = None
) -> Tensor:
    return find_nearest(site, *_sides(x, y, ptr_x, ptr_y), allow_missing=False)


def _farthest(
    site: Site, src: Tensor, ptr: Tensor, ratio: float = 0.5, random_start: bool = True
) -> Tensor:
    return farthest.plan(site, "x", src, None, ratio, ptr=ptr, lenient=True).run(
        draw_seed() if random_start else None
    )


def _pairs(site: Site, rowptr: Tensor, col: Tensor, weight: Tensor | None = None) -> Tensor:
    check_pointers(site, "rowptr", rowptr, len(col), whole=True)
    return matching.run(site, ptr_to_index(rowptr), col, weight, len(rowptr) - 1, draw_seed())


def _fake_pairs(rowptr: Tensor, *rest: Any) -> Tensor:
    return rowptr.new_empty(rowptr.size(0) - 1, dtype=torch.long)


def _walk_with_edges(
    site: Site, rowptr: Tensor, col: Tensor, start: Tensor, walk_length: int, p: float, q: float
) -> tuple[Tensor, Tensor]:
    return walks.run_on_csr(site, rowptr, col, start, walk_length, p, q, draw_seed())


def _op(name: str, schema: str, run: Any, fake: Any, random: bool = False) -> Any:
    return register(f"{name}_ptr{schema}", run, fake, Site(name), random)


# The defaults are pyg-lib's. torch passes no trailing argument that has its default.
_SIDES = "Tensor x, Tensor y, Tensor? ptr_x=None, Tensor? ptr_y=None"
_WALK = "(Tensor rowptr, Tensor col, Tensor start, int walk_length, float p, float q)"
knn = _op(
    "knn",
    f"({_SIDES}, int k=1, bool cosine=False, int num_workers=1) -> Tensor",
    _knn,
    neighbours.fake_edges,
)
radius = _op(
    "radius",
    f"({_SIDES}, float r=1.0, int max_num_neighbors=32, int num_workers=1, "
    "bool skip_self=False, bool ignore_same_index=False) -> Tensor",
    _radius,
    neighbours.fake_edges,
)
nearest = _op("nearest", f"({_SIDES}) -> Tensor", _nearest, fake_indices)
fps = _op(
    "fps",
    "(Tensor src, Tensor ptr, float ratio=0.5, bool random_start=True) -> Tensor",
    _farthest,
    farthest.fake_samples,
    random=True,
)
graclus_cluster = _op(
    "graclus",
    "(Tensor rowptr, Tensor col, Tensor? weight=None) -> Tensor",
    _pairs,
    _fake_pairs,
    random=True,
)
random_walk = _op(
    "random_walk",
    f"{_WALK} -> Tensor",
    lambda *arguments: _walk_with_edges(*arguments)[0],
    lambda *arguments: walks.fake_walks(*arguments)[0],
    random=True,
)
random_walk_with_edges = _op(
    "random_walk_with_edges",
    f"{_WALK} -> (Tensor, Tensor)",
    _walk_with_edges,
    walks.fake_walks,
    random=True,
)
