"""As in `gnnguard.ops`."""

from ...ops import nearest

__all__ = ["nearest"]
