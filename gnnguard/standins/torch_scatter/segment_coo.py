"""By a sorted index."""

from typing import Optional, Tuple

from torch import Tensor

from ...ops import gather_coo, segment_add_coo, segment_mean_coo, segment_sum_coo
from . import _extremes
from .scatter import scatter

__all__ = [
    "gather_coo",
    "segment_add_coo",
    "segment_coo",
    "segment_max_coo",
    "segment_mean_coo",
    "segment_min_coo",
    "segment_sum_coo",
]


def segment_min_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tuple[Tensor, Tensor]:
    return _extremes.by_index(src, index, index.dim() - 1, out, dim_size, False)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tuple[Tensor, Tensor]:
    return _extremes.by_index(src, index, index.dim() - 1, out, dim_size, True)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    reduce: str = "sum",
) -> Tensor:
    if reduce == "mean":
        return segment_mean_coo(src, index, out, dim_size)
    return scatter(src, index, index.dim() - 1, out, dim_size, reduce)
