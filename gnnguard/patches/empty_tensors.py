"""Give the obvious answer where torch declines one for a tensor without elements."""

from __future__ import annotations

import contextlib
import functools
import operator
from types import CodeType
from typing import Any, ContextManager

import torch
from torch import Tensor

from ..core.site import Site
from .handlers import may_be_caught

# Before torch 1.13 there is no such hook, and the op's error stands.
_HAS_MODES = hasattr(getattr(torch, "overrides", None), "_push_mode")
_Mode: Any = torch.overrides.TorchFunctionMode if _HAS_MODES else object


def tolerating_empty_tensors(site: Site, caller: CodeType | None = None) -> ContextManager[Any]:
    """With a `caller`, the functions that it calls still get the errors that they catch."""
    return _EmptyTensors(site, caller) if _HAS_MODES else contextlib.nullcontext()


class _EmptyTensors(_Mode):
    def __init__(self, site: Site, caller: CodeType | None) -> None:
        self._site = site
        self._caller = caller

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        try:
            return function(*args, **(kwargs or {}))
        except RuntimeError:
            empty = args and isinstance(args[0], Tensor) and args[0].numel() == 0
            answer = _answer(function, *args, *(kwargs or {}).values()) if empty else None
            if answer is None or (self._caller and may_be_caught(RuntimeError, self._caller)):
                raise
        self._site.stepped_in()
        return answer


def _answer(function: Any, tensor: Tensor, *arguments: Any) -> Tensor | None:
    name = getattr(function, "__name__", "")
    if name in ("max", "min", "amax", "amin") and not arguments:
        return tensor.sum()
    if name not in ("view", "reshape") or not arguments:
        return None
    shape = arguments[0] if isinstance(arguments[0], (tuple, list)) else arguments
    if -1 not in shape or 0 not in shape:
        return None
    # In view(0, -1, 4), the -1 stands for what is left of the other dimensions.
    rest = _product(tensor.shape) // _product(shape)
    return function(tensor, [rest if size == -1 else size for size in shape])


def _product(sizes: Any) -> int:
    return functools.reduce(operator.mul, (size for size in sizes if size > 0), 1)
