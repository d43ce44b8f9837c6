"""The errors by which the compiled extensions turn down input that gnnguard's kernels take."""

from __future__ import annotations

import re

import torch

_TYPES = (RuntimeError, AssertionError, AttributeError, TypeError, torch.jit.Error)
_REASONS = {
    "upstream has no kernel for this dtype": "not implemented for '|two bool tensors",
    "upstream needs another dtype": "[Ee]xpected (scalar type|dtype|tensor for argument)",
    "upstream has no kernel for this device": (
        "not supported on CPU|must be (a )?(CPU|CUDA) tensor|"
        "Not compiled with CUDA|No CUDA version|Could not run '"
    ),
    "upstream limits k": "`k` (needs|must)",
    "upstream needs another shape or stride": (
        r"Input mismatch|must be (contiguous|\d)|same number of dimensions|must match the|"
        "Expected reduction dim|view size is not compatible|Dimension out of range"
    ),
    "upstream needs another Python type": (
        "Expected a value of type|must be (tuple of ints|Tensor)|invalid combination of arguments|"
        "has no attribute"
    ),
    "upstream rejects these arguments": "AssertionError",
}


def by_extension(error: Exception) -> str | None:
    """The reason for the router, or None for an error that means something else."""
    if not isinstance(error, _TYPES):
        return None
    # TorchScript quotes the source above the error.
    text = f"{type(error).__name__}: {error}".rpartition("<--- HERE")[2]
    return next((reason for reason, words in _REASONS.items() if re.search(words, text)), None)
