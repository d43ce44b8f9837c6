"""Reductions by an index in any order.

They are built from differentiable torch ops, so higher derivatives, TorchScript and compile need
nothing more. Only finding the extremes is an op of its own.
"""

import math
from typing import Any, List, Optional, Tuple

import torch
from torch import Tensor

from ...core.site import Site
from ...guards.groups import checked_group_count
from ...guards.indices import check_ids
from ...guards.memory import check_fits
from ...guards.mode import eager, is_captured, readable
from ...kernels import groups
from ...tensors import as_size, broadcast
from ..registry import register

_SITE = Site("scatter")
_WORTH_A_KERNEL = 2**18  # below this many values, loading numba would cost more than it saves


def result_shape(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int]
) -> List[int]:
    """Check the arguments, and return the shape of the reduction."""
    count = dim_size if out is None else out.size(dim)
    if not torch.jit.is_scripting():
        count = checked_group_count(_SITE, src, index, dim, count)
    shape = list(src.size())
    if count is not None:
        shape[dim] = count
    else:
        shape[dim] = as_size(index.max()) + 1 if index.numel() > 0 else 0
    if not torch.jit.is_scripting():
        _check_size(src, shape, dim)
    return shape


def _check_size(src: Tensor, shape: List[int], dim: int) -> None:
    if readable(src):
        # check_fits reckons with 16 bytes an item.
        size = src.element_size() / 16 * shape[dim] * (src.numel() // max(src.size(dim), 1))
        check_fits(_SITE, size, "blocks of 16 bytes", src.device, "Relabel index to count from 0")


def sums(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int]
) -> Tensor:
    shape = result_shape(src, index, dim, out, dim_size)
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if out is None and _kernel_adds(src, index, dim):
            return _AddRows.apply(
                src, index.reshape(-1).long().contiguous(), dim % src.dim(), shape
            )
    target = src.new_zeros(shape) if out is None else out
    return target.scatter_add_(dim, broadcast(index.long(), src, dim), src)


def products(
    src: Tensor, index: Tensor, dim: int, out: Optional[Tensor], dim_size: Optional[int]
) -> Tensor:
    shape = result_shape(src, index, dim, out, dim_size)
    target = src.new_ones(shape) if out is None else out
    if src.numel() == 0:  # torch before 1.12 has no scatter_reduce_, and gets here for this case
        return target.add_(src.sum().to(target.dtype))
    return target.scatter_reduce_(dim, broadcast(index.long(), src, dim), src, "prod")


def group_sizes(src: Tensor, index: Tensor, dim: int, count: int) -> Tensor:
    """How many items each group has, shaped to broadcast against the reduction."""
    ids = broadcast(index.long(), src, dim)
    for other in range(src.dim()):
        is_broadcast = other >= index.dim() or index.dim() == 1 or index.size(other) == 1
        if other != dim % src.dim() and is_broadcast and ids.size(other) > 0:
            ids = ids.narrow(other, 0, 1)
    shape = list(ids.size())
    shape[dim] = count
    return ids.new_zeros(shape).scatter_add_(dim, ids, torch.ones_like(ids))


def means(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Optional[Tensor],
    dim_size: Optional[int],
    rounding: str,
) -> Tensor:
    """`rounding` is "floor" or "trunc", for integers."""
    total = sums(src, index, dim, out, dim_size)
    sizes = group_sizes(src, index, dim, total.size(dim)).clamp(min=1)
    if total.is_floating_point() or total.is_complex():
        return total.div_(sizes)
    return total.copy_(torch.div(total, sizes, rounding_mode=rounding))


def _is_differentiated(src: Tensor) -> bool:
    if torch.jit.is_scripting():
        return True
    else:  # TorchScript skips only what is inside a branch
        return not readable(src) or src.requires_grad or has_tangent(src)


def has_tangent(src: Tensor) -> bool:
    return torch.autograd.forward_ad.unpack_dual(src)[1] is not None


def extremes(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Optional[Tensor],
    dim_size: Optional[int],
    largest: bool,
) -> Tuple[Tensor, Tensor]:
    count = result_shape(src, index, dim, out, dim_size)[dim]
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if eager() and type(src) is type(index) is Tensor and not src.is_meta:
            # The op would check the ids again, and its dispatch costs more than a small kernel.
            values, arg = _find_extremes(None, src, index.long(), dim, count, largest)
            return tied_to_source(src, values, arg, dim, out, largest)
    values, arg = _op(src.detach(), broadcast(index.long(), src, dim), dim, count, largest)
    return tied_to_source(src, values, arg, dim, out, largest)


def tied_to_source(
    src: Tensor, values: Tensor, arg: Tensor, dim: int, out: Optional[Tensor], largest: bool
) -> Tuple[Tensor, Tensor]:
    """Give detached extremes their gradient, and let them compete with `out`."""
    items = src.size(dim)
    if _is_differentiated(src):  # the same values again, by a route that autograd can follow
        if items == 0:
            values = values + src.sum(dim, keepdim=True).to(src.dtype)
        else:
            values = src.gather(dim, arg.clamp(max=items - 1)).masked_fill(arg == items, 0)
    if out is None:
        return values, arg
    better = (values > out if largest else values < out) & (arg < items)
    return out.copy_(torch.where(better, values, out)), arg.masked_fill(~better, items)


