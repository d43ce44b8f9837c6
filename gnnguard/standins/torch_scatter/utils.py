"""What programs import to spread an index."""

from ...tensors import broadcast

__all__ = ["broadcast"]
