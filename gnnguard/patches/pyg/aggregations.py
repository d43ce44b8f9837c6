"""PyG's aggregations with bad ids, and with groups that are empty."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards import values
from ...guards.groups import check_group_index, check_group_pointers
from ...guards.mode import checked_by_torch, readable
from .._expect import expect
from .._zero_rows import STAND_IN_ROWS, stand_in, traceless

PATCH = Patch(__name__)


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
    by_quantile = "interpolation" in self.__dict__
    if ptr is None and not by_quantile and checked_by_torch(index):
        try:
            return call(self, x, index, ptr, dim_size, dim, **rest)
        except (RuntimeError, IndexError, ValueError, AssertionError):
            pass  # it fails again below, where the cause is found
    if not readable(x) or not -x.dim() <= dim < x.dim():
        return call(self, x, index, ptr, dim_size, dim, **rest)
    entry = PATCH.entry(type(self).__name__)
    if ptr is not None:
        check_group_pointers(entry, "ptr", ptr, x, dim)
    if not readable(index):
        return call(self, x, index, ptr, dim_size, dim, **rest)

    def check() -> None:
        named = "index (in a layer, a row of edge_index; or else an invalid 'dim_size'): index"
        check_group_index(entry, x, index, dim, dim_size, named)

    if index.device.type != "cpu" or by_quantile:
        check()
    # The quantile of an empty group with no row before it is read from position -1.
    if not (by_quantile and (index.numel() <= 1 or values.extremes(index)[0] > 0)):
        try:
            return call(self, x, index, ptr, dim_size, dim, **rest)
        except (RuntimeError, IndexError, ValueError, AssertionError):
            check()
            if index.numel() > 0:
                raise

    # With stand-in rows in a group of their own, the others get what any empty group gets.
    count = (int(index.max()) + 1 if index.numel() > 0 else 0) if dim_size is None else dim_size
    rows = stand_in(x.narrow(dim, 0, 0), dim)
    padded = torch.cat([rows, x], dim), torch.cat([index.new_zeros(STAND_IN_ROWS), index + 1])
    with traceless(self, x.device):
        out = call(self, *padded, None, count + 1, dim, **rest)
    entry.stepped_in()
    return out.narrow(dim % x.dim(), 1, count)


def reproduce() -> None:
    from torch_geometric.nn.aggr import MedianAggregation

    medians = MedianAggregation()(torch.tensor([[4.0], [9.0], [5.0]]), torch.tensor([2, 2, 2]))
    expect(medians.tolist() == [[0], [0], [5]], f"the medians are {medians.tolist()}")
