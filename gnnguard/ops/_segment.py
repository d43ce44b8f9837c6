"""Reductions and gathers by a sorted index (COO) or by pointers (CSR), as in torch_scatter.

They work along the last dimension of the index or the pointers.
"""

from typing import Any, Optional, Tuple

import torch
from torch import Tensor

from .. import kernels
from ..core.site import Site
from ..guards.groups import check_group_pointers
from ..guards.indices import check_ids, check_pointers
from ..guards.mode import eager, readable
from ._scatter import (
    as_size,
    broadcast,
    extreme,
    group_sizes,
    has_tangent,
    scatter,
    scatter_sum,
    tied_to_source,
)

_SITE = Site("segment")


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
    return scatter_sum(src, index, index.dim() - 1, out, dim_size)


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tensor:
    """The mean of each group, rounded towards zero for integers."""
    dim = index.dim() - 1
    total = scatter_sum(src, index, dim, out, dim_size)
    sizes = group_sizes(src, index, dim, total.size(dim)).clamp(min=1)
    if total.is_floating_point() or total.is_complex():
        return total.div_(sizes)
    return total.copy_(torch.div(total, sizes, rounding_mode="trunc"))


def segment_min_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tuple[Tensor, Tensor]:
    return extreme(src, index, index.dim() - 1, out, dim_size, False)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Optional[Tensor] = None, dim_size: Optional[int] = None
) -> Tuple[Tensor, Tensor]:
    return extreme(src, index, index.dim() - 1, out, dim_size, True)


def gather_coo(src: Tensor, index: Tensor, out: Optional[Tensor] = None) -> Tensor:
    """Give each item its group's value."""
    dim = index.dim() - 1
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if readable(index):
            check_ids(_SITE, "index", index, src.size(dim), "groups")
    return into(out, gather_groups(src, index, dim))


def gather_groups(groups: Tensor, index: Tensor, dim: int) -> Tensor:
    """groups[index] along `dim`, with `index` broadcast as in a scatter."""
    position = 0 if index.dim() == 1 else dim % groups.dim()
    if position < index.dim() and index.numel() == index.size(position):
        return groups.index_select(dim, index.reshape(-1).long())
    shape = list(groups.size())
    shape[dim] = index.size(position)
    return groups.gather(dim, broadcast(index.long(), groups.new_empty([1]).expand(shape), dim))


def into(out: Optional[Tensor], result: Tensor) -> Tensor:
    return result.contiguous() if out is None else out.copy_(result)


def _padded_index(indptr: Tensor, items: int) -> Tensor:
    """Each item's group, counted from 1. Items outside the pointers get a group at either end."""
    if torch.jit.is_scripting():
        # Raises "repeats can not be negative" if indptr falls. An op of ours would say it better,
        # but a saved model would then need gnnguard to load.
        sizes = (indptr[..., 1:] - indptr[..., :-1]).flatten().long()
        indptr = indptr + torch.repeat_interleave(sizes.clamp(max=0)).sum()
    marks = indptr.new_zeros(list(indptr.size()[:-1]) + [items + 1], dtype=torch.long)  # noqa: RUF005
    marks.scatter_add_(-1, indptr.long(), torch.ones_like(indptr, dtype=torch.long))
    return marks.narrow(-1, 0, items).cumsum(-1)


def groups_of(src: Tensor, indptr: Tensor) -> Tuple[Tensor, int, int]:
    if not torch.jit.is_scripting():
        check_group_pointers(_SITE, "indptr", indptr, src)
    dim = indptr.dim() - 1
    return _padded_index(indptr, src.size(dim)), dim, max(indptr.size(-1) - 1, 0)


def _suits_kernel(src: Tensor, indptr: Tensor) -> bool:
    """On CUDA a scatter adds in any order, and torch_scatter's segments are repeatable."""
    if not (eager() and type(src) is Tensor and src.is_cuda and src.is_floating_point()):
        return False
    if indptr.dim() != 1 or len(indptr) < 2 or indptr.device != src.device or src.dim() == 0:
        return False
    check_group_pointers(_SITE, "indptr", indptr, src)
    return src.numel() > 0 and not has_tangent(src)


def _reduced(kernel: str, src: Tensor, indptr: Tensor, option: bool) -> Any:
    rows = src.detach().reshape(len(src), -1).contiguous()
    return kernels.run(kernel, src.device, rows, indptr.long().contiguous(), option)


