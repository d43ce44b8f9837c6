"""As in `gnnguard.ops`."""

from ...ops import grid_cluster

__all__ = ["grid_cluster"]
