"""The stand-in for torch_spline_conv."""

from .basis import spline_basis
from .conv import spline_conv
from .weighting import spline_weighting

__all__ = ["spline_basis", "spline_conv", "spline_weighting"]
