"""DGL's segment ops: lengths and ids that it trusts, and infinities that it turns into 0."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import with_globals
from ...core.patch import Patch
from ...core.site import Site
from ...guards import indices, memo, values
from ...guards.mode import readable
from ..expect import expect_refusal
from ._errors import dgl_site
from .devices.contexts import has_native_cuda
from .min_max import ZEROES_LOSERS

PATCH = Patch(__name__)
_ADD_UP = "Give lengths that add up to the rows"


@PATCH.wraps("dgl.ops:segment_reduce", rebinds=["F"])
def _reduce(call: Callable[..., Tensor], seglen: Any, value: Any, reducer: str) -> Tensor:
    if not readable(seglen):
        return call(seglen, value, reducer)
    _check_lengths(
        dgl_site(PATCH, "segment_reduce"), "seglen", seglen, len(value), reads_beyond=True
    )
    if len(value) == 0 and reducer in ("sum", "mean", "min", "max"):
        return value.sum(0, keepdim=True).repeat(len(seglen), *[1] * (value.dim() - 1))
    if reducer in ZEROES_LOSERS:
        call = with_globals(call, F=ZEROES_LOSERS[reducer])
    return call(seglen, value, reducer)


@PATCH.wraps("dgl.ops:segment_mm", since="0.8")
def _segment_mm(call: Callable[..., Tensor], a: Any, b: Any, seglen_a: Any) -> Tensor:
    if readable(seglen_a):
        site = dgl_site(PATCH, "segment_mm")
        is_native = has_native_cuda(a.device)
        _check_lengths(site, "seglen_a", seglen_a, len(a), reads_beyond=is_native)
        problem = f"has {len(seglen_a)} lengths and b {len(b)} matrices"
        if len(seglen_a) > len(b) if is_native else len(seglen_a) < len(b):  # what it loops over
            site.indexing.refuse(
                f"seglen_a {problem}", "Give one each", kind="lengths disagree", value=len(seglen_a)
            )
        if len(seglen_a) != len(b):
            site.warn("seglen_a", problem, "Give one each")
    return call(a, b, seglen_a)


@PATCH.wraps("dgl.ops:gather_mm", since="0.8")
def _gather_mm(call: Callable[..., Tensor], a: Any, b: Any, idx_b: Any) -> Tensor:
    if readable(idx_b) and idx_b.dim() == 1 and len(idx_b) < len(a):
        problem = f"has {len(idx_b)} ids, and a has {len(a)} rows"
        dgl_site(PATCH, "gather_mm").warn("idx_b", problem, "Give one id for each row")
    if readable(idx_b) and idx_b.numel() > 0 and not indices.in_range(idx_b, (len(b),)):
        site = dgl_site(PATCH, "gather_mm")
        is_small = len(a) <= 10**6 and max(b.shape[1:]) <= 8
        by_indexing = is_small and not has_native_cuda(a.device)
        if not by_indexing or not values.within(idx_b + len(b), 2 * len(b)):
            indices.check_ids(site, "idx_b", idx_b, len(b), "matrices")
        indices.warn_of_range(
            site, "idx_b", idx_b, idx_b < 0, len(b), "matrices", "counts from the last matrix"
        )
    return call(a, b, idx_b=idx_b)


def _check_lengths(site: Site, name: str, lengths: Tensor, rows: int, reads_beyond: bool) -> None:
    def sound() -> bool:
        return int(lengths.sum()) == rows and (
            len(lengths) == 0 or values.extremes(lengths)[0] >= 0
        )

    if memo.holds(lengths, rows, sound):
        return
    if (lengths < 0).any():
        site.refuse(
            f"{values.first(name, lengths, lengths < 0)}, and there are {rows} rows",
            _ADD_UP,
            kind="bad value",
            value=values.first_value(lengths, lengths < 0),
        )
    problem = f"adds up to {int(lengths.sum())}, and there are {rows} rows"
    if reads_beyond and lengths.sum() > rows:
        site.refuse(f"{name} {problem}", _ADD_UP, kind="lengths disagree", value=int(lengths.sum()))
    site.warn(name, problem, _ADD_UP)


def reproduce() -> None:
    lengths = torch.tensor([2, 2])
    rows = torch.ones(3, 2)
    expect_refusal("seglen", lambda: dgl.ops.segment_reduce(lengths, rows), "row 3 of 3 is read")
