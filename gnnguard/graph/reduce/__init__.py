"""Reductions of values into groups."""
