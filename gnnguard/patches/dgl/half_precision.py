"""DGL's kernels on half and bfloat16, and under autocast. Where they fail, they run in float32."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...core.router import route
from ...guards.mode import autocasting, eager, on_cpu
from ...guards.values import MAX_TERMS
from ..expect import expect
from ._internals import cache_of, edge_count, index_of
from .devices.contexts import has_native_cuda

PATCH = Patch(__name__)
_KERNELS = (
    *("gspmm", "gsddmm", "segment_reduce", "scatter_add"),
    *("gspmm_hetero", "gsddmm_hetero", "edge_softmax_hetero"),
)
_NO_KERNEL = "upstream has no kernel for this dtype"


def _in_float32(call: Callable[..., Any], args: Any, named: Any, dtype: torch.dtype) -> Any:
    def widened(value: Any) -> Any:
        return value.float() if isinstance(value, Tensor) and value.dtype in MAX_TERMS else value

    result = call(*map(widened, args), **{name: widened(value) for name, value in named.items()})
    if isinstance(result, Tensor):
        return result.to(dtype)
    return tuple(None if each is None else each.to(dtype) for each in result)


def _largest_group(index: Any, norm_by: str) -> int:
    cache = cache_of(index)
    if ("largest group", norm_by) not in cache:
        cache["largest group", norm_by] = int(index.edges(0)[norm_by != "src"].bincount().max())
    return cache["largest group", norm_by]


def _fault(name: str, first: Tensor, op: Any, named: dict[str, Any]) -> str | None:
    """On the CPU, where all operands have the dtype of `first`."""
    if first.dtype == torch.float16 or name == "scatter_add":
        return _NO_KERNEL
    if name == "segment_reduce" and op == "sum":
        return _NO_KERNEL
    most = MAX_TERMS[first.dtype]
    terms = first.size(-1) if op == "dot" and first.dim() > 1 else 0
    if name == "edge_softmax" and min(len(first), edge_count(named["graph"], 0)) > most:
        terms = _largest_group(index_of(named["graph"]), named["norm_by"])
    return "upstream holds a long sum in bfloat16" if terms > most else None


def _declined(error: Exception) -> str | None:
    lacks_kernel = "Unsupported CPU kernel" in str(error) or "can only be" in str(error)
    return _NO_KERNEL if isinstance(error, dgl.DGLError) and lacks_kernel else None


def _guarded(name: str) -> Callable[..., Any]:
    site = PATCH.site(name)

    def kernel(call: Callable[..., Any], *args: Any, **named: Any) -> Any:
        given = args or named.values()
        halves = [
            value for value in given if isinstance(value, Tensor) and value.dtype in MAX_TERMS
        ]
        if not halves or not eager():
            return call(*args, **named)
        first = halves[0]
        dtypes = {v.dtype for v in given if isinstance(v, Tensor) and v.is_floating_point()}
        if len(dtypes) > 1:
            # DGL casts its operands under CUDA's autocast alone.
            if first.is_cuda or not autocasting() or torch.float64 in dtypes:
                return call(*args, **named)
            site.stepped_in("autocast has mixed the operands' dtypes")
            return _in_float32(call, args, named, torch.float32)
        if not on_cpu(first):
            return call(*args, **named)
        op = args[1] if name == "gsddmm_hetero" else named.get("op")
        return route(
            site,
            lambda: _fault(name, first, op, named),
            lambda: call(*args, **named),
            lambda: _in_float32(call, args, named, first.dtype),
            _declined,
            follows_setting=False,
        )

    return kernel


for _name in _KERNELS:
    PATCH.wraps(f"dgl.backend.pytorch.sparse:{_name}")(_guarded(_name))
# The back end's function is one of those that `devices.boundary` must have to itself.
PATCH.wraps("dgl.ops:edge_softmax")(_guarded("edge_softmax"))


@PATCH.wraps("dgl.ops.spmm:gspmm", "dgl.ops:segment_reduce")
def _quotient(call: Callable[..., Any], **named: Any) -> Any:
    """These divide by a sum or a count, which float16 holds only up to 65,504."""
    if named.get("reduce_op", named.get("reducer")) == "mean":
        tensors = [v for v in named.values() if isinstance(v, Tensor) and v.is_floating_point()]
        are_half = tensors and all(tensor.dtype == torch.float16 for tensor in tensors)
        if are_half and eager() and not has_native_cuda(tensors[0].device):
            return _in_float32(call, (), named, torch.float16)
    return call(**named)


@PATCH.wraps("dgl.ops:segment_softmax")
def _shares(call: Callable[..., Any], seglen: Any, value: Any) -> Any:
    """Its backward pass adds up each segment in torch, in the dtype of the values."""
    if value.dtype in MAX_TERMS and eager() and not has_native_cuda(value.device):
        return call(seglen, value.float()).to(value.dtype)
    return call(seglen, value)


def reproduce() -> None:
    ones = torch.ones(1000, 1, dtype=torch.bfloat16)
    star = dgl.graph((torch.arange(1000), torch.zeros(1000, dtype=torch.long)))
    total = float(dgl.ops.edge_softmax(star, ones).float().sum())
    expect(abs(total - 1) < 0.01, f"a softmax of 1,000 edges adds up to {total:.1f}")
    mean = dgl.ops.segment_reduce(torch.tensor([1000]), ones, "mean").item()
    expect(mean == 1, f"the mean of 1,000 ones is {mean}")
