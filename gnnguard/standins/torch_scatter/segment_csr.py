"""By pointers."""

from typing import Optional, Tuple

from torch import Tensor

from ...ops import gather_csr, segment_add_csr, segment_mean_csr, segment_sum_csr
from . import _extremes

__all__ = [
    "gather_csr",
    "segment_add_csr",
    "segment_csr",
    "segment_max_csr",
    "segment_mean_csr",
    "segment_min_csr",
    "segment_sum_csr",
]


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None
) -> Tuple[Tensor, Tensor]:
    return _extremes.by_pointers(src, indptr, out, False)


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None
) -> Tuple[Tensor, Tensor]:
    return _extremes.by_pointers(src, indptr, out, True)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None, reduce: str = "sum"
) -> Tensor:
    if reduce in ["sum", "add"]:
        return segment_sum_csr(src, indptr, out)
    if reduce == "mean":
        return segment_mean_csr(src, indptr, out)
    return _extremes.by_pointers(src, indptr, out, _extremes.is_max(reduce))[0]
