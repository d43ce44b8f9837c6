"""Checks on tensors. Each takes the `Entry` in whose name it refuses or repairs."""
