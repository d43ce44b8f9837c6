"""For the real package's own tests."""

import torch

from ..testing import devices, tensor

__all__ = ["devices", "dtypes", "tensor"]

dtypes = [torch.float, torch.double, torch.bfloat16]
