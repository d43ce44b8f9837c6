"""Checks on tensors. Each takes the `Site` in whose name it refuses or repairs."""
