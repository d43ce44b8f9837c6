"""PyG's scatter, segment, softmax and degree: bad ids, lost infinities, and a halved gradient."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator

import torch
import torch_geometric
from torch import Tensor

from ...core import settings
from ...core.errors import GuardError
from ...core.patch import Patch
from ...guards.groups import check_group_index, check_group_pointers
from ...guards.indices import check_ids
from ...guards.mode import checked_by_torch, readable
from ...ops import _scatter, _segment
from .._expect import expect

PATCH = Patch(__name__)
_EXTREMES = ("min", "max", "amin", "amax")


@contextlib.contextmanager
def checking(index: Tensor, check: Callable[[], None]) -> Iterator[None]:
    """torch checks ids itself on the CPU, so there `check` runs only to explain a failure."""
    if index.device.type != "cpu":
        check()
    try:
        yield
    except (RuntimeError, IndexError, ValueError) as error:
        if not isinstance(error, GuardError):
            check()
        raise


@PATCH.wraps("torch_geometric.utils:scatter")
def _scatter_rows(
    call: Callable[..., Tensor], src: Any, index: Any, dim: int, dim_size: Any, reduce: str
) -> Tensor:
    if reduce not in _EXTREMES and checked_by_torch(index):
        try:
            return call(src, index, dim, dim_size, reduce)
        except (RuntimeError, IndexError):
            check_group_index(PATCH.entry("scatter"), src, index, dim, dim_size)
            raise
    if (
        not readable(src)
        or not readable(index)
        or index.dim() != 1
        or not -src.dim() <= dim < src.dim()
    ):
        return call(src, index, dim, dim_size, reduce)
    entry = PATCH.entry("scatter")
    with checking(index, lambda: check_group_index(entry, src, index, dim, dim_size)):
        by_torch = not (src.is_cuda and torch_geometric.typing.WITH_TORCH_SCATTER)
        if reduce in _EXTREMES and by_torch and src.requires_grad and torch.is_grad_enabled():
            if dim_size is None:
                dim_size = int(index.max()) + 1 if index.numel() > 0 else 0
            return _scatter.shared_extreme(src, index, dim, dim_size, reduce.endswith("max"))
        return call(src, index, dim, dim_size, reduce)


@PATCH.wraps("torch_geometric.utils:segment")
def _segment_rows(call: Callable[..., Tensor], src: Any, ptr: Any, reduce: str) -> Tensor:
    if not readable(src) or not readable(ptr):
        return call(src, ptr, reduce)
    entry = PATCH.entry("segment")
    check_group_pointers(entry, "ptr", ptr, src)
    if torch_geometric.typing.WITH_TORCH_SCATTER or ptr.dim() > 1:
        return call(src, ptr, reduce)
    # torch's kernel needs a float type, and PyG then turns each infinity into 0.
    looks = reduce in _EXTREMES and (settings.active.strict or not src.is_cuda)
    if src.is_floating_point() and not (looks and src.isinf().any()):
        return call(src, ptr, reduce)
    entry.stepped_in()
    return _segment.segment_csr(src, ptr, None, reduce[-3:] if reduce in _EXTREMES else reduce)


@PATCH.wraps("torch_geometric.utils:softmax")
def _softmax(
    call: Callable[..., Tensor], src: Any, index: Any, ptr: Any, num_nodes: Any, dim: int
) -> Tensor:
    if ptr is not None:
        check_group_pointers(PATCH.entry("softmax"), "ptr", ptr, src, dim)
    return call(src, index, ptr, num_nodes, dim)


@PATCH.wraps("torch_geometric.utils:degree")
def _degree(call: Callable[..., Tensor], index: Any, num_nodes: Any, **rest: Any) -> Tensor:
    if not readable(index):
        return call(index, num_nodes, **rest)
    with checking(index, lambda: check_ids(PATCH.entry("degree"), "index", index, num_nodes)):
        return call(index, num_nodes, **rest)


@PATCH.wraps("torch_geometric.nn:MessagePassing._index_select_safe", optional=True)
def _lift(call: Callable[..., Tensor], self: Any, src: Any, index: Any) -> Tensor:
    """For users' own layers. The CPU has upstream's message, but a GPU would lose its context."""
    if index.is_cuda and readable(index):
        check_ids(
            PATCH.entry(type(self).__name__), "a row of edge_index", index, src.size(self.node_dim)
        )
    return call(self, src, index)


def reproduce() -> None:
    from torch_geometric.utils import scatter, segment

    src = torch.tensor([0.0, -1.0], requires_grad=True)
    (slope,) = torch.autograd.grad(scatter(src, torch.tensor([0, 0]), reduce="max").sum(), src)
    expect(slope.tolist() == [1, 0], f"the gradient of a maximum of 0 is {slope.tolist()}")
    found = segment(torch.tensor([1.0, float("inf")]), torch.tensor([0, 2]), "max").item()
    expect(found == float("inf"), f"the maximum of 1 and inf is {found}")
