"""Reductions and gathers by a sorted index (COO) or by pointers (CSR), as in torch_scatter.

They work along the last dimension of the index or the pointers.
"""

from typing import Optional, Tuple

from torch import Tensor

from ..graph.reduce import by_index, by_pointers
from ..tensors import into
from .scatters import scatter


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Optional[Tensor] = None,
    dim_size: Optional[int] = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce each group by "sum", "add", "mean", "min" or "max".

    >>> segment_coo(torch.tensor([1, 2, 4]), torch.tensor([0, 2, 2]))
    tensor([1, 0, 6])
    """
    if reduce == "mean":
        return segment_mean_coo(src, index, out, dim_size)
    return scatter(src, index, index.dim() - 1, out, dim_size, reduce)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tensor:
    return by_index.sums(src, index, index.dim() - 1, out, dim_size)


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tensor:
    """The mean of each group, rounded towards zero for integers."""
    return by_index.means(src, index, index.dim() - 1, out, dim_size, "trunc")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tuple[Tensor, Tensor]:
    return by_index.extremes(src, index, index.dim() - 1, out, dim_size, False)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tuple[Tensor, Tensor]:
    return by_index.extremes(src, index, index.dim() - 1, out, dim_size, True)


def gather_coo(src: Tensor, index: Tensor, out: Optional[Tensor] = None) -> Tensor:
    """Give each item its group's value."""
    return into(out, by_index.gather(src, index))


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    return into(out, by_pointers.sums(src, indptr, False))


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    return into(out, by_pointers.sums(src, indptr, True))


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None
) -> Tuple[Tensor, Tensor]:
    return by_pointers.extremes(src, indptr, out, False)


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None
) -> Tuple[Tensor, Tensor]:
    return by_pointers.extremes(src, indptr, out, True)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None, reduce: str = "sum"
) -> Tensor:
    """Reduce each range indptr[i]:indptr[i + 1] by "sum", "add", "mean", "min" or "max".

    >>> segment_csr(torch.tensor([1, 2, 4]), torch.tensor([0, 1, 1, 3]))
    tensor([1, 0, 6])
    """
    if reduce in ["min", "max"]:
        return by_pointers.extremes(src, indptr, out, reduce == "max")[0]
    if reduce == "mean":
        return segment_mean_csr(src, indptr, out)
    if reduce not in ["sum", "add"]:
        raise ValueError("reduce is '" + reduce + "'. Use sum, add, mean, min or max.")
    return segment_sum_csr(src, indptr, out)


def gather_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    """Repeat src[i] over the range indptr[i]:indptr[i + 1]. Other items are 0."""
    return by_pointers.gather(src, indptr, out)


segment_add_coo = segment_sum_coo
segment_add_csr = segment_sum_csr
