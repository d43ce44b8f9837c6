"""Sparse matrices: the order of their entries, their products, and their partitions."""
