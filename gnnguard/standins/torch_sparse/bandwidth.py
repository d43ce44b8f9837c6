"""An order of the nodes that keeps the entries near the diagonal. It needs SciPy."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ._python import method
from .permute import permute
from .tensor import SparseTensor

__all__ = ["reverse_cuthill_mckee"]


@method()
def reverse_cuthill_mckee(
    src: SparseTensor, is_symmetric: Optional[bool] = None
) -> Tuple[SparseTensor, Tensor]:
    """The symmetric matrix in that order, and the order."""
    from scipy.sparse import csgraph

    known = src.is_symmetric() if is_symmetric is None else is_symmetric
    symmetric = src if known else src.to_symmetric()
    found = csgraph.reverse_cuthill_mckee(symmetric.set_value(None).to_scipy("csr"), True)
    order = torch.tensor(found.copy(), dtype=torch.long, device=src.device())
    return permute(symmetric, order), order
