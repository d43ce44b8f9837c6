"""A sparse tensor of torch's that also answers SparseTensor's methods where torch cannot."""

from __future__ import annotations

import copy
import functools
from typing import Any, Callable

import torch
from torch import Tensor

from ..core.errors import is_interruption
from .torch_sparse import SparseTensor

# These give the same matrix in another place, type or layout.
_KEEPING = ("to", "cpu", "cuda", "pin_memory", "clone", "detach", "half", "float", "double", "t")
# torch has these names too, but not for every layout and argument.
_SHARED = (
    *("sum", "mean", "min", "max", "matmul", "mul", "__mul__", "__rmul__", "__add__"),
    *("__getitem__", "index_select", "masked_select", "narrow", "permute", "coalesce"),
)


class Adjacency(Tensor):
    """Every torch op treats it as a plain tensor, and it is pickled as one."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(SparseTensor, name):
            raise AttributeError(f"'Tensor' object has no attribute {name!r}")
        return functools.partial(self._delegate, name)

    @property
    def storage(self) -> Any:
        """torch's method of this name fails on a sparse tensor."""
        return as_sparse_tensor(self).storage

    def _delegate(self, name: str, *arguments: Any, **named: Any) -> Any:
        arguments = tuple(as_sparse_tensor(a) if isinstance(a, Adjacency) else a for a in arguments)
        result = getattr(as_sparse_tensor(self), name)(*arguments, **named)
        if not name.endswith("_") or name.endswith("__"):
            return result
        if "cache" not in name:  # the values have changed, and perhaps their shape
            torch.utils.swap_tensors(self, _of_matrix(result))
        return self

    def _plain(self) -> Tensor:
        plain = Tensor.detach(self).requires_grad_(self.requires_grad)
        vars(plain).update(vars(self))
        return plain

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._plain().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Tensor:
        return _marked(copy.deepcopy(self._plain(), memo), type(self))

    def __repr__(self) -> str:  # type: ignore[override]
        return repr(self._plain())


class Unweighted(Adjacency):
    """Its ones stand for no values, which `to_symmetric` does not add up."""


def adopt(adjacency: Tensor, weighted: bool) -> Tensor:
    return _marked(adjacency, Adjacency if weighted else Unweighted)


def as_sparse_tensor(adjacency: Tensor) -> SparseTensor:
    if adjacency.layout == torch.sparse_csr:
        matrix = SparseTensor.from_torch_sparse_csr_tensor(adjacency)
    else:
        matrix = SparseTensor.from_torch_sparse_coo_tensor(adjacency.to_sparse())
    still_ones = isinstance(adjacency, Unweighted) and bool(adjacency.values().eq(1).all())
    return matrix.set_value_(None) if still_ones and not adjacency.requires_grad else matrix


def _marked(tensor: Tensor, kind: type) -> Tensor:
    if type(tensor) is Tensor and tensor.layout != torch.strided:
        tensor.__class__ = kind
    return tensor


def _of_matrix(matrix: SparseTensor) -> Tensor:
    """In the layout that `ToSparseTensor` chooses for such values."""
    if matrix.dim() > 2:
        return adopt(matrix.to_torch_sparse_coo_tensor().coalesce(), weighted=True)
    return adopt(matrix.to_torch_sparse_csr_tensor(), matrix.has_value())


def _keeping(name: str) -> Callable[..., Tensor]:
    def convert(self: Adjacency, *arguments: Any, **named: Any) -> Tensor:
        return _marked(getattr(Tensor, name)(self, *arguments, **named), type(self))

    return convert


def _shared(name: str) -> Callable[..., Any]:
    def answer(self: Adjacency, *arguments: Any, **named: Any) -> Any:
        try:
            return getattr(Tensor, name)(self, *arguments, **named)
        except (RuntimeError, TypeError) as error:
            # A product that torch can take and refuses has shapes that do not match.
            if is_interruption(error) or (name == "matmul" and not isinstance(error, TypeError)):
                raise
            try:
                return self._delegate(name, *arguments, **named)
            except (RuntimeError, TypeError, AssertionError, AttributeError):
                raise error from None

    return answer


for _names, _method in ((_KEEPING, _keeping), (_SHARED, _shared)):
    for _name in _names:
        setattr(Adjacency, _name, _method(_name))
