"""Tell when tensors have values that may be read. At all other times guards stand aside."""

from __future__ import annotations

from typing import Any, Callable

import torch


def _query(path: str) -> Callable[[], Any]:
    """One of torch's state queries, or a constant False where this torch predates the feature."""
    found: Any = torch
    for name in path.split("."):
        found = getattr(found, name, None)
    return found or (lambda: False)


if hasattr(getattr(torch, "compiler", None), "is_compiling"):
    compiling = _query("compiler.is_compiling")
else:  # torch 2.0 to 2.2 have it under a private name
    compiling = _query("_utils.is_compiling")
_tracing = _query("_C._get_tracing_state")
_transform = _query("_C._functorch.peek_interpreter_stack")  # vmap, grad
_dispatch_modes = _query("_C._len_torch_dispatch_stack")  # fake tensors, make_fx, export
_capturing = _query("cuda.is_current_stream_capturing")


def eager() -> bool:
    """Whether ops run on real data, with nothing recording or transforming them."""
    return not (compiling() or _tracing() or _transform() or _dispatch_modes())


def readable(value: object) -> bool:
    """Whether `value` is a dense tensor whose values can be read at an acceptable price."""
    if not eager() or not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return False
    if value.is_cuda:
        return not _capturing() and not hasattr(value, "fake_mode")
    return value.device.type in ("cpu", "mps") and not hasattr(value, "fake_mode")


def checked_by_torch(index: object) -> bool:
    """torch checks ids itself on the CPU, so a guard there need only explain a failure."""
    return not compiling() and type(index) is torch.Tensor and index.is_cpu
