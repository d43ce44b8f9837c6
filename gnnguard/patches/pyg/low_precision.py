"""Functions and layers that fail or overflow in half precision, or under autocast."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ...core.patch import Patch
from ...guards.mode import autocasting, eager, on_cpu
from ..expect import expect

PATCH = Patch(__name__)
_HALVES = (torch.float16, torch.bfloat16)
_LAYERS = ("MFConv", "ClusterGCNConv", "PANConv", "ASAPooling", "MemPooling")


class _RetriedInFloat32(TorchFunctionMode):
    """Each single op that fails for a half type, so that nothing of the user's runs twice."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            return func(*args, **(kwargs or {}))
        except RuntimeError as error:
            floats = [value for value in args if _is_float(value)]
            if not floats or not any(word in str(error) for word in ("Half", "BFloat16")):
                raise
        torch.clear_autocast_cache()  # the failed op may have left a cast that has no gradient
        PATCH.site(func.__name__).stepped_in("torch lacks it for these types")
        in_place = func.__name__.endswith("_") and not func.__name__.endswith("__")
        wide = floats[0].dtype if in_place else torch.float32
        with torch.autocast(floats[0].device.type, enabled=False):
            out = func(*(v.to(wide) if _is_float(v) else v for v in args), **(kwargs or {}))
        halves = [value.dtype for value in floats if value.dtype in _HALVES]
        return out.to(halves[0]) if halves and _is_float(out) and not in_place else out


def _is_float(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype in (*_HALVES, torch.float32)


def _is_low(features: Any) -> bool:
    first = features[0] if isinstance(features, tuple) else features
    return eager() and (autocasting() or getattr(first, "dtype", None) in _HALVES)


@PATCH.wraps("torch_geometric.utils:spmm")
def _spmm(call: Callable[..., Tensor], src: Any, other: Any, reduce: str) -> Tensor:
    if not _is_low(other):
        return call(src, other, reduce)
    if type(src).__name__ == "EdgeIndex" and on_cpu(other):  # its backward pass would fail too
        with torch.autocast("cpu", enabled=False):
            wide = other.float() if other.dtype in _HALVES else other
            return call(src, wide, reduce).to(other.dtype)
    with _RetriedInFloat32():
        return call(src, other, reduce)


@PATCH.wraps(*(f"torch_geometric.nn:{name}.forward" for name in _LAYERS))
@PATCH.wraps("torch_geometric.nn:GraphUNet.augment_adj")
@PATCH.wraps("torch_geometric.nn:ClusterPooling.forward", since="2.6")
def _layer(call: Callable[..., Any], **arguments: Any) -> Any:
    if not _is_low(arguments.get("x", arguments.get("edge_weight"))):
        return call(**arguments)
    with _RetriedInFloat32():
        return call(**arguments)


@PATCH.wraps("torch_geometric.nn:knn_interpolate")
def _interpolate(
    call: Callable[..., Tensor], x: Any, pos_x: Any, pos_y: Any, **rest: Any
) -> Tensor:
    """A weight is the inverse of a squared distance, which overflows from 0.004 down."""
    if getattr(pos_x, "dtype", None) is not torch.float16 or not eager():
        return call(x, pos_x, pos_y, **rest)
    with torch.no_grad():
        out = call(x, pos_x, pos_y, **rest)
    is_sound = out.isfinite().all()
    if on_cpu(out):  # elsewhere the look would be a sync
        if is_sound:
            return call(x, pos_x, pos_y, **rest) if x.requires_grad else out
        PATCH.site("knn_interpolate").stepped_in()
    wide = call(x, pos_x.float(), pos_y.float(), **rest).to(out.dtype)
    return torch.where(is_sound, out + (wide - wide.detach()), wide)


def reproduce() -> None:
    from torch_geometric.nn import MFConv

    with torch.autocast("cpu"):
        out = MFConv(1, 1)(torch.ones(2, 1), torch.tensor([[0], [1]]))
    expect(out.isfinite().all(), f"MFConv gives {out.tolist()} under autocast")
