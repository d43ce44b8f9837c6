"""Patches for DGL and GraphBolt."""
