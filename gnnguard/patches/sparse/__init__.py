"""Patches for torch_sparse."""
