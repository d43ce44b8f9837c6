"""Reductions by an index in any order, with torch_scatter's signatures."""

from typing import Optional, Tuple

from torch import Tensor

from ..graph.reduce import by_index, statistics


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tensor:
    """Add up the values of each group, onto `out` if given.

    >>> scatter_sum(torch.tensor([1, 2, 4]), torch.tensor([2, 0, 2]))
    tensor([2, 0, 5])
    """
    return by_index.sums(src, index, dim, out, dim_size)


def scatter_add(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tensor:
    """Another name for `scatter_sum`."""
    return scatter_sum(src, index, dim, out, dim_size)


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tensor:
    """The product of each group; 1 for an empty one."""
    return by_index.products(src, index, dim, out, dim_size)


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tensor:
    """The mean of each group, rounded down for integers; 0 for an empty one."""
    return by_index.means(src, index, dim, out, dim_size, "floor")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tuple[Tensor, Tensor]:
    """Each group's least value and its first position; 0 and `src.size(dim)` for an empty one."""
    return by_index.extremes(src, index, dim, out, dim_size, False)


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
) -> Tuple[Tensor, Tensor]:
    """Each group's greatest value and its first position, as in `scatter_min`.

    >>> scatter_max(torch.tensor([1, 2, 4]), torch.tensor([2, 0, 2]))
    (tensor([2, 0, 4]), tensor([1, 3, 2]))
    """
    return by_index.extremes(src, index, dim, out, dim_size, True)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce each group by "sum", "add", "mul", "mean", "min" or "max"."""
    if reduce in ["min", "max"]:
        return by_index.extremes(src, index, dim, out, dim_size, reduce == "max")[0]
    if reduce == "mul":
        return scatter_mul(src, index, dim, out, dim_size)
    if reduce == "mean":
        return scatter_mean(src, index, dim, out, dim_size)
    if reduce not in ["sum", "add"]:
        raise ValueError("reduce is '" + reduce + "'. Use sum, add, mul, mean, min or max.")
    return scatter_sum(src, index, dim, out, dim_size)


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: Optional[int] = None
) -> Tensor:
    """The softmax within each group.

    >>> scatter_softmax(torch.tensor([3.0, 5.0, 3.0]), torch.tensor([0, 1, 0]))
    tensor([0.5000, 1.0000, 0.5000])
    """
    return statistics.softmax(src, index, dim, dim_size)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: Optional[int] = None
) -> Tensor:
    return statistics.log_softmax(src, index, dim, eps, dim_size)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    eps: float = 1e-12,
) -> Tensor:
    """log(sum(exp())) of each group, counting `out` in if given. An empty group gives 0."""
    return statistics.logsumexp(src, index, dim, out, dim_size, eps)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each group. As upstream, it adds 1e-6 to the divisor."""
    return statistics.std(src, index, dim, out, dim_size, unbiased)
