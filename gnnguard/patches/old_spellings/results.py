"""Functions that return more values than they did."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any, Callable

from ...core.ledger import forwards
from ...core.probes import is_probing
from ...core.sources import now_and_next
from ...guards.mode import compiling
from .table import Row, Table

# These hand a result on as it is: gnnguard's wrappers, a module's call and `no_grad`.
_PASSING_ON = ("gnnguard.", "torch.nn.modules.module", "torch.utils._contextlib")


def shortening(table: Table, row: Row, wrapper: Callable[..., Any]) -> Callable[..., Any]:
    """Give the old values to a caller that unpacks just so many, and would fail."""
    places = [int(place) for place in row.by.split()]

    def shorten(call: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        result = wrapper(call, args, kwargs)
        if compiling() or type(result) is not tuple or len(result) <= len(places):
            return result
        caller = _receiver(sys._getframe())
        unpacks = now_and_next(caller)[-1] == ("UNPACK_SEQUENCE", len(places))
        if not unpacks or is_probing(caller, "result"):
            return result
        table.used(row)
        return tuple(result[place] for place in places)

    return shorten


def _receiver(frame: FrameType) -> FrameType:
    while frame.f_back is not None and (
        forwards(frame.f_code) or str(frame.f_globals.get("__name__")).startswith(_PASSING_ON)
    ):
        frame = frame.f_back
    return frame
