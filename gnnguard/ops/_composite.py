"""Statistics of groups, with torch_scatter's signatures."""

from typing import Optional

import torch
from torch import Tensor

from ._scatter import group_sizes, scatter_max, scatter_sum
from ._segment import gather_groups


def _peaks(src: Tensor, index: Tensor, dim: int, dim_size: Optional[int]) -> Tensor:
    """Each group's maximum, to subtract before exp(). Results do not depend on it."""
    if not src.is_floating_point():
        raise ValueError("src has to be of a floating point type. Convert it with .float().")
    return scatter_max(src.detach(), index, dim, None, dim_size)[0]


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: Optional[int] = None
) -> Tensor:
    """The softmax within each group.

    >>> scatter_softmax(torch.tensor([3.0, 5.0, 3.0]), torch.tensor([0, 1, 0]))
    tensor([0.5000, 1.0000, 0.5000])
    """
    peaks = _peaks(src, index, dim, dim_size)
    powers = (src - gather_groups(peaks, index, dim)).exp_()
    return powers / gather_groups(
        scatter_sum(powers, index, dim, None, peaks.size(dim)), index, dim
    )


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: Optional[int] = None
) -> Tensor:
    peaks = _peaks(src, index, dim, dim_size)
    shifted = src - gather_groups(peaks, index, dim)
    totals = scatter_sum(shifted.exp(), index, dim, None, peaks.size(dim))
    return shifted - gather_groups((totals + eps).log(), index, dim)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    eps: float = 1e-12,
) -> Tensor:
    """log(sum(exp())) of each group, counting `out` in if given. An empty group gives 0."""
    peaks = _peaks(src, index, dim, dim_size if out is None else out.size(dim))
    empty = group_sizes(src, index, dim, peaks.size(dim)) == 0
    shift = peaks.masked_fill(peaks.isinf(), 0.0)
    totals = scatter_sum(
        (src - gather_groups(shift, index, dim)).exp_(), index, dim, None, peaks.size(dim)
    )
    nothing = totals == 0  # kept out of log(), whose gradient there would be NaN
    result = ((totals + eps).masked_fill(nothing, 1.0).log() + shift).masked_fill(
        nothing, float("-inf")
    )
    if out is None:
        return result.masked_fill(empty, 0.0)
    return out.copy_(torch.logaddexp(out.clone(), result))


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each group. As upstream, it adds 1e-6 to the divisor."""
    totals = scatter_sum(src, index, dim, None, dim_size if out is None else out.size(dim))
    sizes = group_sizes(src, index, dim, totals.size(dim)).clamp(min=1)
    deviations = src - gather_groups(totals / sizes, index, dim)
    squares = scatter_sum(deviations * deviations, index, dim, out, totals.size(dim))
    divisors = (sizes - 1).clamp(min=1) if unbiased else sizes
    variances = squares / (divisors.to(squares.dtype) + 1e-6)
    constant = variances == 0  # kept out of sqrt(), whose gradient there would be NaN
    return variances.masked_fill(constant, 1.0).sqrt().masked_fill(constant, 0.0)
