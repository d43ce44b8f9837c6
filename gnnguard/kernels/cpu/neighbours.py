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
    count, (scan_work, tree_work) = len(clouds.queries), _estimates(clouds, len(out))
    if scan_work <= tree_work:
        largest = int((clouds.last - clouds.first).max())
        scratch = partial(scan.scratch, clouds.points.numpy(), largest)
        in_parallel(scan.k_nearest, count, scan_work, *clouds, offsets, out, scratch=scratch)
    else:
        most = int(np.diff(offsets.numpy()).max())
        queries, forest = _in_trees(clouds)
        in_parallel(
            tree_search.search,
            count,
            tree_work,
            *queries,
            math.inf,
            most,
            *forest,
            offsets,
            out,
            scratch=partial(tree_search.scratch, forest.points, most),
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


def _in_trees(clouds: Clouds) -> tuple[tuple[object, ...], tree.Forest]:
    forest = tree.plant(clouds.points.numpy(), clouds.first.numpy(), clouds.last.numpy())
    graphs = np.arange(len(clouds.first)).repeat(np.diff(clouds.ptr.numpy()))
    # Queries taken in the tree's order find their neighbours still in the cache.
    same = len(clouds.queries) == len(clouds.points)
    order = forest.rows if same else np.arange(len(clouds.queries))
    return (clouds.queries, order, graphs, clouds.skip_self), forest
