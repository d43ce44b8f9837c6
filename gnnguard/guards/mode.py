"""Tell when tensors have values that may be read. At all other times guards stand aside."""

from __future__ import annotations

from typing import Any, Callable

import torch

from ..core import settings
from ..core.router import prefers_own


def _query(path: str) -> Callable[..., Any]:
    """One of torch's state queries, or a constant False where this torch predates the feature."""
    found: Any = torch
    for name in path.split("."):
        found = getattr(found, name, None)
    return found or (lambda: False)


if hasattr(getattr(torch, "compiler", None), "is_compiling"):
    compiling = _query("compiler.is_compiling")
else:  # torch 2.0 to 2.2 have it under a private name
    compiling = _query("_utils.is_compiling")
_HAS_IS_CPU = hasattr(torch.Tensor, "is_cpu")
_tracing = _query("_C._get_tracing_state")
_transform = _query("_C._functorch.peek_interpreter_stack")  # vmap, grad
_dispatch_modes = _query("_C._len_torch_dispatch_stack")  # fake tensors, make_fx, export
_capturing = _query("cuda.is_current_stream_capturing")
autocasting = _query("_C._is_any_autocast_enabled")
_function_modes = _query("_C._len_torch_function_stack")
_has_storage = _query("_C._has_storage")


def eager() -> bool:
    """Whether ops run on real data, with nothing recording or transforming them."""
    return not (compiling() or _tracing() or _transform() or _dispatch_modes())


def readable(value: Any) -> bool:
    """Whether `value` is a dense tensor whose values can be read at an acceptable price."""
    if not eager() or not isinstance(value, torch.Tensor) or value.layout is not torch.strided:
        return False
    if type(value) is not torch.Tensor and hasattr(value, "fake_mode"):
        return False
    return on_cpu(value) or (not _capturing() if value.is_cuda else value.device.type == "mps")


def transformed() -> str | None:
    """What would notice, or fail, if other ops than upstream's computed a result."""
    if not eager():
        return "its ops are being compiled, traced or transformed"
    if autocasting():
        return "autocast is on"
    if torch.autograd.forward_ad._current_level >= 0:
        return "forward-mode differentiation is on"
    for level in range(0 if prefers_own() else _function_modes()):
        if type(torch._C._get_function_stack_at(level)).__name__ != "DeviceContext":
            return "a torch function mode is on"
    return None


def is_plain(value: Any) -> bool:
    """Whether it is a dense tensor with memory of its own, and no class that changes its ops."""
    return (
        type(value) in (torch.Tensor, torch.nn.Parameter)
        and value.layout is torch.strided
        and not value.is_nested
        and _has_storage(value)  # the gradients of a vectorised Jacobian have none
        and (value.data_ptr() != 0 or value.numel() == 0)
    )


def is_captured(tensor: torch.Tensor) -> bool:
    """Whether its ops go into a CUDA graph, where reading a value is an error."""
    return tensor.is_cuda and _capturing()


def on_cpu(tensor: torch.Tensor) -> bool:
    return tensor.is_cpu if _HAS_IS_CPU else tensor.device.type == "cpu"  # five times as slow


def checked_by_torch(index: object) -> bool:
    """torch checks ids itself on the CPU, so a guard there need only explain a failure."""
    return not compiling() and type(index) is torch.Tensor and index.is_cpu


def worth_a_look(values: torch.Tensor) -> bool:
    """Whether to search features for odd values. Elsewhere than on the CPU it costs a sync."""
    return on_cpu(values) or settings.active.strict
