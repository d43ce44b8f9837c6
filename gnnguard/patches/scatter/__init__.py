"""Patches for torch_scatter."""
