"""Reduce messages, deferred or real, for each target."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...guards.mode import is_plain, on_cpu
from .deferred import settled
from .edges import EDGE, SOURCE, TARGET
from .forms import Bent, Terms, Weighted, are_whole, by_side, form_of, table_of
from .maxima import largest
from .propagation import Propagation
from .sums import weighted_sum


def has_kernels(value: Any) -> bool:
    """Whether the kernels take it as a table."""
    return (
        is_plain(value)
        and value.dtype in (torch.float32, torch.float64)
        and value.dim() > 0
        and value.numel() > 0
    )


def aggregate(run: Propagation, messages: Any, count: int, reduce: str) -> Tensor | None:
    """By "sum", "mean" or "max". None if upstream has to."""
    if not run.fits(TARGET, count):
        return None
    out = _largest(run, messages, count) if reduce == "max" else _sum(run, messages, count)
    if out is None:
        return None
    run.has_fused = True
    return out.div_(run.edges.degrees(count, out).clamp(min=1)) if reduce == "mean" else out


def _real(run: Propagation, messages: Any) -> Tensor | None:
    """Where rows per edge exist anyway, the CPU's kernels still beat a scatter."""
    rows = settled(messages)
    fits = has_kernels(rows) and on_cpu(rows) and on_cpu(run.ids) and len(rows) == run.edges.length
    return rows if fits and not run.exact else None


def _sum(run: Propagation, messages: Any, count: int) -> Tensor | None:
    table = table_of(messages, SOURCE)
    if table is not None:
        return weighted_sum(run.edges, count, None, table)
    form = form_of(messages, Weighted)
    if form is None:
        rows = _real(run, messages)
        edges = run.edges.between(EDGE, TARGET)
        return None if rows is None else weighted_sum(edges, count, None, rows)
    table = form.table
    if form.weights.requires_grad and torch.is_grad_enabled():
        if run.exact:
            return None
        table = run.own(table)
    if table.shape[1:] != messages.shape[1:]:
        table = table.reshape(-1, *messages.shape[1:])
    return weighted_sum(run.edges, count, form.weights, table)


def _largest(run: Propagation, messages: Any, count: int) -> Tensor | None:
    """The target's term, and a function that never falls, can wait until after the maximum."""
    form = form_of(messages, (Terms, Bent))
    table, own = (
        by_side(form.terms) if form and are_whole(form.terms, messages.shape) else [None] * 2
    )
    if table is None or (own is not None and len(own) != count):
        rows = _real(run, messages)
        return None if rows is None else largest(run.edges.between(EDGE, TARGET), count, rows)
    best = largest(run.edges, count, run.own(table))
    if own is None and isinstance(form, Terms):
        return best
    best = best if own is None else best + own
    best = best.masked_fill(run.edges.degrees(count, best) == 0, 0)
    return form.function(best) if isinstance(form, Bent) else best
