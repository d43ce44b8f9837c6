"""Guarded ops with torch_cluster's signatures, on gnnguard's kernels."""

from ._fps import fps
from ._graclus import graclus_cluster
from ._grid import grid_cluster
from ._nearest import nearest
from ._neighbours import knn, knn_graph, radius, radius_graph
from ._walk import random_walk

__all__ = [
    "fps",
    "graclus_cluster",
    "grid_cluster",
    "knn",
    "knn_graph",
    "nearest",
    "radius",
    "radius_graph",
    "random_walk",
]
