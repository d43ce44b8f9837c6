"""Look at a graph's ids on the host as it moves to an accelerator, where a look costs a sync.

What collation saw would not do: the batch may have crossed a process, or been written since.
"""

from __future__ import annotations

from typing import Any, Callable

import numpy
import torch
from torch import Tensor

from ...guards import bounds, memo
from ...guards.groups import SORTED
from ...guards.mode import eager
from ...guards.values import NOT_NEGATIVE
from ...tensors import as_array, is_in_memory

_MAX_VALUES = 2**20  # scanning more takes longer than a sync holds a step up
_IDS = ("index", "batch", "edge_type")  # how their names end
_WEIGHTS = ("edge_weight", "edge_attr")


def move(call: Callable[..., Any], self: Any, device: Any, *keys: Any, **rest: Any) -> Any:
    if device == "cpu" or not eager():
        return call(self, device, *keys, **rest)
    before = [
        (store, name, value)
        for store in self.stores
        for name, value in vars(store).get("_mapping", {}).items()
        if isinstance(name, str) and name.endswith(_IDS + _WEIGHTS)
    ]
    moved = call(self, device, *keys, **rest)
    for store, name, given in before:
        copy = vars(store)["_mapping"].get(name)
        if copy is not given and _is_plain_copy(given, copy):
            _note(name, as_array(given), copy)
    return moved


def _is_plain_copy(given: Any, copy: Any) -> bool:
    return (
        is_in_memory(given)
        and type(copy) is Tensor
        and given.layout is torch.strided
        and 0 < given.numel() <= _MAX_VALUES
        and (copy.shape, copy.dtype) == (given.shape, given.dtype)
        and copy.device.type in ("cuda", "mps")
        and memo.is_watched(copy)
    )


def _note(name: str, host: numpy.ndarray, copy: Tensor) -> None:
    if name.endswith(_WEIGHTS):
        if host.ndim == 1 and not host.min() < 0:
            memo.vouch(copy, NOT_NEGATIVE)
    elif host.dtype == numpy.int64 and host.shape[:-1] in ((), (2,)) and host.ndim > 0:
        # Read as unsigned, a negative id is past every limit, and so one pass is enough.
        bounds.note_ends(copy, [high + 1 for high in host.view("u8").max(-1).reshape(-1).tolist()])
        if name.endswith("batch") and host.ndim == 1 and (host[:-1] <= host[1:]).all():
            memo.vouch(copy, SORTED)
