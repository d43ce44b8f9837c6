"""NumPy arrays and scalars of numbers or text under weights_only=True.

Allowing NumPy's own constructors would let a file describe a dtype of objects and fill it with
addresses. So their names lead here, where a dtype is checked before anything is made of it. A
finished dtype or array is of no allowed class, so the file cannot alter it afterwards.
"""

from __future__ import annotations

import pickle
import sys
import threading
from typing import Any, NoReturn

import numpy
import torch

from .safe_loading import Substitute

_PLAIN_KINDS = "biufcSU"
_reading = threading.local()


def _refuse(what: object) -> NoReturn:
    # On these words PyG's datasets try again without weights_only, as they do without gnnguard.
    raise pickle.UnpicklingError(
        f"Unsupported NumPy data: {what} is not plain numbers or text. If you trust the file, "
        "allow NumPy's classes with `torch.serialization.add_safe_globals([numpy.ndarray, ...])`."
    )


def load_as_upstream_would(*arguments: Any, **named: Any) -> Any:
    """For PyG's datasets, where NumPy's names would have ended the read before a later fault."""
    _reading.met_numpy = False
    try:
        return torch.load(*arguments, **named)
    except pickle.UnpicklingError as error:
        if _reading.met_numpy and "add_safe_globals" not in str(error):
            _refuse("what follows an array")
        raise


def _plain(dtype: Any) -> Any:
    if not (isinstance(dtype, numpy.dtype) and dtype.kind in _PLAIN_KINDS):
        _refuse(dtype)
    return numpy.dtype(dtype.str)


class _Pending:
    """A pickle gives an object its state after making it, and only then can ours be made."""

    def _give_way_to(self, value: Any) -> None:
        unpickler: Any = sys._getframe(2).f_locals.get("self")
        memo = getattr(unpickler, "memo", None)
        if not isinstance(memo, dict) or unpickler.stack[-1] is not self:
            _refuse("what this release of torch has read")
        unpickler.stack[-1] = value
        slot = next((key for key in reversed(memo) if memo[key] is self), None)
        if slot is not None:
            memo[slot] = value


class _Dtype(_Pending):
    def __init__(self, code: Any, *_: Any) -> None:
        if not (isinstance(code, str) and code[:1] in _PLAIN_KINDS and code[1:].isdigit()):
            _refuse(f"dtype {code!r}")
        self._code = code
        _reading.met_numpy = True

    def __setstate__(self, state: Any) -> None:
        _, byte_order, *structure = state[:5]
        if byte_order not in ("<", ">", "|", "=") or any(part is not None for part in structure):
            _refuse(f"dtype {self._code!r} with fields")
        self._give_way_to(_plain(numpy.dtype(byte_order + self._code)))


class _Array(_Pending):
    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        _, shape, dtype, is_fortran, content = state
        array = numpy.empty(0)
        array.__setstate__((1, shape, _plain(dtype), is_fortran, content))
        self._give_way_to(array)


def _scalar(dtype: Any, content: bytes) -> Any:
    dtype = _plain(dtype)
    return numpy.frombuffer(content, dtype, 1)[0] if content else dtype.type()


def _ndarray(*_: Any) -> NoReturn:
    """A pickled array names this class, and never calls it."""
    _refuse("an array made directly from a buffer")


_RECONSTRUCT, _SCALAR = numpy.empty(0).__reduce__()[0], numpy.int8(0).__reduce__()[0]
NUMPY_DATA = [
    bytes,  # the content of an empty array
    _Dtype,
    _Array,
    Substitute("numpy.dtype", numpy.dtype, _Dtype),
    Substitute("numpy.ndarray", numpy.ndarray, _ndarray),
    *(
        Substitute(f"numpy.{core}.multiarray.{name}", real, make)
        for core in ("core", "_core")  # NumPy 1 and 2
        for name, real, make in (
            ("_reconstruct", _RECONSTRUCT, _Array),
            ("scalar", _SCALAR, _scalar),
        )
    ),
]