def _sums(src: Tensor, indptr: Tensor, mean: bool) -> Tensor:
    # In place, since autograd does not let a caller write to a custom function's view.
    return _reduced("segments.sums", src, indptr, mean).resize_(len(indptr) - 1, *src.shape[1:])


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, indptr: Tensor, mean: bool) -> Tensor:
        ctx.items, ctx.mean = len(src), mean
        ctx.save_for_backward(indptr)
        return _sums(src, indptr, mean)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> Tuple[Optional[Tensor], ...]:
        (indptr,), inner = ctx.saved_tensors, grad_output.dim() - 1
        if ctx.mean:
            grad_output = grad_output / indptr.diff().clamp(min=1).view(-1, *[1] * inner)
        padded = torch.nn.functional.pad(grad_output, [0, 0] * inner + [1, 1])
        return padded.index_select(0, _padded_index(indptr, ctx.items)), None, None


def _sums_by_kernel(src: Tensor, indptr: Tensor, mean: bool) -> Tensor:
    return (_Sums.apply if src.requires_grad else _sums)(src, indptr, mean)


def _extremes_by_kernel(src: Tensor, indptr: Tensor, largest: bool) -> Tuple[Tensor, Tensor]:
    best, arg = _reduced("segments.extremes", src, indptr, largest)
    shape = (-1, *src.shape[1:])
    return tied_to_source(src, best.view(shape), arg.view(shape), 0, None, largest)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if _suits_kernel(src, indptr):
            return into(out, _sums_by_kernel(src, indptr, False))
    index, dim, count = groups_of(src, indptr)
    return into(out, scatter_sum(src, index, dim, None, count + 2).narrow(dim, 1, count))


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if _suits_kernel(src, indptr):
            return into(out, _sums_by_kernel(src, indptr, True))
    index, dim, count = groups_of(src, indptr)
    total = scatter_sum(src, index, dim, None, count + 2)
    sizes = group_sizes(src, index, dim, count + 2).clamp(min=1)
    mean = (
        total / sizes if src.is_floating_point() else torch.div(total, sizes, rounding_mode="trunc")
    )
    return into(out, mean.narrow(dim, 1, count).to(src.dtype))


def extreme_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor], largest: bool
) -> Tuple[Tensor, Tensor]:
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if _suits_kernel(src, indptr):
            best, holders = _extremes_by_kernel(src, indptr, largest)
            return into(out, best), holders
    index, dim, count = groups_of(src, indptr)
    values, arg = extreme(src, index, dim, None, count + 2, largest)
    return into(out, values.narrow(dim, 1, count)), arg.narrow(dim, 1, count).contiguous()


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None
) -> Tuple[Tensor, Tensor]:
    return extreme_csr(src, indptr, out, False)


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None
) -> Tuple[Tensor, Tensor]:
    return extreme_csr(src, indptr, out, True)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Optional[Tensor] = None, reduce: str = "sum"
) -> Tensor:
    """Reduce each range indptr[i]:indptr[i + 1] by "sum", "add", "mean", "min" or "max".

    >>> segment_csr(torch.tensor([1, 2, 4]), torch.tensor([0, 1, 1, 3]))
    tensor([1, 0, 6])
    """
    if reduce in ["min", "max"]:
        return extreme_csr(src, indptr, out, reduce == "max")[0]
    if reduce == "mean":
        return segment_mean_csr(src, indptr, out)
    if reduce not in ["sum", "add"]:
        raise ValueError("reduce is '" + reduce + "'. Use sum, add, mean, min or max.")
    return segment_sum_csr(src, indptr, out)


def gather_csr(src: Tensor, indptr: Tensor, out: Optional[Tensor] = None) -> Tensor:
    """Repeat src[i] over the range indptr[i]:indptr[i + 1]. Other items are 0."""
    dim = indptr.dim() - 1
    if out is not None:
        items = out.size(dim)
    else:
        items = as_size(indptr.max()) if indptr.numel() > 0 and src.numel() > 0 else 0
    if not torch.jit.is_scripting():
        check_gather_pointers(_SITE, src, indptr, items)
    padded = torch.nn.functional.pad(src, [0, 0] * (src.dim() - 1 - dim) + [1, 1])
    return into(out, gather_groups(padded, _padded_index(indptr.clamp(max=items), items), dim))


def check_gather_pointers(site: Site, src: Tensor, indptr: Tensor, items: int) -> None:
    if readable(indptr) and src.numel() > 0:
        check_pointers(site, "indptr", indptr, items)
        if src.size(indptr.dim() - 1) != indptr.size(-1) - 1:
            problem = f"indptr has {indptr.size(-1)} entries and src has shape {list(src.shape)}"
            site.refuse(
                problem,
                "Give one pointer more than there are groups",
                kind="lengths disagree",
                value=indptr.size(-1),
            )


segment_add_coo, segment_add_csr = segment_sum_coo, segment_sum_csr
