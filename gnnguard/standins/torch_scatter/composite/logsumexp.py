"""With the helpers that the real module imports."""

from ....ops import scatter_logsumexp
from ..scatter import broadcast, scatter_max, scatter_sum

__all__ = ["broadcast", "scatter_logsumexp", "scatter_max", "scatter_sum"]
