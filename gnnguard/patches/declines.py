"""The errors by which the compiled extensions turn down input that gnnguard's kernels take."""

from __future__ import annotations

import re
import traceback

import torch

from ..core.libraries import LIBRARIES

_TYPES = (RuntimeError, AssertionError, AttributeError, TypeError, torch.jit.Error)
_REJECTED = "upstream rejects these arguments"
_REASONS = {
    "upstream has no kernel for this dtype": "not implemented for '|bool tensor",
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
        r"'(int|float|list|tuple|numpy\.\w+)' object has no attribute|unsupported range"
    ),
    "upstream's kernel is not installed": "'_OpNamespace' .* has no attribute|No such operator",
    _REJECTED: "AssertionError",  # an assert in TorchScript
}


def by_extension(error: Exception) -> str | None:
    """The reason for the router, or None for an error that means something else."""
    if not isinstance(error, _TYPES):
        return None
    if type(error) is AssertionError:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        is_upstreams = str(frame.f_globals.get("__name__")).partition(".")[0] in LIBRARIES
        return _REJECTED if is_upstreams else None
    text = str(error).rpartition("<--- HERE")[2]  # TorchScript quotes the source above the error
    return next((reason for reason, words in _REASONS.items() if re.search(words, text)), None)
