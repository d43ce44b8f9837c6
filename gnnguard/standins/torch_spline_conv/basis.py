"""The B-spline basis."""

from ...graph.spline import basis as spline_basis

__all__ = ["spline_basis"]
