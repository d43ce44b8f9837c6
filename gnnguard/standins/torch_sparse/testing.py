"""For the real package's own tests."""

import torch

from ..testing import devices, dtypes, tensor

__all__ = ["devices", "dtypes", "grad_dtypes", "reductions", "tensor"]

grad_dtypes = [torch.half, torch.bfloat16, torch.float, torch.double]
reductions = ["sum", "add", "mean", "min", "max"]
