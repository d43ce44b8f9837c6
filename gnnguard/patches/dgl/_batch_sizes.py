"""`batch_num_nodes` and `batch_num_edges`, which are methods today and were lists in DGL 0.4."""

from __future__ import annotations

import functools
import sys
from typing import Any, Iterator

from ...core.probes import is_probing
from ...core.site import users_frame
from .old_names import TABLE


class _Sizes:
    __doc__ = property(lambda self: self.__wrapped__.__doc__)

    def __init__(self, method: Any) -> None:
        self.__wrapped__ = method

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        # Only there, since torch.LongTensor takes anything with this attribute for a storage.
        if name == "__torch_function__" and sys._getframe(1).f_code.co_name == "split":
            return functools.partial(self._split)  # torch warns about a bound method
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, list):
            return self.__wrapped__().tolist() == other
        return self.__wrapped__ == (other.__wrapped__ if isinstance(other, _Sizes) else other)

    def __reduce__(self) -> Any:
        return self.__wrapped__.__reduce__()

    def _list(self) -> list[int]:
        if is_probing(users_frame(), "call"):
            raise TypeError("'method' object is not iterable")
        TABLE.used(f"dgl:DGLGraph.{self.__wrapped__.__name__}")
        return self.__wrapped__().tolist()

    def __len__(self) -> int:
        return len(self._list())

    def __getitem__(self, index: Any) -> Any:
        return self._list()[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self._list())

    def __add__(self, other: list[int]) -> list[int]:
        return self._list() + other

    def __radd__(self, other: list[int]) -> list[int]:
        return other + self._list()

    def index(self, *args: int) -> int:
        return self._list().index(*args)

    def count(self, size: int) -> int:
        return self._list().count(size)

    def _split(self, function: Any, types: Any, args: Any) -> Any:
        """`split` takes only a real list. torch 2.7 does not yet let other arguments answer."""
        return function(*(self._list() if each is self else each for each in args))


class MethodOrList:
    def __init__(self, function: Any) -> None:
        self.__wrapped__ = function

    def __get__(self, graph: Any, owner: Any = None) -> Any:
        method = self.__wrapped__.__get__(graph, owner)
        return method if graph is None else _Sizes(method)
