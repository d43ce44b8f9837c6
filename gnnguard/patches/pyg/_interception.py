"""Run PyG's own `propagate` or `edge_updater`, with gathering put off until it can be fused."""

from __future__ import annotations

import inspect
import threading
from typing import Any

from torch import Tensor

from ...core.ledger import is_wrapped
from ...graph.messages import attention
from ...graph.messages.aggregation import aggregate, has_kernels
from ...graph.messages.deferred import Deferred, settled
from ...graph.messages.edges import SOURCE, TARGET
from ...graph.messages.propagation import Propagation
from ...graph.messages.rewrites import gathered
from ._message_code import names_in, takes_deferred


class _Thread(threading.local):
    run: Propagation | None = None  # whose `message` or `edge_update` is running


_thread = _Thread()


class Interception:
    """Stands for the layer in upstream's code. The layer's own methods get the real one."""

    def __init__(self, layer: Any, run: Propagation, reduce: str | None) -> None:
        self._layer = layer
        self._run = run
        self._reduce = reduce

    def __getattr__(self, name: str) -> Any:
        fields = vars(self._layer)  # most are here, and `Module.__getattr__` is slow
        return fields[name] if name in fields else getattr(self._layer, name)

    def collect(self, *args: Any) -> Any:
        return type(self._layer).collect(self, *args)

    def edge_collect(self, *args: Any) -> Any:
        return type(self._layer).edge_collect(self, *args)

    def _collect(self, *args: Any) -> Any:
        return type(self._layer)._collect(self, *args)

    def _index_select(self, table: Tensor, index: Tensor) -> Any:
        ids = self._run.ids
        return self._lift(table, ids, int(index.storage_offset() != ids.storage_offset()))

    def _lift(self, table: Tensor, ids: Tensor, row: int) -> Any:
        run = self._run
        side = TARGET if row == run.edges.end else SOURCE
        if has_kernels(table) and table.device == ids.device and run.fits(side, table.shape[0]):
            return gathered(run, table, side)
        return self._layer._lift(table, ids, row)

    def message(self, **arguments: Any) -> Any:
        if self._run.exact:
            return self._layer.message(**arguments)
        return self._vetted("message", arguments)

    def edge_update(self, **arguments: Any) -> Any:
        return settled(self._vetted("edge_update", arguments))

    def _vetted(self, name: str, arguments: dict[str, Any]) -> Any:
        layer = self._layer
        bound = getattr(layer, name)
        if getattr(bound, "__self__", None) is not layer:  # a static method, for one
            return bound(**_real_arguments(arguments))
        # Our own wrappers of these methods are for graphs without edges.
        method = inspect.unwrap(getattr(type(layer), name), stop=lambda f: not is_wrapped(f))
        given = (value for value in arguments.values() if type(value) is not Deferred)
        if not takes_deferred(layer, method, given):
            return method(layer, **_real_arguments(arguments))
        outer, _thread.run = _thread.run, self._run
        try:
            return method(layer, **arguments)
        finally:
            _thread.run = outer
            for stored in vars(layer).keys() & names_in(method.__code__).stored:  # type: ignore[union-attr]
                vars(layer)[stored] = settled(vars(layer)[stored])

    def aggregate(self, inputs: Any, **arguments: Any) -> Any:
        layer = self._layer
        count = arguments["dim_size"]
        if self._reduce and type(count) is int and has_nodes_first(layer, inputs):
            out = aggregate(self._run, inputs, count, self._reduce)
            if out is not None:
                return out
        return layer.aggregate(settled(inputs), **arguments)

    def update(self, inputs: Any, **arguments: Any) -> Any:
        return self._layer.update(inputs, **_real_arguments(arguments))


def _real_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Unlike `settled`, it leaves the program's lists and dicts the objects that they are."""
    return {name: v.value() if type(v) is Deferred else v for name, v in arguments.items()}


def has_nodes_first(layer: Any, rows: Any) -> bool:
    is_tensor = type(rows) is Deferred or isinstance(rows, Tensor)
    return is_tensor and layer.node_dim in (0, -rows.dim())


def softmax_over_targets(src: Any, index: Any, count: Any) -> Tensor | None:
    """None, unless `index` is the targets of the edges whose messages are being made."""
    run = _thread.run
    if run is None or type(index) is not Tensor or type(count) is not int or not has_kernels(src):
        return None
    if _place(index) != _place(run.ids[run.edges.end]) or not run.fits(TARGET, count):
        return None
    if src.device != index.device or len(src) != len(index):
        return None
    run.has_fused = True
    return run.own(attention.softmax(run.edges, count, src))  # unlike PyG's, it saves its result


def _place(ids: Tensor) -> tuple[Any, ...]:
    return ids.device, ids.data_ptr(), ids.shape, ids.stride()
