"""Graphs on a device that this DGL was not built for. Their structure stays on the host."""
