"""The native library of dgl.sparse, on torch's sparse tensors."""

from .ops import OPS

__all__ = ["OPS"]
