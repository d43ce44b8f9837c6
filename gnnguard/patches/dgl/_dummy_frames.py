"""Empty and dummy frames, on which a user's function shows the shapes of its results."""

from __future__ import annotations

import threading
from typing import Any, Callable, Mapping

import dgl
import torch
from dgl.frame import Frame
from dgl.udf import EdgeBatch, NodeBatch
from torch import Tensor

from ...core.site import Site
from ..zero_rows import DUMMY_ROWS, dummy_rows
from ._internals import columns_of

PROPAGATIONS = ("dgl:DGLHeteroGraph.prop_nodes", "dgl:DGLHeteroGraph.prop_edges")


def no_rows(frame: Any) -> dict[str, Tensor]:
    """The frame's tensors, cut to zero rows. Lazy features, which have no data, are left out."""
    columns = {}
    for name in list(frame.keys()):
        if isinstance(frame, Frame) and not hasattr(columns_of(frame)[name], "subcolumn"):
            continue
        if isinstance(frame[name], Tensor):
            columns[name] = frame[name][:0]
    return columns


def dummy_frame(columns: dict[str, Tensor]) -> Any:
    return Frame({name: dummy_rows(rows) for name, rows in columns.items()}, num_rows=DUMMY_ROWS)


def no_ids(graph: Any) -> Tensor:
    return torch.zeros(0, dtype=graph.idtype, device=graph.device)


def empty_graph(graph: Any, etype: tuple[str, str, str]) -> Any:
    """The relation `etype` without nodes, with separate source and target frames."""
    ids = no_ids(graph)
    index = dgl.heterograph_index.create_unitgraph_from_coo(
        2, 0, 0, ids, ids, ["coo", "csr", "csc"]
    )
    return dgl.DGLHeteroGraph(index, ([etype[0]], [etype[2]]), [etype[1]])


class _DummyRows:
    """Dummy rows have no ids, so nothing that a function does with them reaches a real node."""

    def batch_size(self) -> int:
        return DUMMY_ROWS


class DummyEdges(_DummyRows, EdgeBatch):
    def edges(self) -> tuple[Tensor, ...]:
        return (self._eid,) * 3


class DummyNodes(_DummyRows, NodeBatch):
    pass


class _Thread(threading.local):
    propagating = False


_thread = _Thread()


def propagate(call: Callable[..., None], **arguments: Any) -> None:
    """In prop_nodes and prop_edges a frontier without messages is the rule, and writes no field."""
    earlier = _thread.propagating
    _thread.propagating = True
    try:
        call(**arguments)
    finally:
        _thread.propagating = earlier


def is_propagating() -> bool:
    return _thread.propagating


def write_fields(site: Site, graph: Any, fields: Any, existing: Any, out: Any) -> None:
    """Write a function's zero-row results to the frame `out`, tied to them for autograd.

    A new field is filled as DGL fills nodes without messages. One that is in `existing` keeps
    its values, as DGL's own tests demand. It is tied only in distributed training, which would
    wait for those gradients; elsewhere a zero gradient in place of none would move an optimizer.
    """
    distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    for name, rows in (fields if isinstance(fields, Mapping) else {}).items():
        if not isinstance(rows, Tensor) or rows.shape[:1] != (0,):
            continue
        if name not in existing:
            out.update_row(no_ids(graph), {name: rows})
            site.stepped_in()
        elif distributed and rows.requires_grad and existing[name].is_floating_point():
            out[name] = existing[name] + rows.sum().to(existing[name].dtype)
