"""The reductions of torch_scatter 1, which started from a `fill_value`."""

from __future__ import annotations

from typing import Any

import torch_scatter
from torch import Tensor

from ....graph.reduce.by_index import result_shape


def reduce(
    call: Any,
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    fill_value: float | None = None,
) -> Any:
    if out is None and fill_value is not None:
        out = src.new_full(result_shape(src, index, dim, None, dim_size), fill_value)
    result = call(src, index, dim, out, dim_size)
    if isinstance(result, Tensor):
        return result
    values, arg = result
    return values, arg.masked_fill(arg == src.size(dim), -1)


def scatter_sub(src: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return reduce(torch_scatter.scatter_add, -src, *args, **kwargs)


def scatter_div(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    fill_value: float = 1,
) -> Tensor:
    count = dim_size if out is None else out.size(dim)
    divisors = torch_scatter.scatter_mul(src, index, dim, None, count)
    return fill_value / divisors if out is None else out.div_(divisors)
