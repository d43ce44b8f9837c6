"""Choose between scanning and a tree, and run the search."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from torch import Tensor

from ...tensors import as_array
from ..layout import Clouds
from . import scan, tree, tree_search
from .runtime import in_parallel

# Where one point in this many is within reach, a scan reaches its cap sooner than a tree.
_SCANNED_PER_NEIGHBOUR = 64
_MIN_PREFIXES = 4  # in a cloud shorter than this many prefixes, stopping early saves little
_MAX_TREE_DIMS = 16  # beyond it a tree prunes next to nothing
# Nanoseconds, fitted to uniformly random points.
_SCAN_NS = {"coordinate": 0.03, "pair": 0.09, "query": 150, "result": 30}
_TREE_NS = {"point": 200, "query": 500, "result": 120}  # in 3-D
_TREE_GROWTH = 1.7  # of a search's time, with each further dimension


def k_nearest(clouds: Clouds, k: int, offsets: Tensor, out: Tensor) -> None:
    _search(clouds, math.inf, k, offsets, out)


def count_within(clouds: Clouds, radius_squared: float, max_neighbors: int) -> Tensor:
    counts = clouds.ptr.new_empty(len(clouds.queries))
    _search(clouds, radius_squared, max_neighbors, counts[:0], counts)
    return counts


def within(clouds: Clouds, radius_squared: float, offsets: Tensor, out: Tensor) -> None:
    _search(clouds, radius_squared, int(np.diff(as_array(offsets)).max()), offsets, out)


def _search(
    clouds: Clouds, radius_squared: float, max_neighbors: int, offsets: Tensor, out: Tensor
) -> None:
    count = len(clouds.queries)
    points = as_array(clouds.points)
    scan_work, tree_work = _estimates(clouds, len(out))
    largest = int((clouds.last - clouds.first).max())
    prefix = _SCANNED_PER_NEIGHBOUR * max_neighbors
    if radius_squared < math.inf and _MIN_PREFIXES * prefix < largest:
        unfinished = 1 - _share_finished_within(prefix, clouds, radius_squared, max_neighbors)
        scan_work *= min(prefix / largest + unfinished, 1)
    if tree_work < scan_work:
        forest = tree.plant(points, as_array(clouds.first), as_array(clouds.last))
        graphs = np.arange(len(clouds.first)).repeat(np.diff(as_array(clouds.ptr)))
        # Queries taken in the tree's order find their neighbours still in the cache.
        order = forest.rows if count == len(points) else np.arange(count)
        job = (
            clouds.queries,
            order,
            graphs,
            clouds.skip_self,
            radius_squared,
            max_neighbors,
            *forest,
            offsets,
            out,
        )
        scratch = partial(tree_search.scratch, points, max_neighbors)
        in_parallel(tree_search.search, count, tree_work, *job, scratch=scratch)
    elif radius_squared == math.inf:
        scratch = partial(scan.scratch, points, largest)
        in_parallel(scan.k_nearest, count, scan_work, *clouds, offsets, out, scratch=scratch)
    else:
        request = (*clouds, radius_squared, max_neighbors, offsets, out)
        in_parallel(
            scan.within,
            count,
            scan_work,
            *request,
            scratch=lambda: scan.scratch(points, largest)[:1],
        )


def _share_finished_within(
    prefix: int, clouds: Clouds, radius_squared: float, max_neighbors: int
) -> float:
    """The share of queries that reach their limit among their cloud's first points."""
    few = clouds.sampled()[0]
    few = few._replace(last=few.last.min(few.first + prefix))
    counts = few.ptr.new_empty(len(few.queries))
    tiles = scan.scratch(as_array(few.points), prefix)[0]
    in_parallel(
        scan.within, len(counts), 0, *few, radius_squared, max_neighbors, counts[:0], counts, tiles
    )
    return float((as_array(counts) == max_neighbors).mean())


def _estimates(clouds: Clouds, results: int) -> tuple[float, float]:
    """Rough nanoseconds for a scan and for trees."""
    sizes = as_array(clouds.last - clouds.first)
    dims = clouds.points.size(1)
    count = len(clouds.queries)
    pairs = float(np.diff(as_array(clouds.ptr)) @ sizes.astype(np.float64))
    scanning = pairs * (_SCAN_NS["pair"] + dims * _SCAN_NS["coordinate"])
    scanning += _SCAN_NS["query"] * count + _SCAN_NS["result"] * results
    if not 0 < dims <= _MAX_TREE_DIMS:
        return scanning, math.inf
    searching = _TREE_NS["query"] * count + _TREE_NS["result"] * results
    return scanning, _TREE_NS["point"] * float(sizes.sum()) + searching * _TREE_GROWTH ** (dims - 3)
