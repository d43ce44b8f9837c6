"""Algorithms on batched point clouds."""
