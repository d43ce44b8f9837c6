"""Stand-ins for tensors with a row per edge, which are computed only if an op needs their values.

They go only to code that is known to hand them to nothing but torch's ops.
"""

from __future__ import annotations

import inspect
import weakref
from typing import Any, Callable, Sequence

import torch
from torch import Tensor

from .propagation import Propagation

# By one of torch's functions: what takes its arguments, and gives its result cheaply or None.
REWRITES: dict[Any, Callable[..., Any]] = {}
_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_SPECIAL_METHODS = (
    *(f"{kind}{name}" for name in _OPERATORS for kind in ("", "r", "i")),
    *("neg", "pos", "abs", "eq", "ne", "lt", "le", "gt", "ge", "bool", "int", "float"),
    *("getitem", "setitem", "iter", "contains", "repr", "format"),
)


class Deferred:
    def __init__(
        self,
        run: Propagation,
        shape: Sequence[int],
        like: Tensor | Deferred,
        form: Any,
        compute: Callable[[], Tensor],
        parents: Sequence[Deferred] = (),
    ) -> None:
        """`form` describes the values for the rewrites, and is None once they are computed."""
        self.run = run
        self.shape = torch.Size(shape)
        self.dtype: torch.dtype = like.dtype
        self.device: torch.device = like.device
        self.form = form
        self.compute = compute
        self.parents = parents
        self.children: list[weakref.ref[Deferred]] = []
        self._value: Tensor | None = None
        for parent in parents:
            parent.children.append(weakref.ref(self))

    def value(self) -> Tensor:
        if self._value is None:
            self.form = None
            for parent in self.parents:  # their other children may need this one, and compute it
                parent.value()
        if self._value is None:
            self._value = self.compute()
            for child in [ref() for ref in self.children]:  # whoever gets the value may write to it
                if child is not None and child.form is not None:
                    child.value()
        return self._value

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return len(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getattr__(self, name: str) -> Any:
        method = getattr(Tensor, name, None)
        if method in REWRITES:
            return lambda *args, **kwargs: apply(method, (self, *args), kwargs)
        return getattr(self.value(), name)

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return apply(func, args, kwargs or {})


def _forwarded(name: str) -> Callable[..., Any]:
    method = getattr(Tensor, name)
    return lambda *args: apply(method, args, {})


for _name in (f"__{name}__" for name in _SPECIAL_METHODS):
    if hasattr(Tensor, _name):
        setattr(Deferred, _name, _forwarded(_name))


def apply(func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    rewrite = REWRITES.get(func)
    result = rewrite(*args, **kwargs) if rewrite and _takes(rewrite, args, kwargs) else None
    return func(*settled(args), **settled(kwargs)) if result is None else result


def _takes(rewrite: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    code = rewrite.__code__
    by_name = code.co_varnames[len(args) : code.co_argcount]
    needed = by_name[: max(len(by_name) - len(rewrite.__defaults__ or ()), 0)]
    fits = len(args) <= code.co_argcount or bool(code.co_flags & inspect.CO_VARARGS)
    return fits and set(needed) <= kwargs.keys() <= set(by_name)


def settled(value: Any) -> Any:
    """With real tensors in the place of all stand-ins."""
    if type(value) is Deferred:
        return value.value()
    if type(value) in (tuple, list):
        return type(value)(map(settled, value))
    return {key: settled(item) for key, item in value.items()} if type(value) is dict else value
