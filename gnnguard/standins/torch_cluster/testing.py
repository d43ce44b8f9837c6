"""For the real package's own tests."""

import torch

from ..testing import devices, dtypes, tensor

__all__ = ["devices", "dtypes", "grad_dtypes", "tensor"]


grad_dtypes = [torch.half, torch.float, torch.double]
