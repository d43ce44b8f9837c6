"""Features times the weights that a basis mixes."""

from ...graph.spline import weighting as spline_weighting

__all__ = ["spline_weighting"]
