"""PyG's aggregations with bad ids, and with groups that are empty."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards import indices, memo, values
from ...guards.calls import one_call
from ...guards.failures import BAD_INPUT, explain
from ...guards.groups import check_group_index, check_group_pointers
from ...guards.mode import checked_by_torch, readable
from ..expect import expect
from ..zero_rows import DUMMY_ROWS, dummy_rows, lacks_rows, traceless

PATCH = Patch(__name__)
_INDEX = "index (in a layer, a row of edge_index; or else an invalid 'dim_size'): index"


@PATCH.wraps("torch_geometric.nn.aggr:Aggregation.__call__")
def _aggregate(
    call: Callable[..., Tensor],
    self: Any,
    x: Any,
    index: Any,
    ptr: Any,
    dim_size: Any,
    dim: int,
    **rest: Any,
) -> Tensor:
    def check() -> None:
        if readable(x) and -x.dim() <= dim < x.dim():
            site = PATCH.site(type(self).__name__)
            if ptr is not None:
                check_group_pointers(site, "ptr", ptr, x, dim)
            if ptr is None or index is not None:
                check_group_index(site, x, index, dim, dim_size, _INDEX)

    def run() -> Tensor:
        try:
            return call(self, x, index, ptr, dim_size, dim, **rest)
        except BAD_INPUT as error:
            no_rows = readable(x) and readable(index) and index.numel() == 0 == x.size(dim)
            if not (no_rows and lacks_rows(error)):
                explain(error, check)
                raise
            with traceless(self, x.device):
                return _after_a_first_group(call, self, x, index, dim_size, dim, rest)

    if checked_by_torch(index):
        return run()
    if not readable(x):
        return call(self, x, index, ptr, dim_size, dim, **rest)
    if not type(self).__module__.startswith("torch_geometric."):  # a user's may take any ids
        return run()
    with one_call():
        check()
        return run()


@PATCH.wraps("torch_geometric.nn.aggr:QuantileAggregation.forward")
def _quantile(
    call: Callable[..., Tensor], self: Any, x: Any, index: Any, ptr: Any, dim_size: Any, dim: int
) -> Tensor:
    if not readable(x) or not readable(index) or index.dim() != 1 or not values.is_integer(index):
        return call(self, x, index, ptr, dim_size, dim)

    def is_ordinary() -> bool:
        low, high = values.extremes(index)
        return low == 0 and (dim_size is None or high < dim_size)

    if len(index) > 1 and memo.holds(index, ("from 0 to", dim_size), is_ordinary):
        return call(self, x, index, ptr, dim_size, dim)
    low, high = values.extremes(index) if len(index) > 0 else (1, -1)
    if dim_size is not None and high >= dim_size:
        site = PATCH.site(type(self).__name__)
        indices.warn_of_range(
            site, "index", index, index >= dim_size, dim_size, "groups", "adds rows to the result"
        )
    # The quantile of an empty group with no row before it is read from position -1.
    if low > 0 or (low == 0 and len(index) == 1):
        if index.device.type == "cpu":
            with contextlib.suppress(IndexError, RuntimeError):  # some interpolations get by
                return call(self, x, index, ptr, dim_size, dim)
        count = max(int(high) + 1, dim_size or 0)
        return _after_a_first_group(call, self, x, index, count, dim, {})
    return call(self, x, index, ptr, dim_size, dim)


def _after_a_first_group(
    call: Callable[..., Tensor],
    self: Any,
    x: Tensor,
    index: Tensor,
    count: int | None,
    dim: int,
    rest: dict[str, Any],
) -> Tensor:
    """With dummy rows in a group of their own, the others get what any empty group gets."""
    rows = dummy_rows(x.narrow(dim, 0, 0), dim)
    padded = torch.cat([rows, x], dim), torch.cat([index.new_zeros(DUMMY_ROWS), index + 1])
    out = call(self, *padded, None, (count or 0) + 1, dim, **rest)
    PATCH.site(type(self).__name__).stepped_in()
    return out.narrow(dim % x.dim(), 1, count or 0)


def reproduce() -> None:
    from torch_geometric.nn.aggr import MedianAggregation

    medians = MedianAggregation()(torch.tensor([[4.0], [9.0], [5.0]]), torch.tensor([2, 2, 2]))
    expect(medians.tolist() == [[0], [0], [5]], f"the medians are {medians.tolist()}")
