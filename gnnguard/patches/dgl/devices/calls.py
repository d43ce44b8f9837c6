"""Each call of the C library. It gets host copies, and its results count as on the device."""

from __future__ import annotations

from typing import Any, Iterator

import torch
from dgl._ffi.function import Function
from dgl._ffi.object import ObjectBase
from dgl.heterograph_index import FlattenedHeteroGraph, HeteroGraphIndex
from dgl.ndarray import NDArray

from .arrays import Remote, fetch
from .contexts import CPU, device_of, refuse_left_out, refuse_mixed
from .kernels import KERNELS
from .placement import Placement, in_c, on_host, place, place_anew, placement_of
from .structure import QUERIES, VIEWS

_PREFIX = "_CAPI_DGL"
# Their results belong to the host wherever the graph is.
_ON_HOST = {
    f"{_PREFIX}Hetero{name}"
    for name in ("GetMetaGraph", "NumVertices", "NumEdges", "DataType", "CopyToSharedMem")
}
# The positions of the arrays that each writes to.
_WRITTEN = {
    "_CAPI_DGLKNN": [5],
    "_CAPI_DGLNNDescent": [2],
    "_CAPI_NeighborMatching": [2],
    "_CAPI_FarthestPointSampler": [3, 5],
}
# Others take fanouts, paths and counts on the host, beside ids on the device.
_ALL_ARRAYS_TOGETHER = {
    *(f"{_PREFIX}HeteroCreateUnitGraphFrom{layout}" for layout in ("COO", "CSR")),
    *(f"{_PREFIX}{name}" for name in ("CSRMM", "CSRSum", "CSRMask")),
    *QUERIES,
    *_WRITTEN,
}
_SEQUENCES = list, tuple
_CONTAINERS = list, tuple, dict


def call(function: Any, *arguments: Any) -> Any:
    """In place of `Function.__call__`."""
    name = function.__dict__.get("__name__")
    if name in _ON_HOST:
        return in_c(function, *arguments)
    if name == "_CAPI_DGLHeteroCopyTo":
        return _moved(function, *arguments)
    if placement_of(function) is None and not any(map(_is_placed, arguments)):
        return in_c(function, *arguments)
    if name in KERNELS and any(_device(each) not in (None, CPU) for each in _leaves(arguments)):
        return KERNELS[name](*arguments)
    if name == "_CAPI_DGLNDArrayPartitionCreateRangeBased":
        refuse_left_out("NDArrayPartition by ranges")
    device = _common_device(name, (function, *arguments))
    special = VIEWS.get(name) or (QUERIES.get(name) if _is_on(device, arguments[:1]) else None)
    found = NotImplemented if special is None else special(function, *arguments)
    if found is not NotImplemented:
        return found
    if name == "_CAPI_DGLKNN" and arguments[-1] == "bruteforce-sharemem":  # the same, for CUDA
        arguments = *arguments[:-1], "bruteforce"
    result = in_c(function, *_for_host(arguments))
    for position in _WRITTEN.get(name, ()):
        arguments[position].write_back()
    return placed(result, device)


def construct(self: Any, constructor: Any, *arguments: Any) -> None:
    """In place of `ObjectBase.__init_handle_by_constructor__`, by which objects are unpickled."""
    device = _common_device(type(self).__name__, arguments)
    super(ObjectBase, self).__init_handle_by_constructor__(constructor, *_for_host(arguments))
    placed(self, device)


class _Fields:
    """For the one class whose results are read as attributes, without a `Function`."""

    def __init__(self, owner: Any, device: torch.device) -> None:
        self._read = lambda name: placed(getattr(owner, name), device)

    def __getattr__(self, name: str) -> Any:
        return self._read(name)


def placed(result: Any, device: torch.device) -> Any:
    if device == CPU:
        return result
    if isinstance(result, NDArray):
        return Remote(device, None, result)
    if isinstance(result, HeteroGraphIndex):
        return place_anew(result, device)
    if isinstance(result, FlattenedHeteroGraph):
        return _Fields(result, device)
    return (
        place(result, Placement(device)) if isinstance(result, (ObjectBase, Function)) else result
    )


def _moved(function: Any, index: Any, *context: int) -> Any:
    device = device_of(*context)
    placement = placement_of(index)
    if device is None:
        moved = in_c(function, index, *context)
        stays_pinned = placement is not None and placement.device == CPU
        return place(moved, placement) if stays_pinned else moved
    if placement is not None and placement.device == device:
        return place(on_host(index), placement)
    return place_anew(on_host(index), device)


def _is_remote(value: Any) -> bool:
    return type(value) is Remote


def _is_placed(value: Any) -> bool:
    if isinstance(value, ObjectBase):
        return placement_of(value) is not None
    if isinstance(value, _CONTAINERS):
        return any(map(_is_placed, value.values() if isinstance(value, dict) else value))
    return type(value) is Remote


def _is_on(device: torch.device, values: Any) -> bool:
    return device != CPU and all(_device(value) == device for value in values)


def _leaves(values: Any) -> Iterator[Any]:
    for value in values.values() if isinstance(values, dict) else values:
        yield from _leaves(value) if isinstance(value, _CONTAINERS) else [value]


def _device(value: Any) -> torch.device | None:
    if _is_remote(value):
        return value.device
    placement = placement_of(value) if isinstance(value, (ObjectBase, Function)) else None
    return placement and placement.device


def _common_device(name: str | None, arguments: Any) -> torch.device:
    """The CPU if all are there. A pinned graph goes with any device."""
    operands: dict[torch.device, str] = {}
    anywhere = CPU
    for value in _leaves(arguments):
        device = _device(value)
        if isinstance(value, HeteroGraphIndex):
            if device != CPU:
                operands.setdefault(device or CPU, "a graph")
        elif isinstance(value, NDArray):
            if device or (name in _ALL_ARRAYS_TOGETHER and len(value) > 0):
                operands.setdefault(device or CPU, "a tensor")
        elif device is not None:  # a container, such as the graphs and labels of one file
            anywhere = device
    if len(operands) > 1:
        first, second, *_ = ((what, device) for device, what in operands.items())
        refuse_mixed(f"DGL's {str(name).rpartition('_CAPI_')[2].replace('DGL', '')}", first, second)
    return next(iter(operands), anywhere)


def _for_host(arguments: Any) -> Any:
    remotes = list(filter(_is_remote, _leaves(arguments)))
    arrays = dict(zip(map(id, remotes), fetch(remotes)))
    return _replaced(arguments, arrays) if arrays else arguments


def _replaced(value: Any, by_id: dict[int, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(each, by_id) for key, each in value.items()}
    if isinstance(value, _SEQUENCES):
        return [_replaced(each, by_id) for each in value]
    return by_id.get(id(value), value)
