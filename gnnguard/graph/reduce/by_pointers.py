"""Reductions and gathers by pointers, along the last dimension of those."""

from typing import Any, Optional, Tuple

import torch
from torch import Tensor

from ...core.site import Site
from ...guards.groups import check_group_pointers
from ...guards.indices import check_pointers
from ...guards.mode import eager, readable
from ...kernels import segments
from ...tensors import as_size, into
from . import by_index

_SITE = Site("segment")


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
    if not hasattr(torch, "_segment_reduce"):  # before torch 2.0 the reference kernel cannot run
        return False
    if not 0 < indptr.dim() <= src.dim() or indptr.size(-1) < 2 or indptr.device != src.device:
        return False
    check_group_pointers(_SITE, "indptr", indptr, src)
    return src.numel() > 0 and not by_index.has_tangent(src)


def _as_rows(src: Tensor, indptr: Tensor) -> Tuple[Tensor, Tensor]:
    return src.detach().reshape(len(src), -1).contiguous(), indptr.long().contiguous()


def _sums(src: Tensor, indptr: Tensor, mean: bool) -> Tensor:
    # In place, since autograd does not let a caller write to a custom function's view.
    return segments.sums(*_as_rows(src, indptr), mean).resize_(len(indptr) - 1, *src.shape[1:])


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, indptr: Tensor, mean: bool) -> Tensor:
        ctx.items = len(src)
        ctx.mean = mean
        ctx.save_for_backward(indptr)
        return _sums(src, indptr, mean)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> Tuple[Optional[Tensor], ...]:
        (indptr,) = ctx.saved_tensors
        inner = grad_output.dim() - 1
        if ctx.mean:
            grad_output = grad_output / indptr.diff().clamp(min=1).view(-1, *[1] * inner)
        padded = torch.nn.functional.pad(grad_output, [0, 0] * inner + [1, 1])
        return padded.index_select(0, _padded_index(indptr, ctx.items)), None, None


def _repeatable_sums(src: Tensor, indptr: Tensor, mean: bool) -> Tensor:
    reduce = _Sums.apply if src.requires_grad else _sums
    dim = indptr.dim() - 1
    if dim == 0:
        return reduce(src, indptr, mean)
    # All rows of pointers in one vector, with a spare segment from each row's end to the next row.
    outer = src.shape[:dim]
    starts = torch.arange(outer.numel() + 1, device=src.device) * src.size(dim)
    joined = indptr.expand(*outer, -1) + starts[:-1].view(*outer, 1)
    totals = reduce(src.flatten(0, dim), torch.cat([joined.flatten(), starts[-1:]]), mean)
    return totals.view(*outer, -1, *src.shape[dim + 1 :]).narrow(dim, 0, indptr.size(-1) - 1)


def sums(src: Tensor, indptr: Tensor, mean: bool) -> Tensor:
    """A mean of integers is rounded towards zero."""
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if _suits_kernel(src, indptr):
            return _repeatable_sums(src, indptr, mean)
    index, dim, count = groups_of(src, indptr)
    if mean:
        return by_index.means(src, index, dim, None, count + 2, "trunc").narrow(dim, 1, count)
    return by_index.sums(src, index, dim, None, count + 2).narrow(dim, 1, count)


def extremes(
    src: Tensor, indptr: Tensor, out: Optional[Tensor], largest: bool
) -> Tuple[Tensor, Tensor]:
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if indptr.dim() == 1 and _suits_kernel(src, indptr):
            best, holders = segments.extremes(*_as_rows(src, indptr), largest)
            shape = (-1, *src.shape[1:])
            best, holders = by_index.tied_to_source(
                src, best.view(shape), holders.view(shape), 0, None, largest
            )
            return into(out, best), holders
    index, dim, count = groups_of(src, indptr)
    values, arg = by_index.extremes(src, index, dim, None, count + 2, largest)
    return into(out, values.narrow(dim, 1, count)), arg.narrow(dim, 1, count).contiguous()


def gather(src: Tensor, indptr: Tensor, out: Optional[Tensor]) -> Tensor:
    dim = indptr.dim() - 1
    if out is not None:
        items = out.size(dim)
    else:
        items = as_size(indptr.max()) if indptr.numel() > 0 and src.numel() > 0 else 0
    if not torch.jit.is_scripting():
        check_gather_pointers(_SITE, src, indptr, items)
    padded = torch.nn.functional.pad(src, [0, 0] * (src.dim() - 1 - dim) + [1, 1])
    return into(
        out, by_index.gather_groups(padded, _padded_index(indptr.clamp(max=items), items), dim)
    )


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
