"""The methods that TorchScript must not see. It compiles a class's own, and none of its bases'."""

from __future__ import annotations

import copy
import importlib
from typing import TYPE_CHECKING, Any, Callable, TypeVar

import torch
from torch import Tensor

from ...graph.sparse.order import take

Function = TypeVar("Function", bound=Callable[..., Any])


class _Named:
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __copy__(self) -> Any:
        copied = object.__new__(type(self))
        copied.__dict__.update(self.__dict__)
        return copied

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """Without `__reduce_ex__`, since a copy is no reason to import torch_sparse."""
        copied = memo[id(self)] = object.__new__(type(self))
        copied.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return copied

    def __reduce_ex__(self, protocol: Any) -> Any:
        """The import gives the class the real one's module, so either package loads the pickle."""
        importlib.import_module("torch_sparse")
        return super().__reduce_ex__(protocol)


class StorageMethods(_Named):
    def share_memory_(self) -> Any:
        for tensor in self._tensors().values():
            tensor.share_memory_()
        return self

    def is_shared(self) -> bool:
        return all(tensor.is_shared() for tensor in self._tensors().values())

    def _compress(self, dim: int) -> tuple[Tensor, Tensor, Tensor | None]:
        """As `Pattern.compress`."""
        if dim == 0:
            return self.rowptr(), self.col(), None
        return self.colptr(), take(self.row(), self.csr2csc()), self.csr2csc()


class TensorMethods(_Named):
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorMethods) or self.sizes() != other.sizes():
            return False
        return all(
            ours is theirs if ours is None or theirs is None else torch.equal(ours, theirs)
            for ours, theirs in zip(self.csr(), other.csr())
        )

    def __repr__(self) -> str:
        opening = f"{type(self).__name__}("
        parts = [
            f"{name}={tensor!r}".replace("\n", "\n" + " " * 6)
            for name, tensor in zip(("row", "col", "val"), self.coo())
            if tensor is not None
        ]
        parts.append(f"size={tuple(self.sizes())}, nnz={self.nnz()}, density={self.density():.2%}")
        return opening + ",\n".join(parts).replace("\n", "\n" + " " * len(opening)) + ")"

    def to(self, *arguments: Any, **named: Any) -> Any:
        """A dtype applies to the values alone."""
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*arguments, **named)
        converted = self if dtype is None else self.type(dtype, non_blocking)
        return converted if device is None else converted.to_device(device, non_blocking)

    def share_memory_(self) -> Any:
        self.storage.share_memory_()
        return self

    def is_shared(self) -> bool:
        return self.storage.is_shared()


def method(*aliases: str) -> Callable[[Function], Function]:
    """Make a function a method of SparseTensor too, under its name and these."""

    def attach(function: Function) -> Function:
        for name in (function.__name__, *aliases):
            setattr(TensorMethods, name, function)
        return function

    return attach
