"""With the helpers that the real module imports."""

from ....ops import scatter_std
from ..scatter import broadcast, scatter_max, scatter_sum

__all__ = ["broadcast", "scatter_max", "scatter_std", "scatter_sum"]
