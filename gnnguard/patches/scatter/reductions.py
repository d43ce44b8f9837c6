"""The real torch_scatter: ids and pointers that it trusts, and a logsumexp that loses -inf."""

from __future__ import annotations

from typing import Any, Callable

import torch
import torch_scatter
from torch import Tensor

from ... import ops
from ...core.ledger import Ledger
from ...core.patch import Patch
from ...core.router import route
from ...graph.reduce.by_pointers import check_gather_pointers
from ...guards.groups import check_group_index, check_group_pointers, is_sorted
from ...guards.indices import check_ids
from ...guards.mode import readable, worth_a_look
from ...guards.points import is_finite
from ...standins import torch_scatter as stand_in
from .. import declines
from ..expect import expect, expect_refusal
from ..script_functions import unscript

PATCH = Patch(__name__)
# The others take `reduce`, and only pass the call on to one of these.
_FUNCTIONS = [
    name for name in stand_in.__all__ if name not in ("scatter", "segment_coo", "segment_csr")
]


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for name in _FUNCTIONS:
        unscript(ledger, torch_scatter, name)


def _guarded(name: str) -> Callable[..., Any]:
    site = PATCH.site(name)
    own = getattr(stand_in, name)

    def reduce(call: Callable[..., Any], src: Tensor, **rest: Any) -> Any:
        index = rest["index" if "index" in rest else "indptr"]
        out = rest.get("out")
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

        def upstream() -> Any:
            theirs = call(src, **rest)
            is_lossy = name == "scatter_logsumexp" and out is None
            return _with_infinities(theirs, src, rest) if is_lossy else theirs

        return route(
            site,
            lambda: _fault(name, src, index),
            upstream,
            lambda: own(src, **rest),
            declines.by_extension if index.numel() == 0 else None,
            follows_setting=PATCH.holds("has_scatter_reduce"),
        )

    return reduce


def _fault(name: str, src: Tensor, index: Tensor) -> str | None:
    if index.dtype != torch.long:
        return "upstream needs another dtype"
    if name.endswith("_coo") and not is_sorted(index):
        return "upstream needs index sorted"
    if name.startswith("segment") and name.endswith("_csr") and index.numel() == 0 < src.numel():
        return "upstream divides by zero without pointers"
    no_items = index.numel() == 0 and name.endswith(("_mul", "_coo"))
    if no_items or (name == "gather_csr" and worth_a_look(index) and not index.any()):
        return "without items, upstream's product is 0 and its gathers read foreign memory"
    return None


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
    ones = torch.ones(3)
    index = torch.arange(3)
    expect_refusal(
        "index",
        lambda: torch_scatter.scatter_max(ones, index, dim_size=2),
        "group 2 of 2 is accepted",
    )
    found = torch_scatter.scatter_logsumexp((0 * ones).log(), 0 * index).item()
    expect(found == float("-inf"), f"the logsumexp of -inf and -inf is {found}")
