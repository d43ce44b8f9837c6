"""What was last derived from a few tensors, for as long as each of them lives.

torch does not see every write, so whoever recalls a value compares the tensor's contents too.
"""

from __future__ import annotations

import collections
import weakref
from typing import Any, Hashable

from torch import Tensor

from ...guards.memo import base_of

# Enough for a heterogeneous graph's relations. A dataset's graphs would otherwise pile up.
_MAX_KEPT = 64
_kept: collections.OrderedDict[Hashable, tuple[Any, Any]] = collections.OrderedDict()


def _key(owner: Tensor, topic: Hashable) -> Hashable:
    return id(base_of(owner)), owner.storage_offset(), topic


def keep(owner: Tensor, topic: Hashable, value: object) -> None:
    """`value` must not refer to `owner`."""
    key = _key(owner, topic)
    forget = _kept.pop  # bound now: at exit, this module may be gone before the tensor
    forget(key, None)
    _kept[key] = weakref.ref(base_of(owner), lambda _: forget(key, None)), value
    if len(_kept) > _MAX_KEPT:
        _kept.popitem(last=False)


def recall(owner: Tensor, topic: Hashable) -> Any:
    return _kept.get(_key(owner, topic), (None, None))[1]
