"""Choose between scanning and a tree, and run the search."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from torch import Tensor

from ..layout import Clouds
from . import scan, tree, tree_search
from .runtime import in_parallel


def k_nearest(clouds: Clouds, offsets: Tensor, out: Tensor) -> None:
    """Write each query's nearest points to out[offsets[q]:offsets[q + 1]], nearest first."""
    _search(clouds, math.inf, int(np.diff(offsets.numpy()).max()), offsets, out)


def count_within(clouds: Clouds, reach: float, most: int) -> Tensor:
    """How many points each query has at a distance below `reach`, up to `most`."""
    counts = clouds.ptr.new_empty(len(clouds.queries))
    _search(clouds, reach, most, counts[:0], counts)
    return counts


def within(clouds: Clouds, reach: float, offsets: Tensor, out: Tensor) -> None:
    """Write the lowest indices at a distance below `reach`, as many as `count_within` gave."""
    _search(clouds, reach, int(np.diff(offsets.numpy()).max()), offsets, out)


def _search(clouds: Clouds, reach: float, most: int, offsets: Tensor, out: Tensor) -> None:
    count, points = len(clouds.queries), clouds.points.numpy()
    scan_work, tree_work = _estimates(clouds, len(out))
    largest = int((clouds.last - clouds.first).max())
    if tree_work < scan_work:
        forest = tree.plant(points, clouds.first.numpy(), clouds.last.numpy())
        graphs = np.arange(len(clouds.first)).repeat(np.diff(clouds.ptr.numpy()))
        # Queries taken in the tree's order find their neighbours still in the cache.
        order = forest.rows if count == len(points) else np.arange(count)
        job = (clouds.queries, order, graphs, clouds.skip_self, reach, most, *forest, offsets, out)
        scratch = partial(tree_search.scratch, points, most)
        in_parallel(tree_search.search, count, tree_work, *job, scratch=scratch)
    elif reach == math.inf:
        scratch = partial(scan.scratch, points, largest)
        in_parallel(scan.k_nearest, count, scan_work, *clouds, offsets, out, scratch=scratch)
    else:
        request = (*clouds, reach, most, offsets, out)
        in_parallel(
            scan.within,
            count,
            scan_work,
            *request,
            scratch=lambda: scan.scratch(points, largest)[:1],
        )


def _estimates(clouds: Clouds, results: int) -> tuple[float, float]:
    """Rough nanoseconds for a scan and for trees, fitted to uniformly random points."""
    sizes, dims = (clouds.last - clouds.first).numpy(), clouds.points.size(1)
    count = len(clouds.queries)
    pairs = float(np.diff(clouds.ptr.numpy()) @ sizes.astype(np.float64))
    scanning = pairs * (dims + 3) * 0.03 + 150 * count + 30 * results
    if not 0 < dims <= 16:
        return scanning, math.inf
    searching = (500 * count + 120 * results) * 1.7 ** (dims - 3)
    return scanning, 200 * float(sizes.sum()) + searching
