"""The real torch_scatter: ids and pointers that it trusts, and infinities that it loses."""

from __future__ import annotations

import contextlib
import inspect
from typing import Any, Callable

import torch
import torch_scatter
from torch import Tensor

from ... import ops
from ...core import settings
from ...core.ledger import Ledger
from ...core.patch import Patch
from ...guards import values
from ...guards.groups import check_group_index, check_group_pointers, is_sorted
from ...guards.indices import check_ids
from ...guards.mode import readable
from ...ops._segment import check_gather_pointers
from .._expect import expect
from .._point_ops import keeps_upstream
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
    entry, own = PATCH.entry(name), getattr(ops, name)

    def reduce(call: Callable[..., Any], src: Tensor, **rest: Any) -> Any:
        index, out = rest["index" if "index" in rest else "indptr"], rest.get("out")
        if not readable(src) or not readable(index):
            return call(src, **rest)
        dim = int(rest.get("dim", index.dim() - 1))
        if name == "gather_csr":
            check_gather_pointers(entry, src, index, 2**62 if out is None else out.size(dim))
        elif name == "gather_coo":
            check_ids(entry, "index", index, src.size(dim), "groups")
        elif "indptr" in rest:
            check_group_pointers(entry, "indptr", index, src)
        else:
            count = rest.get("dim_size") if out is None else out.size(dim)
            check_group_index(entry, src, index, dim, count)

        in_order = not name.endswith("_coo") or is_sorted(index)
        usable = index.dtype == torch.long and (index.numel() > 0 or "dim" not in rest)
        if keeps_upstream() and in_order and usable and not _loses_a_value(name, src):
            return call(src, **rest)
        entry.stepped_in()
        return own(src, **rest)

    return reduce


def _loses_a_value(name: str, src: Tensor) -> bool:
    """Upstream takes the type's last finite value, and all beyond it, for "nothing here"."""
    compares = any(word in name for word in ("min", "max", "logsumexp"))
    if not compares or src.numel() == 0 or (src.is_cuda and not settings.active.strict):
        return False  # on a GPU, looking would cost a sync for every call
    with contextlib.suppress(TypeError):
        limits = (torch.finfo if src.is_floating_point() else torch.iinfo)(src.dtype)
        low, high = values.extremes(src)
        return not limits.min < low <= high < limits.max
    return False


for _name in _FUNCTIONS:
    PATCH.wraps(f"torch_scatter:{_name}")(_guarded(_name))


def reproduce() -> None:
    impossible = torch.tensor([0.0, 0.0]).log()
    found = torch_scatter.scatter_max(impossible, torch.tensor([0, 0]))[0].item()
    expect(found == float("-inf"), f"the maximum of -inf and -inf is {found}")
