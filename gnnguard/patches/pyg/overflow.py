"""Means, variances and norms in float16, whose sums and counts overflow from 65,504 on."""

from __future__ import annotations

import math
from typing import Any, Callable

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ...core.patch import Patch
from ...guards.mode import readable, worth_a_look
from ..expect import expect

PATCH = Patch(__name__)
_MODULES = (
    *(f"norm:{name}Norm" for name in ("Graph", "GraphSize", "Instance", "Layer", "Pair")),
    "aggr:VarAggregation",
    "aggr.fused:FusedAggregation",
)
_TOTALS = ("scatter_add_", "sum", "mul_")  # the ops by which these sum and count


class _Totals(TorchFunctionMode):
    """A result can look sound after an overflow: what is divided by infinity is 0."""

    have_overflowed = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        out = func(*args, **(kwargs or {}))
        if func.__name__ in _TOTALS and _is_half(out) and not _is_finite(out):
            self.have_overflowed = True
        return out


def _is_half(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype is torch.float16


def _is_finite(values: Tensor) -> bool:
    return math.isfinite(values.detach().sum(dtype=torch.float32))  # far faster than `isfinite`


def _in_range(name: str, call: Callable[[Tensor], Any], x: Tensor, state: dict[str, Any]) -> Any:
    """`call(x)`, again in float32 if it overflows. It may replace the tensors in `state`."""
    if not readable(x) or not worth_a_look(x):
        return call(x)
    before = dict(state)
    with _Totals() as totals:
        out = call(x)
    parts = out if isinstance(out, list) else [out]
    if (not totals.have_overflowed and all(map(_is_finite, parts))) or not _is_finite(x):
        return out
    PATCH.site(name).stepped_in()
    state.update(before)
    wide = call(x.float())
    state.update({key: state[key].to(old.dtype) for key, old in before.items() if old is not None})
    if isinstance(out, list):
        return [part.to(narrow.dtype) for part, narrow in zip(wide, out)]
    return wide.to(out.dtype)


@PATCH.wraps("torch_geometric.utils:scatter")
def _mean(
    call: Callable[..., Tensor], src: Any, index: Any, dim: int, dim_size: Any, reduce: str
) -> Tensor:
    if reduce != "mean" or not _is_half(src):
        return call(src, index, dim, dim_size, reduce)
    return _in_range("scatter", lambda rows: call(rows, index, dim, dim_size, reduce), src, {})


@PATCH.wraps(*(f"torch_geometric.nn.{name}.forward" for name in _MODULES))
def _module(call: Callable[..., Any], self: Any, x: Any, **rest: Any) -> Any:
    is_torchs = "batch" in rest and rest["batch"] is None and hasattr(self, "running_mean")
    if not _is_half(x) or is_torchs or getattr(self, "mode", None) == "node":
        return call(self, x, **rest)  # torch's own norms add up in float32
    return _in_range(type(self).__name__, lambda rows: call(self, rows, **rest), x, self._buffers)


def reproduce() -> None:
    from torch_geometric.nn import global_mean_pool

    x, batch = torch.full((100, 1), 1000.0).half(), torch.zeros(100, dtype=torch.long)
    mean = global_mean_pool(x, batch).item()
    expect(mean == 1000, f"in float16, the mean of 100 times 1,000 is {mean}")
