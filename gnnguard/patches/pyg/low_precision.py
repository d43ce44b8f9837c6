"""Functions that fail or overflow in half precision, or under autocast."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.mode import autocasting, eager, on_cpu
from ..expect import expect

PATCH = Patch(__name__)
_HALVES = (torch.float16, torch.bfloat16)


@PATCH.wraps("torch_geometric.utils:spmm")
def _spmm(call: Callable[..., Tensor], src: Any, other: Any, reduce: str) -> Tensor:
    is_low = isinstance(other, Tensor) and (other.dtype in _HALVES or autocasting())
    if not is_low or not eager():
        return call(src, other, reduce)
    # On the CPU, some of these products work and then fail in the backward pass.
    if not (on_cpu(other) and _fails_backward(src, other, reduce)):
        try:
            return call(src, other, reduce)
        except RuntimeError as error:
            if not any(word in str(error) for word in ("Half", "BFloat16")):
                raise
    PATCH.site("spmm").stepped_in("torch has no such product in half precision")
    with torch.autocast(other.device.type, enabled=False):
        is_matrix = isinstance(src, Tensor) and src.is_floating_point()
        return call(src.float() if is_matrix else src, other.float(), reduce).to(other.dtype)


def _fails_backward(src: Any, other: Tensor, reduce: str) -> bool:
    return False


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
    if on_cpu(out) and is_sound:
        return call(x, pos_x, pos_y, **rest) if x.requires_grad else out
    PATCH.site("knn_interpolate").stepped_in()
    wide = call(x, pos_x.float(), pos_y.float(), **rest).to(out.dtype)
    return torch.where(is_sound, out + (wide - wide.detach()), wide)


def reproduce() -> None:
    from torch_geometric.nn import knn_interpolate

    points = torch.tensor([[0.0], [1.0]]).half()
    out = knn_interpolate(points, points, points, k=2).tolist()
    expect(out == [[0], [1]], f"values at their own points are interpolated to {out}")
