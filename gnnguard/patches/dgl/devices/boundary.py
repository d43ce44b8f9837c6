"""Changes to DGL's hot paths, which are made at the first move so that a CPU program pays nothing.

No other patch may wrap these functions, or the wrappers would be undone in the wrong order.
"""

from __future__ import annotations

import threading
from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ....core.ledger import Ledger
from ....core.patch import resolve, upstream_function
from . import calls, kernels, pinning
from .arrays import Remote
from .contexts import CPU, device_of, is_logical, site
from .placement import device_of_graph, placement_of, tensors_of

_BACKEND = "dgl.backend.pytorch"
_INDEX = "dgl.heterograph_index:HeteroGraphIndex"
_lock = threading.Lock()  # a loader's thread may make the first move
_waiting: list[Ledger] = []
_has_been_opened = False


def arm(ledger: Ledger) -> None:
    _waiting.append(ledger)
    ledger.on_undo(_waiting.clear)
    if _has_been_opened:  # graphs from before `disable()` may still be in use
        open_up()


def is_open() -> bool:
    return _has_been_opened


def open_up() -> None:
    global _has_been_opened
    if not _waiting:
        return
    with _lock:
        for ledger in _waiting:
            _install(ledger)
            site("DGLGraph.to").stepped_in()
        _has_been_opened = True
        _waiting.clear()


def _install(ledger: Ledger) -> None:
    ledger.set(dgl._ffi.function.Function, "__call__", calls.call)
    ledger.set(dgl._ffi.object.ObjectBase, "__init_handle_by_constructor__", calls.construct)
    for target, wrapper in _WRAPPERS.items():
        function = upstream_function(resolve(target))
        if function is not None:
            ledger.wrap(function, wrapper)


def _to_tensor(call: Callable[..., Tensor], data: Any) -> Tensor:
    return data.tensor() if type(data) is Remote else call(data)


def _to_device(call: Callable[..., torch.device], dglctx: Any) -> torch.device:
    return device_of(dglctx.device_type, dglctx.device_id) or call(dglctx)


def _allocate(call: Callable[..., Any], shape: Any, dtype: Any, ctx: Any) -> Any:
    device = device_of(ctx.device_type, ctx.device_id)
    if device is None:
        return call(shape, dtype, ctx)
    return Remote(device, None, call(shape, dtype, dgl.ndarray.cpu()))


def _softmax(call: Callable[..., Any], gidx: Any, logits: Any, eids: Any, norm_by: str) -> Any:
    if device_of_graph(gidx) is None and not is_logical(logits.device):
        return call(gidx, logits, eids, norm_by)
    chosen = gidx if dgl.base.is_all(eids) else gidx.edge_subgraph([eids], True).graph
    return kernels.edge_softmax(chosen, logits, norm_by)


def _record_stream(call: Callable[..., Any], self: Any, stream: Any) -> None:
    if device_of_graph(self) is None:
        return call(self, stream)
    for tensor in tensors_of(self):
        tensor.record_stream(stream)


def _is_pinned(call: Callable[..., bool], self: Any) -> bool:
    placement = placement_of(self)
    return call(self) if placement is None else placement.device == CPU


def _pickled(call: Callable[..., Any], self: Any) -> Any:
    """DGL keeps the tensors, which are views for it, and would be copies on the device here."""
    state = call(self)
    if placement_of(self) is not None:
        vars(self).pop("_pk_arrays", None)
    return state


_WRAPPERS: dict[str, Callable[..., Any]] = {
    f"{_BACKEND}:zerocopy_from_dgl_ndarray": _to_tensor,
    f"{_BACKEND}:to_backend_ctx": _to_device,
    f"{_BACKEND}:edge_softmax": _softmax,
    f"{_BACKEND}:is_pinned": pinning.counts_as_pinned,
    "dgl._ffi.ndarray:empty": _allocate,
    "dgl.heterograph_index:HeteroPickleStates.__getstate__": _pickled,
    f"{_INDEX}.record_stream": _record_stream,
    f"{_INDEX}.is_pinned": _is_pinned,
    f"{_INDEX}.unpin_memory_": pinning.unpin_structure,
    "dgl.storages.pytorch_tensor:PyTorchTensorStorage.fetch": pinning.fetch_rows,
}
