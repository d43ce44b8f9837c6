"""GraphBolt's native library, on gnnguard's kernels."""

from .ops import OPS

__all__ = ["OPS"]
