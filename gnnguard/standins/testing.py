"""What the `testing` modules of torch_scatter and torch_cluster share."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

dtypes = [torch.half, torch.bfloat16, torch.float, torch.double, torch.int, torch.long]
devices = [torch.device(name) for name in ["cpu", "cuda:0"][: 1 + torch.cuda.is_available()]]


def tensor(x: Any, dtype: torch.dtype, device: torch.device) -> Tensor | None:
    return None if x is None else torch.tensor(x, device=device).to(dtype)
