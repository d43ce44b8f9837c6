"""DGL's segment ops: lengths and ids that it trusts, and infinities that it turns into 0."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.entry import Entry
from ...core.ledger import with_globals
from ...core.patch import Patch
from ...guards import values
from ...guards.indices import check_ids
from ...guards.mode import readable
from .._expect import expect_refusal
from ._errors import dgl_entry
from .min_max import KEEPS_INFINITIES, where_silent

PATCH = Patch(__name__)


@PATCH.wraps("dgl.ops:segment_reduce")
def _reduce(call: Callable[..., Tensor], seglen: Any, value: Any, reducer: str) -> Tensor:
    if not readable(seglen):
        return call(seglen, value, reducer)
    _check_lengths(dgl_entry(PATCH, "segment_reduce"), "seglen", seglen, len(value))
    if len(value) == 0 and reducer in ("sum", "mean", "min", "max"):
        return value.sum(0, keepdim=True).repeat(len(seglen), *[1] * (value.dim() - 1))
    if reducer not in ("min", "max"):
        return call(seglen, value, reducer)
    return where_silent(with_globals(call, F=KEEPS_INFINITIES)(seglen, value, reducer), seglen, 0)


@PATCH.wraps("dgl.ops:segment_mm", optional=True)
def _segment_mm(call: Callable[..., Tensor], a: Any, b: Any, seglen_a: Any) -> Tensor:
    if readable(seglen_a):
        entry = dgl_entry(PATCH, "segment_mm")
        _check_lengths(entry, "seglen_a", seglen_a, len(a))
        if len(seglen_a) != len(b):
            entry.refuse(
                f"seglen_a has {len(seglen_a)} lengths and b {len(b)} matrices", "Give one each"
            )
    return call(a, b, seglen_a)


@PATCH.wraps("dgl.ops:gather_mm", optional=True)
def _gather_mm(call: Callable[..., Tensor], a: Any, b: Any, idx_b: Any) -> Tensor:
    if readable(idx_b):
        check_ids(dgl_entry(PATCH, "gather_mm"), "idx_b", idx_b, len(b), "matrices")
    return call(a, b, idx_b=idx_b)


def _check_lengths(entry: Entry, name: str, lengths: Tensor, rows: int) -> None:
    def sound() -> bool:
        return int(lengths.sum()) == rows and (
            len(lengths) == 0 or values.extremes(lengths)[0] >= 0
        )

    if not values.holds(lengths, rows, sound):
        negative = lengths < 0
        problem = (
            values.first(name, lengths, negative)
            if negative.any()
            else f"{name} adds up to {int(lengths.sum())}"
        )
        entry.refuse(
            f"{problem}, and there are {rows} rows", "Give lengths that add up to the rows"
        )


def reproduce() -> None:
    lengths, rows = torch.tensor([1, 1]), torch.ones(3, 2)
    expect_refusal("seglen", lambda: dgl.ops.segment_reduce(lengths, rows), "a row is dropped")
