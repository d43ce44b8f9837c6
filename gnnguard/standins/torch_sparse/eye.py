"""The identity, as an index and its values."""

from typing import Optional, Tuple

import torch
from torch import Tensor

__all__ = ["eye"]


def eye(
    m: int, dtype: Optional[torch.dtype] = None, device: Optional[torch.device] = None
) -> Tuple[Tensor, Tensor]:
    return torch.arange(m, device=device).repeat(2, 1), torch.ones([m], dtype=dtype, device=device)
