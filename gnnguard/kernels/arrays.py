"""NumPy views of CPU tensors."""

from __future__ import annotations

from types import SimpleNamespace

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
    if not tensor.data_ptr() and tensor.numel():
        raise TypeError(f"this {type(tensor).__name__} has no memory of its own")
    shape, code = tuple(tensor.shape), _TYPE_CODES[tensor.dtype]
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
