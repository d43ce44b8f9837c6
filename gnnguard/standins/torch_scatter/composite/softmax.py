"""With the helpers that the real module imports."""

from ....ops import scatter_log_softmax, scatter_softmax
from ..scatter import broadcast, scatter_max, scatter_sum

__all__ = ["broadcast", "scatter_log_softmax", "scatter_max", "scatter_softmax", "scatter_sum"]
