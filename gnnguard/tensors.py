"""Small helpers on tensors: NumPy views, pointers and offsets, orders, and seeds."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Optional

import numpy
import torch
from torch import Tensor

_NAMES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64")
_TYPE_CODES = {getattr(torch, name): numpy.dtype(name).str for name in _NAMES}


def is_in_memory(tensor: Tensor) -> bool:
    """Whether `as_array` can view it. A subclass may have no memory of its own."""
    return type(tensor) is Tensor and tensor.dtype in _TYPE_CODES and tensor.device.type == "cpu"


def as_array(tensor: Tensor) -> numpy.ndarray:
    """The tensor's memory as an array, for the length of one call.

    `Tensor.numpy()` would leave the tensor unresizable for good, and raises in a torch that was
    built for another NumPy.
    """
    if tensor.device.type != "cpu":  # reading its memory would end the process
        raise TypeError(f"a tensor on {tensor.device} was given to a kernel for the CPU")
    if not tensor.data_ptr() and tensor.numel():
        raise TypeError(f"this {type(tensor).__name__} has no memory of its own")
    shape = tuple(tensor.shape)
    code = _TYPE_CODES[tensor.dtype]
    if 0 in shape:
        return numpy.empty(shape, code)
    item = tensor.element_size()
    interface = {
        "version": 3,
        "shape": shape,
        "typestr": code,
        "data": (tensor.data_ptr(), False),
        "strides": None if tensor.is_contiguous() else tuple(s * item for s in tensor.stride()),
    }
    return numpy.asarray(SimpleNamespace(owner=tensor, __array_interface__=interface))


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy without a sync. CUDA has read pageable memory by the time that this returns."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def download(*tensors: Tensor) -> list[Tensor]:
    """Host copies for one sync: on one CUDA stream, the last copy waits for those before it."""
    remote = [i for i, tensor in enumerate(tensors) if tensor.is_cuda and tensor.numel() > 0]
    early = remote[:-1] if len({tensors[i].device for i in remote}) == 1 else []
    return [t.contiguous().to("cpu", non_blocking=i in early) for i, t in enumerate(tensors)]


def widest_float(device: torch.device) -> torch.dtype:
    return torch.float32 if device.type == "mps" else torch.float64


def scatter_extreme(
    target: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    """`scatter_reduce_` by amin or amax. MPS lacks them for int64, so there the host does it."""
    if target.dtype == torch.long and target.device.type == "mps":
        found = scatter_extreme(target.cpu(), dim, index.cpu(), src.cpu(), reduce, include_self)
        return target.copy_(found)
    return target.scatter_reduce_(dim, index, src, reduce, include_self=include_self)


def stable_order(keys: Tensor) -> Tensor:
    """A stable argsort, which torch has only from 1.9."""
    try:
        return keys.sort(stable=True)[1]
    except TypeError:
        order = keys.new_empty(len(keys), dtype=torch.long, device="cpu")
        as_array(order)[:] = as_array(keys.cpu()).argsort(kind="stable")
        return order.to(keys.device)


def repeat(values: Tensor, counts: Tensor) -> Tensor:
    if not (is_in_memory(values) and is_in_memory(counts)):
        return values.repeat_interleave(counts)
    repeated = as_array(values).repeat(as_array(counts))  # several times faster than torch
    out = values.new_empty(len(repeated))
    as_array(out)[:] = repeated
    return out


def offsets_of(counts: Tensor) -> Tensor:
    offsets = counts.new_empty(len(counts) + 1)
    offsets[:1].zero_()  # assigning a number would be a blocking upload
    torch.cumsum(counts, 0, out=offsets[1:])
    return offsets


def expand(first: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """For all ranges `first[i]:first[i] + counts[i]` in a row: each item's i, and the item."""
    owner = repeat(torch.arange(len(counts), device=counts.device), counts)
    shift = first - offsets_of(counts)[:-1]
    return owner, torch.arange(len(owner), device=counts.device) + shift[owner]


def ptr_to_index(ptr: Tensor) -> Tensor:
    """For the ranges `ptr[i]:ptr[i + 1]` in a row, each item's i."""
    return repeat(torch.arange(len(ptr) - 1, device=ptr.device), (ptr[1:] - ptr[:-1]).long())


def inverse(order: Tensor) -> Tensor:
    """Of a permutation."""
    return torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))


def draw_seed(generator: torch.Generator | None = None) -> int:
    """One draw from torch's CPU stream, which differs between DataLoader workers."""
    return int(torch.randint(2**62, (), generator=generator, device="cpu"))


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Expand `src` to the shape of `other`. A vector runs along `dim`."""
    shape = [1] * (dim % other.dim()) + list(src.size()) if src.dim() == 1 else list(src.size())
    return src.reshape(shape + [1] * (other.dim() - len(shape))).expand_as(other)


def as_size(count: Tensor) -> int:
    """`int(count)`, but not a constant in a trace."""
    if not torch.jit.is_scripting():  # noqa: SIM102 (TorchScript skips only this exact test)
        if torch.jit.is_tracing():
            return count  # type: ignore[return-value]
    return int(count)


def into(out: Optional[Tensor], result: Tensor) -> Tensor:
    """The result as an op with an `out` argument returns it."""
    return result.contiguous() if out is None else out.copy_(result)
