"""Kernels in plain torch, for every device that has no faster one."""
