"""The product of two matrices, each given as an index and its values."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from .matmul import spspmm_sum
from .tensor import SparseTensor

__all__ = ["spspmm"]


def spspmm(
    indexA: Tensor,
    valueA: Optional[Tensor],
    indexB: Tensor,
    valueB: Optional[Tensor],
    m: int,
    k: int,
    n: int,
    coalesced: bool = False,
) -> Tuple[Tensor, Optional[Tensor]]:
    """The entries may come in any order and repeat, whatever `coalesced` says."""
    left = SparseTensor(indexA[0], None, indexA[1], valueA, (m, k), False, False)
    right = SparseTensor(indexB[0], None, indexB[1], valueB, (k, n), False, False)
    row, col, value = spspmm_sum(left, right).coo()
    return torch.stack([row, col]), value
