"""The range of ids on an accelerator, where each look costs a sync and so is remembered."""

from __future__ import annotations

import math

from torch import Tensor

from . import memo, values


def all_below(ids: Tensor, limit: int) -> bool:
    """Whether all of at least one id are in [0, limit)."""
    if not memo.is_watched(ids):
        return values.within(ids, limit)
    if _known_end(ids) <= limit:
        return True
    return _measured_end(ids) <= limit


def pass_on(given: Tensor, derived: Tensor, added: int | None) -> None:
    """Each row of the edge list `derived` has only ids from that of `given`, or below `added`.

    None stands for one more than the greatest id of both rows.
    """
    if derived is given or not (memo.is_watched(given) and memo.is_watched(derived)):
        return
    end = _known_end(given)
    if end == math.inf:
        ends = [_known_end(row) for row in given]
        if max(ends) < math.inf:  # as in a bipartite graph, the rows were checked apart
            for row, row_end in zip(derived, ends):
                memo.remember(row, "end", max(row_end, max(ends) if added is None else added))
            return
        end = _measured_end(given)
    memo.remember(derived, "end", max(end, added or 0))


def _known_end(ids: Tensor) -> float:
    """A number above every id. Infinite if none is known, or if an id is negative."""
    return memo.recall(ids, "end") or memo.recall(memo.base_of(ids), "end") or math.inf


def _measured_end(ids: Tensor) -> float:
    low, high = values.extremes(ids)
    end = high + 1 if low >= 0 else math.inf
    memo.remember(ids, "end", end)
    return end
