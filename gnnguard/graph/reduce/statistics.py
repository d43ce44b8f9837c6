"""Statistics of groups."""

from typing import Optional

import torch
from torch import Tensor

from .by_index import extremes, gather_groups, group_sizes, sums


def _peaks(src: Tensor, index: Tensor, dim: int, dim_size: Optional[int]) -> Tensor:
    """Each group's maximum, to subtract before exp(). Results do not depend on it."""
    if not src.is_floating_point():
        raise ValueError("src has to be of a floating point type. Convert it with .float().")
    return extremes(src.detach(), index, dim, None, dim_size, True)[0]


def softmax(src: Tensor, index: Tensor, dim: int, dim_size: Optional[int]) -> Tensor:
    peaks = _peaks(src, index, dim, dim_size)
    powers = (src - gather_groups(peaks, index, dim)).exp_()
    return powers / gather_groups(sums(powers, index, dim, None, peaks.size(dim)), index, dim)


def log_softmax(
    src: Tensor, index: Tensor, dim: int, eps: float, dim_size: Optional[int]
) -> Tensor:
    peaks = _peaks(src, index, dim, dim_size)
    shifted = src - gather_groups(peaks, index, dim)
    totals = sums(shifted.exp(), index, dim, None, peaks.size(dim))
    return shifted - gather_groups((totals + eps).log(), index, dim)


def logsumexp(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int], eps: float
) -> Tensor:
    peaks = _peaks(src, index, dim, dim_size if out is None else out.size(dim))
    empty = group_sizes(src, index, dim, peaks.size(dim)) == 0
    shift = peaks.masked_fill(peaks.isinf(), 0.0)
    totals = sums(
        (src - gather_groups(shift, index, dim)).exp_(), index, dim, None, peaks.size(dim)
    )
    nothing = totals == 0  # kept out of log(), whose gradient there would be NaN
    result = ((totals + eps).masked_fill(nothing, 1.0).log() + shift).masked_fill(
        nothing, float("-inf")
    )
    if out is None:
        return result.masked_fill(empty, 0.0)
    return out.copy_(torch.logaddexp(out.clone(), result))


def std(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Optional[Tensor],
    dim_size: Optional[int],
    unbiased: bool,
) -> Tensor:
    totals = sums(src, index, dim, None, dim_size if out is None else out.size(dim))
    sizes = group_sizes(src, index, dim, totals.size(dim)).clamp(min=1)
    deviations = src - gather_groups(totals / sizes, index, dim)
    squares = sums(deviations * deviations, index, dim, out, totals.size(dim))
    divisors = (sizes - 1).clamp(min=1) if unbiased else sizes
    variances = squares / (divisors.to(squares.dtype) + 1e-6)
    constant = variances == 0  # kept out of sqrt(), whose gradient there would be NaN
    return variances.masked_fill(constant, 1.0).sqrt().masked_fill(constant, 0.0)
