"""Patches for PyTorch Geometric."""
