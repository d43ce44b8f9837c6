"""The range of ids on an accelerator, where each look costs a sync and so is remembered."""

from __future__ import annotations

import math
from typing import Sequence

import torch
from torch import Tensor

from . import calls, memo, values
from .mode import on_cpu

_UNKNOWN = math.inf
_NEGATIVE = 2**64  # the end of ids that include a negative one


def all_below(ids: Tensor, limit: int) -> bool:
    """Whether all of at least one id are in [0, limit)."""
    if not memo.is_watched(ids):
        return values.within(ids, limit)
    known = _known_end(ids)
    if known <= limit or (known == _UNKNOWN and calls.is_trusted(ids)):
        return True
    return _measured_end(ids) <= limit


def end_of(tensors: list[Tensor], limit: int | None) -> float:
    """One more than the greatest id of these, none empty, or past int64 if one is negative.

    It costs one sync at most. With a `limit`, any number up to that may stand for a lower one.
    """
    if limit is not None:
        tensors = [
            ids for ids in tensors if not (memo.is_watched(ids) and _known_end(ids) <= limit)
        ]
    if len(tensors) < 2 or len({ids.device for ids in tensors}) > 1 or on_cpu(tensors[0]):
        return max(map(_measured_end, tensors), default=0)
    ranges = torch.stack([end for ids in tensors for end in values.min_and_max(ids)]).view(-1, 2)
    return max(_noted(ids, *found) for ids, found in zip(tensors, ranges.tolist()))


def note_ends(ids: Tensor, ends: Sequence[float]) -> None:
    """Each row of `ids` is known to lie in [0, its end). One end may serve all."""
    if on_cpu(ids) or not memo.is_watched(ids):
        return
    memo.remember(ids, "end", max(ends))
    if len(set(ends)) > 1 and len(ends) == 2:
        for row, end in zip(ids, ends):
            memo.remember(row, "end", end)


def pass_on(given: Tensor, derived: Tensor, added: int | None) -> None:
    """Each row of the edge list `derived` has only ids from that of `given`, or below `added`.

    None stands for one more than the greatest id of both rows.
    """
    if derived is given or not (memo.is_watched(given) and memo.is_watched(derived)):
        return
    ends = [_known_end(row) for row in given]  # they differ in a bipartite graph
    if max(ends) == _UNKNOWN:
        if calls.is_trusted(given):
            return
        ends = [_measured_end(given)]
    note_ends(derived, [max(end, max(ends) if added is None else added) for end in ends])


def _known_end(ids: Tensor) -> float:
    """A number above every id."""
    return memo.recall(ids, "end") or memo.recall(memo.base_of(ids), "end") or _UNKNOWN


def _measured_end(ids: Tensor) -> float:
    return _noted(ids, *values.extremes(ids))


def _noted(ids: Tensor, low: float, high: float) -> float:
    end = high + 1 if low >= 0 else _NEGATIVE
    note_ends(ids, [end])
    return end
