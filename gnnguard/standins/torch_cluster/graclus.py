"""As in `gnnguard.ops`."""

from ...ops import graclus_cluster

__all__ = ["graclus_cluster"]
