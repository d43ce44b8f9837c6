"""Where torch_scatter's extremes differ from those of `gnnguard.ops`.

Its kernels start from the dtype's last finite value, so a group that is wholly masked with -inf
counts as empty. And a scripted model loads without gnnguard, so scripts use plain torch.
"""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ...graph.reduce.by_index import extremes, result_shape, tied_to_source
from ...graph.reduce.by_pointers import extremes as segment_extremes
from ...graph.reduce.by_pointers import groups_of
from ...tensors import broadcast, into


def _extreme(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Optional[Tensor],
    dim_size: Optional[int],
    largest: bool,
) -> Tuple[Tensor, Tensor]:
    if torch.jit.is_scripting():
        shape = result_shape(src, index, dim, out, dim_size)
        items = src.size(dim)
        ids = broadcast(index.long(), src, dim)
        plain = src.detach()
        comparable = torch.where(plain.isnan(), _start(src, largest), plain)
        best = plain.new_zeros(shape).scatter_reduce_(
            dim, ids, comparable, "amax" if largest else "amin", include_self=False
        )
        places = broadcast(torch.arange(items, device=src.device), src, dim)
        holders = places.masked_fill(plain != best.gather(dim, ids), items)
        arg = ids.new_full(shape, items).scatter_reduce_(dim, ids, holders, "amin")
        return tied_to_source(src, best, arg, dim, out, largest)
    else:  # TorchScript skips only what is inside a branch
        return extremes(src, index, dim, out, dim_size, largest)


def _start(src: Tensor, largest: bool) -> Tensor:
    """For floats, the finite value that loses to every other."""
    if not src.is_floating_point():
        return src.new_zeros([1])
    return src.new_full([1], float("-inf") if largest else float("inf")).nan_to_num()


def by_index(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Optional[Tensor],
    dim_size: Optional[int],
    largest: bool,
) -> Tuple[Tensor, Tensor]:
    values, arg = _extreme(src, index, dim, out, dim_size, largest)
    if out is not None or not src.is_floating_point():
        return values, arg
    start = _start(src, largest)
    masked = values <= start if largest else values >= start
    return values.masked_fill(masked, 0), arg.masked_fill(masked, src.size(dim))


def by_pointers(
    src: Tensor, indptr: Tensor, out: Optional[Tensor], largest: bool
) -> Tuple[Tensor, Tensor]:
    """Here upstream tells an empty group by its length, and leaves a masked one at the start."""
    if torch.jit.is_scripting():
        index, dim, count = groups_of(src, indptr)
        values, arg = _extreme(src, index, dim, None, count + 2, largest)
        values = values.narrow(dim, 1, count)
        arg = arg.narrow(dim, 1, count).contiguous()
    else:  # TorchScript skips only what is inside a branch
        values, arg = segment_extremes(src, indptr, None, largest)
    if src.is_floating_point():
        start = _start(src, largest)
        values = torch.where(values < start if largest else values > start, start, values)
    return into(out, values), arg


def is_max(reduce: str) -> bool:
    if reduce not in ["min", "max"]:
        raise ValueError("reduce is '" + reduce + "'. Use sum, add, mean, min or max.")
    return reduce == "max"
