"""As in `gnnguard.ops`."""

from ...ops import random_walk

__all__ = ["random_walk"]
