"""The real torch_scatter's backward passes, and its `out`.

Its sums, means and gathers fill their gradients in C. Autograd takes those for constants, and
rows outside the pointers keep whatever was in memory.
"""

from __future__ import annotations

from typing import Any, Callable

import torch
import torch_scatter
from torch import Tensor

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...core.router import route
from ...graph.derivatives import LinearMap, linear, tied
from ...guards.mode import on_cpu, readable, worth_a_look
from ...standins import torch_scatter as stand_in
from ...tensors import broadcast
from ..expect import expect
from ..script_functions import unscript

PATCH = Patch(__name__)
_LINEAR = [
    f"{kind}_{layout}"
    for kind in ("segment_sum", "segment_add", "segment_mean", "gather")
    for layout in ("coo", "csr")
]
_EXTREMES = [
    name.format(kind)
    for name in ("scatter_{}", "segment_{}_coo", "segment_{}_csr")
    for kind in ("min", "max")
]
_FUNCTIONS = [*_LINEAR, *_EXTREMES, "scatter_mul", "scatter_std"]


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for name in _FUNCTIONS:
        unscript(ledger, torch_scatter, name)


def _sums(values: Tensor, index: Tensor, shape: Any, by_pointers: bool) -> Tensor:
    if by_pointers:
        return torch.ops.torch_scatter.segment_sum_csr(values, index, values.new_zeros(shape))
    return torch.ops.torch_scatter.segment_sum_coo(values, index, values.new_zeros(shape), None)


def _gathered(values: Tensor, index: Tensor, shape: Any, by_pointers: bool) -> Tensor:
    gather = getattr(torch.ops.torch_scatter, "gather_csr" if by_pointers else "gather_coo")
    return gather(values, index, values.new_zeros(shape))


def _transposed(name: str, shape: Any) -> LinearMap:
    """On upstream's kernels, so that the gradients keep their bits. `shape` is the input's."""
    by_pointers = name.endswith("csr")

    def run(grad: Tensor, index: Tensor) -> Tensor:
        if grad.numel() == 0:
            return grad.new_zeros(shape)
        if name.startswith("gather"):
            return _sums(grad, index, shape, by_pointers)
        if not by_pointers:  # which its gather does not broadcast
            index = index.expand(shape[: index.dim()])
        if "mean" in name:
            outer = grad.shape[: index.dim()]
            if by_pointers:
                sizes = index[..., 1:] - index[..., :-1]
            else:
                sizes = _sums(index.new_ones(index.shape), index, outer, False)
            sizes = sizes.clamp(min=1).to(grad.dtype)
            grad = grad / sizes.view(*sizes.shape, *[1] * (grad.dim() - sizes.dim()))
        return _gathered(grad, index, shape, by_pointers)

    return run


def _fault_with_out(name: str, src: Tensor, index: Tensor, out: Tensor) -> str | None:
    if torch.is_grad_enabled() and (out.requires_grad or (src.requires_grad and name in _LINEAR)):
        return "upstream's gradients are wrong with out"
    if not out.is_contiguous():
        return "upstream writes to a copy of out"
    if name.startswith("segment") and name.endswith("coo") and on_cpu(src) and index.numel() > 0:
        if name in _EXTREMES:
            return "where out wins, upstream names the winner of another group"
        if index[..., 0].any():
            return "upstream starts its first group from out[0]"
    return None


def _fault(name: str, src: Tensor, index: Tensor, out: Tensor | None) -> str | None:
    if name == "scatter_std" or (name == "scatter_mul" and not PATCH.holds("has_scatter_reduce")):
        return None
    if name == "scatter_mul" and _is_recorded(src) and worth_a_look(src) and (src == 0).any():
        return "upstream gives a factor of 0 no gradient"
    if out is not None:
        return _fault_with_out(name, src, index, out)
    if name == "gather_csr" and worth_a_look(index) and index.numel() > 0:
        is_whole = not index[..., 0].any() and index[..., -1].min() == index[..., -1].max()
        return None if is_whole else "upstream leaves the rows outside the pointers uninitialised"
    return None


def _is_recorded(src: Tensor) -> bool:
    return src.requires_grad and torch.is_grad_enabled()


def _has_stale_winner(src: Tensor, values: Tensor, winners: Tensor, dim: int) -> bool:
    """A group that is all NaN or masked gets the winner of the group before, and its gradient."""
    if not src.is_floating_point() or not on_cpu(src) or src.numel() == 0:
        return False
    named = src.detach().gather(dim, winners.clamp(max=src.size(dim) - 1))
    return bool(((named != values) & (winners < src.size(dim))).any())


def _has_constant_group(src: Tensor, index: Tensor, dim: int, deviations: Tensor) -> bool:
    if not worth_a_look(src) or not (deviations == 0).any():
        return False
    return bool((deviations.gather(dim, broadcast(index, src, dim)) == 0).any())


def _guarded(name: str) -> Callable[..., Any]:
    site = PATCH.site(name)
    own = getattr(stand_in, name)
    picks_in_segments = name in _EXTREMES and name.startswith("segment")

    def reduce(call: Callable[..., Any], src: Tensor, **rest: Any) -> Any:
        key = "index" if "index" in rest else "indptr"
        index = rest[key]
        out = rest["out"]
        if not readable(src) or not readable(index):
            return call(src, **rest)

        def run(values: Tensor, ids: Tensor) -> Any:
            return call(values, **{**rest, key: ids})

        def upstream() -> Any:
            is_recorded = out is None and _is_recorded(src)
            if is_recorded and name in _LINEAR:
                return linear(src, index, run, _transposed(name, src.shape))
            theirs = run(src, index)
            if picks_in_segments and _has_stale_winner(src, theirs[0], theirs[1], index.dim() - 1):
                site.stepped_in("upstream names the winner of another group")
                return own(src, **rest)
            is_std = is_recorded and name == "scatter_std"
            if is_std and _has_constant_group(src, index, rest["dim"], theirs):
                site.stepped_in("upstream's gradient is NaN in a group of equal values")
                return tied(theirs, own(src, **rest))
            return theirs

        return route(
            site,
            lambda: _fault(name, src, index, out),
            upstream,
            lambda: own(src, **rest),
            follows_setting=False,
        )

    return reduce


for _name in _FUNCTIONS:
    PATCH.wraps(f"torch_scatter:{_name}")(_guarded(_name))


def reproduce() -> None:
    x = torch.ones(1, requires_grad=True)
    fourth_power = torch_scatter.segment_csr(x * x, torch.tensor([0, 1])).square().sum()
    (slope,) = torch.autograd.grad(fourth_power, x, create_graph=True)
    (curve,) = torch.autograd.grad(slope.sum(), x)
    expect(curve.item() == 12, f"the second derivative of x**4 at 1 is {curve.item()}")
