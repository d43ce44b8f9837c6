"""Pipes."""

from torch.utils.data import functional_datapipe

__all__ = ["functional_datapipe"]
