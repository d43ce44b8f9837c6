"""Sort an index and its values, and merge repeated places."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from . import _checks
from .storage import merged

__all__ = ["coalesce"]


def coalesce(
    index: Tensor, value: Optional[Tensor], m: Optional[int], n: Optional[int], op: str = "add"
) -> Tuple[Tensor, Optional[Tensor]]:
    row, col = index[0], index[1]
    if not torch.jit.is_scripting():
        _checks.check_ids_of_entries(row, None, col)
    storage = merged(row, col, value, _checks.extents(index, m, n), op)
    return torch.stack([storage.row(), storage.col()]), storage.value()
