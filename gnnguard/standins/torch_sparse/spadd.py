"""The sum of two matrices, each given as an index and its values."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from .coalesce import coalesce

__all__ = ["spadd"]


def spadd(
    indexA: Tensor, valueA: Tensor, indexB: Tensor, valueB: Tensor, m: int, n: int
) -> Tuple[Tensor, Optional[Tensor]]:
    return coalesce(torch.cat([indexA, indexB], 1), torch.cat([valueA, valueB]), m, n)
