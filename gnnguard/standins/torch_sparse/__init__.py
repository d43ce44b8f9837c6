"""Of torch_sparse, the ops that PyG's samplers call."""

from .sampler import Samplers

__all__ = ["Samplers"]
