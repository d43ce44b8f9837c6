"""Patches for torch_cluster."""
