"""dgl.sparse beside its native library for the CPU: matrices on a device go to the stand-in."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ....core.ledger import Ledger, View
from ....standins.dgl_sparse import OPS
from ....standins.dgl_sparse.matrix import Matrix
from .contexts import is_logical, refuse_mixed

_OPERANDS = Tensor, Matrix, torch.ScriptObject


class _Routed(View):
    """Under a function mode, torch looks the op up by its name and reads its overloads."""

    ours: Callable[..., Any]
    native: Callable[..., Any]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        operands: list[Any] = [each for each in arguments if isinstance(each, _OPERANDS)]
        devices = [each.device if isinstance(each, Tensor) else each.device() for each in operands]
        if not any(map(is_logical, devices)):
            return self.native(*arguments, **named)
        for device in devices:
            if device != devices[0]:
                refuse_mixed("dgl.sparse", ("one operand", devices[0]), ("another", device))
        return self.ours(*arguments, **named)


def route_by_device(ledger: Ledger) -> None:
    for name, ours in OPS.items():
        native = getattr(torch.ops.dgl_sparse, name, None)
        if native is not None:
            ledger.set(torch.ops.dgl_sparse, name, _Routed(native, native=native, ours=ours))
