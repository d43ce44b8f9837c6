"""dgl.sparse beside its native library for the CPU: matrices on a device go to the stand-in."""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch
from torch import Tensor

from ....core.ledger import Ledger
from ....standins.dgl_sparse import OPS
from ....standins.dgl_sparse.matrix import Matrix
from .contexts import is_logical, refuse_mixed


def route_by_device(ledger: Ledger) -> None:
    for name, ours in OPS.items():
        native = getattr(torch.ops.dgl_sparse, name, None)
        if native is not None:
            ledger.set(torch.ops.dgl_sparse, name, functools.partial(_routed, native, ours))


def _routed(native: Callable[..., Any], ours: Callable[..., Any], *arguments: Any) -> Any:
    operands: list[Any] = [
        each for each in arguments if isinstance(each, (Tensor, Matrix, torch.ScriptObject))
    ]
    devices = [each.device if isinstance(each, Tensor) else each.device() for each in operands]
    if not any(map(is_logical, devices)):
        return native(*arguments)
    for device in devices:
        if device != devices[0]:
            refuse_mixed("dgl.sparse", ("one operand", devices[0]), ("another", device))
    return ours(*arguments)
