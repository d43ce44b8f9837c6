"""Guarded ops with torch_cluster's signatures, on gnnguard's kernels."""

from ._nearest import nearest

__all__ = ["nearest"]
