"""PyG's scatter, segment, softmax and degree: bad ids, lost infinities, and a halved gradient."""

from __future__ import annotations

from typing import Any, Callable

import torch
import torch_geometric
from torch import Tensor

from ...core.patch import Patch
from ...core.router import MISSING, route
from ...core.site import Site
from ...graph.reduce import by_index
from ...guards.failures import checked_call
from ...guards.groups import check_group_index, check_group_pointers
from ...guards.indices import check_ids
from ...guards.mode import checked_by_torch, eager, on_cpu, readable, worth_a_look
from ...guards.values import MAX_TERMS
from ...ops import segment_csr
from ..expect import expect

PATCH = Patch(__name__)
_EXTREMES = ("min", "max", "amin", "amax")


@PATCH.wraps("torch_geometric.utils:scatter")
def _scatter_rows(
    call: Callable[..., Tensor], src: Any, index: Any, dim: int, dim_size: Any, reduce: str
) -> Tensor:
    if not checked_by_torch(index) and not readable(index):
        return call(src, index, dim, dim_size, reduce)
    if index.dtype is torch.int32:  # torch takes it from 2.8, but its backward misreads it
        index = index.long()

    def check() -> None:
        if index.dim() == 1:
            check_group_index(PATCH.site("scatter"), src, index, dim, dim_size)

    def run() -> Tensor:
        if reduce in _EXTREMES and _shares_gradient_with_zero(src, index, dim):
            count = int(index.max()) + 1 if dim_size is None else dim_size
            return by_index.shared_extremes(src, index, dim, count, reduce.endswith("max"))
        return call(src, index, dim, dim_size, reduce)

    return checked_call(index, check, run)


def _shares_gradient_with_zero(src: Any, index: Tensor, dim: int) -> bool:
    """PyG reduces into zeros, and torch counts such a zero among a group's ties."""
    return (
        eager()
        and index.dim() == 1
        and len(index) > 0
        and readable(src)
        and src.requires_grad
        and src.numel() > 0
        and torch.is_grad_enabled()
        and -src.dim() <= dim < src.dim()
        and not index.is_floating_point()
        and not (src.is_cuda and torch_geometric.typing.WITH_TORCH_SCATTER)
    )


@PATCH.wraps("torch_geometric.utils:segment")
def _segment_rows(call: Callable[..., Tensor], src: Any, ptr: Any, reduce: str) -> Tensor:
    if not readable(src) or not readable(ptr):
        return call(src, ptr, reduce)
    site = PATCH.site("segment")
    check_group_pointers(site, "ptr", ptr, src)
    if torch_geometric.typing.WITH_TORCH_SCATTER:
        return call(src, ptr, reduce)
    name = reduce[-3:] if reduce in _EXTREMES else reduce

    def fault() -> str | None:
        if PATCH.holds("segment_needs_torch_scatter"):
            return MISSING
        if ptr.dim() > 1:
            return "without torch_scatter, PyG reduces only the first dimension"
        adds_halves = src.dtype in MAX_TERMS and name not in _EXTREMES
        if adds_halves and worth_a_look(ptr) and (ptr.diff() > MAX_TERMS[src.dtype]).any():
            return "torch holds a long sum in half precision"
        return None if src.is_floating_point() else "torch's kernel takes only floats"

    return route(
        site,
        fault,
        lambda: _with_infinities(site, call(src, ptr, reduce), src, ptr, name),
        lambda: segment_csr(src, ptr, None, name),
        follows_setting=False,
    )


def _with_infinities(site: Site, out: Tensor, src: Tensor, ptr: Tensor, name: str) -> Tensor:
    """PyG turns each infinity into 0. That is meant for groups that are empty or wholly masked."""
    winner = float("inf" if name == "max" else "-inf")
    if name in _EXTREMES and worth_a_look(src) and (src == winner).any():
        site.stepped_in()
        exact = segment_csr(src, ptr, None, name)
        return torch.where(exact == winner, exact, out)
    return out


@PATCH.wraps("torch_geometric.utils:softmax")
def _softmax(
    call: Callable[..., Tensor], src: Any, index: Any, ptr: Any, num_nodes: Any, dim: int
) -> Tensor:
    if readable(ptr) and (index is None or ptr.dim() == 1):
        check_group_pointers(PATCH.site("softmax"), "ptr", ptr, src, dim)
        if src.dtype in MAX_TERMS and _goes_to_pyg_lib(src):  # which has no half precision
            return call(src.float(), index, ptr, num_nodes, dim).to(src.dtype)
    return call(src, index, ptr, num_nodes, dim)


def _goes_to_pyg_lib(src: Tensor) -> bool:
    return on_cpu(src) and getattr(torch_geometric.typing, "WITH_SOFTMAX", False)


@PATCH.wraps("torch_geometric.utils:degree")
def _degree(call: Callable[..., Tensor], index: Any, num_nodes: Any, **rest: Any) -> Tensor:
    if not readable(index):
        return call(index, num_nodes, **rest)
    return checked_call(
        index,
        lambda: check_ids(PATCH.site("degree"), "index", index, num_nodes),
        lambda: call(index, num_nodes, **rest),
    )


@PATCH.wraps("torch_geometric.nn:MessagePassing._index_select_safe", since="2.5")
def _lift(call: Callable[..., Tensor], self: Any, src: Any, index: Any) -> Tensor:
    """For users' own layers. The CPU has upstream's message, but a GPU would lose its context."""
    if index.is_cuda and readable(index):
        check_ids(
            PATCH.site(type(self).__name__), "a row of edge_index", index, src.size(self.node_dim)
        )
    return call(self, src, index)


def reproduce() -> None:
    from torch_geometric.utils import scatter, segment

    src = torch.tensor([0.0, -1.0], requires_grad=True)
    (grad,) = torch.autograd.grad(scatter(src, torch.tensor([0, 0]), reduce="max").sum(), src)
    expect(grad.tolist() == [1, 0], f"the gradient of a maximum of 0 is {grad.tolist()}")
    found = segment(torch.tensor([1.0, float("inf")]), torch.tensor([0, 2]), "max").item()
    expect(found == float("inf"), f"the maximum of 1 and inf is {found}")
