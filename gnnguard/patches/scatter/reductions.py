"""The real torch_scatter: ids and pointers that it trusts, and a logsumexp that loses -inf."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import torch
import torch_scatter
from torch import Tensor

from ... import ops
from ...core.ledger import Ledger
from ...core.patch import Patch
from ...guards.groups import check_group_index, check_group_pointers, is_sorted
from ...guards.indices import check_ids
from ...guards.mode import readable, worth_a_look
from ...guards.points import is_finite
from ...ops._segment import check_gather_pointers
from ...standins import extensions
from .._expect import expect, expect_refusal
from .._point_ops import keeps_upstream, unless_declined
from .._script_functions import unscript

PATCH = Patch(__name__)
# The three that take `reduce` only pass the call on to one of these.
_FUNCTIONS = [
    name
    for name in ops.__all__
    if name.startswith(("scatter_", "segment_", "gather_"))
    and "reduce" not in inspect.signature(getattr(ops, name)).parameters
]


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for name in _FUNCTIONS:
        unscript(ledger, torch_scatter, name)


def _guarded(name: str) -> Callable[..., Any]:
    site, own = PATCH.site(name), extensions.function(name)

    def reduce(call: Callable[..., Any], src: Tensor, **rest: Any) -> Any:
        index, out = rest["index" if "index" in rest else "indptr"], rest.get("out")
        if not readable(src) or not readable(index):
            return call(src, **rest)
        dim = int(rest.get("dim", index.dim() - 1))
        if name == "gather_csr":
            check_gather_pointers(site, src, index, 2**62 if out is None else out.size(dim))
        elif name == "gather_coo":
            check_ids(site, "index", index, src.size(dim), "groups")
        elif "indptr" in rest:
            check_group_pointers(site, "indptr", index, src)
        else:
            count = rest.get("dim_size") if out is None else out.size(dim)
            check_group_index(site, src, index, dim, count)

        upstreams = keeps_upstream() or not PATCH.holds("has_scatter_reduce")
        in_order = not name.endswith("_coo") or is_sorted(index)
        # With no items its product is 0, and its gathers read or leave foreign memory.
        usable = index.numel() > 0 or not name.endswith(("_mul", "_coo"))
        usable = usable and (name != "gather_csr" or not worth_a_look(index) or bool(index.any()))
        if upstreams and in_order and usable and index.dtype == torch.long:
            theirs = call(src, **rest) if index.numel() > 0 else unless_declined(call, src, **rest)
            if name == "scatter_logsumexp" and theirs is not None and out is None:
                return _with_infinities(theirs, src, rest)
            if theirs is not None:
                return theirs
        site.stepped_in()
        return own(src, **rest)

    return reduce


def _with_infinities(theirs: Tensor, src: Tensor, arguments: dict[str, Any]) -> Tensor:
    """Upstream gives 0, a probability of 1, for a group whose probabilities are all 0."""
    if not worth_a_look(src) or is_finite(src):
        return theirs
    PATCH.site("scatter_logsumexp").stepped_in()
    exact = ops.scatter_logsumexp(src.detach(), **arguments)
    return torch.where(exact.isinf(), exact, theirs)


for _name in _FUNCTIONS:
    PATCH.wraps(f"torch_scatter:{_name}")(_guarded(_name))


def reproduce() -> None:
    ones, index = torch.ones(3), torch.arange(3)
    expect_refusal(
        "index",
        lambda: torch_scatter.scatter_max(ones, index, dim_size=2),
        "group 2 of 2 is accepted",
    )
    found = torch_scatter.scatter_logsumexp((0 * ones).log(), 0 * index).item()
    expect(found == float("-inf"), f"the logsumexp of -inf and -inf is {found}")
