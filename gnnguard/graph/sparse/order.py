"""Sort entries by row and column, and convert between ids and pointers. All of it scripts."""

from typing import Optional, Tuple

import torch
from torch import Tensor

from ...guards.mode import eager
from ...guards.values import within
from ...kernels import pick
from ...tensors import as_array, is_in_memory, ptr_to_index
from ..reduce.by_index import has_tangent

_NUMPY_SORTS_FROM = 512  # entries; below this, torch's fewer calls win
_KERNEL_GATHERS_FROM = 2**18  # entries; fewer stay in the cache
_INTEGERS = {4: torch.int32, 8: torch.int64}


def ascends(major: Tensor, minor: Tensor, strictly: bool = False) -> bool:
    later = minor[1:] > minor[:-1] if strictly else minor[1:] >= minor[:-1]
    return bool(((major[1:] > major[:-1]) | ((major[1:] == major[:-1]) & later)).all())


def sort_pairs(
    major: Tensor, minor: Tensor, sizes: Tuple[int, int]
) -> Tuple[Tensor, Tensor, Tensor]:
    """Both sorted, stably, and where each pair was. The ids lie below their `sizes`."""
    if not torch.jit.is_scripting():
        packed = _sort_packed(major, minor, sizes)
        if packed is not None:
            return packed
    if float(sizes[0]) * float(sizes[1]) < 2.0**62:
        order = torch.sort(major * sizes[1] + minor, stable=True)[1]
    else:
        order = torch.sort(minor, stable=True)[1]
        order = order[torch.sort(major[order], stable=True)[1]]
    return major[order], minor[order], order


def _sort_packed(
    major: Tensor, minor: Tensor, sizes: Tuple[int, int]
) -> Optional[Tuple[Tensor, Tensor, Tensor]]:
    """With both ids and the position in one integer, NumPy's SIMD sort needs no gather after it."""
    if not (eager() and is_in_memory(major) and len(major) >= _NUMPY_SORTS_FROM):
        return None
    major_bits, minor_bits, position_bits = (int(n).bit_length() for n in (*sizes, len(major)))
    if major_bits + minor_bits + position_bits > 63:
        return None
    order = torch.arange(len(major), device=major.device)
    keys = torch.add(order, minor, alpha=1 << position_bits)
    keys.add_(major, alpha=1 << (position_bits + minor_bits))
    as_array(keys).sort()
    torch.bitwise_and(keys, (1 << position_bits) - 1, out=order)
    keys >>= position_bits
    minor = keys & ((1 << minor_bits) - 1)
    keys >>= minor_bits
    return keys, minor, order


def take(values: Tensor, index: Tensor) -> Tensor:
    """`index_select` of rows. torch's reads a vector on one thread, and waits for each miss."""
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if _suits_kernel(values, index):
            bits = values.contiguous().view(_INTEGERS[values.element_size()])
            return pick.gather(bits, index.contiguous()).view(values.dtype)
    return values.index_select(0, index)


def _suits_kernel(values: Tensor, index: Tensor) -> bool:
    return (
        eager()
        and index.numel() >= _KERNEL_GATHERS_FROM
        and is_in_memory(values)
        and is_in_memory(index)
        and values.dim() == 1
        and values.element_size() in _INTEGERS
        and not (values.requires_grad or has_tangent(values))
        and within(index, len(values))
    )


def counts_of(ids: Tensor, size: int) -> Tensor:
    """`bincount` would wait for the device."""
    return ids.new_zeros([size]).scatter_add_(0, ids, ids.new_ones([1]).expand_as(ids))


def pointers_of(counts: Tensor) -> Tensor:
    return torch.nn.functional.pad(counts.cumsum(0), [1, 0])


def owners_of(ptr: Tensor, items: int) -> Tensor:
    """`ptr_to_index` for pointers that are known to end at `items`, without a sync."""
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if eager() and is_in_memory(ptr):
            return ptr_to_index(ptr)
    return torch.searchsorted(ptr[1:], torch.arange(items, device=ptr.device), right=True)


def entries_of(ptr: Tensor, chosen: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
    """For the chosen rows: their new pointers, and each entry's new row and old position."""
    first = ptr[:-1][chosen]
    new_ptr = pointers_of(ptr[1:][chosen] - first)
    owners = owners_of(new_ptr, int(new_ptr[-1]))
    shifts = (first - new_ptr[:-1]).index_select(0, owners)
    return new_ptr, owners, shifts.add_(torch.arange(owners.numel(), device=ptr.device))
