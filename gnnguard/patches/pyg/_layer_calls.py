"""Tell what a layer does with the ids that it is given."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any, ContextManager, Iterator

from torch import Tensor

from ...core.patch import upstream_function
from ...core.site import in_library
from ...guards import calls, memo

# With one of these set, a layer does not propagate over the edges that it is given.
_REPLACEMENTS = (
    "propagate",
    "_propagate_forward_pre_hooks",
    "_cached_edge_index",
    "_cached_adj_t",
    "_cached_x",
    "_cached_h",
)
_PRE_HOOKS = tuple(
    f"{step}_forward_pre_hooks" for step in ("", "_message", "_aggregate", "_edge_update")
)


def uses_given_edges(layer: Any) -> bool:
    for value in map(vars(layer).get, _REPLACEMENTS):
        # PyG binds a generated `propagate` to the class, or in 2.5 to the layer.
        if (
            bool(value)
            if isinstance(value, dict)
            else value is not None and not _is_generated(value)
        ):
            return False
    propagates = (vars(kind).get("propagate") for kind in type(layer).__mro__)
    return all(
        found is None or _is_generated(found) or upstream_function(found) for found in propagates
    )


def _is_generated(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).endswith("_propagate")


def trusting_its_own_ids(layer: Any, arguments: Any) -> ContextManager[None]:
    """Once its arguments are checked, the ids that upstream's code derives from them are sound.

    They are new in every call, so each look at them would cost a sync.
    """
    start = sys._getframe(1)
    found: list[set[int] | None] = []  # most calls never ask

    def given() -> set[int] | None:
        for part in layer.modules():
            takes_ids = hasattr(part, "propagate") or hasattr(part, "reduce")
            if takes_ids and any(map(vars(part).get, _PRE_HOOKS[part is layer :])):
                return None
            if hasattr(part, "propagate") and not uses_given_edges(part):
                return None
        return {id(memo.base_of(tensor)) for tensor in _tensors_in(arguments)}

    def has_made(ids: Tensor) -> bool:
        found[:] = found or [given()]
        bases = found[0]
        return bases is not None and id(memo.base_of(ids)) not in bases and _only_libraries(start)

    return calls.trusting(has_made)


def _only_libraries(start: FrameType) -> bool:
    """Whether no code of the user's stands between `start` and this call."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not start and in_library(frame):
        frame = frame.f_back
    return frame is start


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors_in(item)
