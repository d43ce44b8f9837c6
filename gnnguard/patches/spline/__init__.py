"""Patches for torch_spline_conv."""