def shared_extremes(src: Tensor, index: Tensor, dim: int, count: int, largest: bool) -> Tensor:
    """torch's own amax or amin, whose gradient is shared among ties, with 0 for empty groups.

    A group's starting value takes part of the gradient if it equals the result. NaN equals nothing.
    """
    shape = list(src.shape)
    ids = index.long()
    shape[dim] = count
    along = [-1 if other == dim % src.dim() else 1 for other in range(src.dim())]
    blank = math.nan if src.is_floating_point() else 0
    blanks = src.new_zeros(count).scatter_(0, ids, blank).view(along).expand(shape).contiguous()
    ids = ids.view(along).expand_as(src)
    reduction = "amax" if largest else "amin"
    return blanks.scatter_reduce_(dim, ids, src, reduction, include_self=False)


def _in_three_dimensions(tensor: Tensor, dim: int) -> Tensor:
    return tensor.reshape(
        tensor.shape[:dim].numel(), tensor.size(dim), tensor.shape[dim + 1 :].numel()
    )


def _kernel_adds(src: Tensor, index: Tensor, dim: int) -> bool:
    if not readable(src) or type(src) is not Tensor or src.numel() < _WORTH_A_KERNEL:
        return False
    along = index.dim() == 1 or index.shape[: dim % src.dim() + 1] == (1,) * (dim % src.dim()) + (
        index.numel(),
    )
    exact = src.dtype in (torch.float32, torch.float64)
    return (
        along
        and index.numel() == src.size(dim)
        and exact
        and src.device.type == "cpu"
        and not has_tangent(src)
    )


class _AddRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, index: Tensor, dim: int, shape: List[int]) -> Tensor:
        ctx.dim = dim
        ctx.save_for_backward(index)
        out = src.new_zeros(shape)
        values = _in_three_dimensions(src.detach(), dim).contiguous()
        groups.add_rows(values, index, _in_three_dimensions(out, dim))
        return out

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> Tuple[Optional[Tensor], ...]:
        return grad_output.index_select(ctx.dim, *ctx.saved_tensors), None, None, None


def _find_extremes(
    site: Optional[Site], src: Tensor, index: Tensor, dim: int, count: int, largest: bool
) -> Tuple[Tensor, Tensor]:
    """Without a `site`, the ids have been checked."""
    dim %= src.dim()
    if src.numel() == 0 or count == 0:
        best, arg = _fake_extremes(src.detach(), broadcast(index, src, dim), dim, count, largest)
        return best.zero_(), arg.fill_(src.size(dim))
    shape = (*src.shape[:dim], count, *src.shape[dim + 1 :])
    index = _least_broadcast(index, src, dim)
    if site is not None and not is_captured(index):
        check_ids(site, "index", index, count, "groups")
    values = src.detach().float() if src.dtype in (torch.float16, torch.bfloat16) else src.detach()
    values = _in_three_dimensions(values, dim).contiguous()
    best, arg = groups.extremes(values, index, count, largest)
    return best.view(shape).to(src.dtype), arg.view(shape)


def _least_broadcast(index: Tensor, src: Tensor, dim: int) -> Tensor:
    """As [1 or outer, items, 1 or inner]."""
    if index.shape == (src.size(dim),):
        return index.contiguous().view(1, -1, 1)
    index = broadcast(index, src, dim)
    for others in (range(dim), range(dim + 1, src.dim())):
        if all(index.stride(d) == 0 or index.size(d) == 1 for d in others):
            index = index[tuple(slice(1 if d in others else None) for d in range(src.dim()))]
    return _in_three_dimensions(index, dim).contiguous()


def _fake_extremes(
    src: Tensor, index: Tensor, dim: int, count: int, largest: bool
) -> Tuple[Tensor, Tensor]:
    shape = list(src.shape)
    shape[dim] = count
    return src.new_empty(shape), index.new_empty(shape)


def gather(src: Tensor, index: Tensor) -> Tensor:
    """Each item's group's value, along the last dimension of `index`."""
    dim = index.dim() - 1
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if readable(index):
            check_ids(Site("segment"), "index", index, src.size(dim), "groups")
    return gather_groups(src, index, dim)


def gather_groups(groups: Tensor, index: Tensor, dim: int) -> Tensor:
    """groups[index] along `dim`, with `index` broadcast as in a scatter."""
    position = 0 if index.dim() == 1 else dim % groups.dim()
    if position < index.dim() and index.numel() == index.size(position):
        return groups.index_select(dim, index.reshape(-1).long())
    shape = list(groups.size())
    shape[dim] = index.size(position)
    return groups.gather(dim, broadcast(index.long(), groups.new_empty([1]).expand(shape), dim))


_op = register(
    "extremes(Tensor src, Tensor index, int dim, SymInt count, bool largest) -> (Tensor, Tensor)",
    _find_extremes,
    _fake_extremes,
    _SITE,
)
