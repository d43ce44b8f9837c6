"""The ops that PyG calls as `torch.ops.pyg`."""

from ...graph.pointer_ops import fps, graclus_cluster, knn, nearest, radius, random_walk
from ...graph.points.grid import op as grid_cluster

__all__ = ["fps", "graclus_cluster", "grid_cluster", "knn", "nearest", "radius", "random_walk"]
