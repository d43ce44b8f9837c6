"""Stand-in frames and graphs, on which a user's function shows the shapes of its results."""

from __future__ import annotations

from typing import Any

import dgl
import torch
from dgl.frame import Frame
from torch import Tensor

from ...core.entry import Entry
from .._zero_rows import STAND_IN_ROWS, stand_in


def no_rows(frame: Any) -> dict[str, Tensor]:
    """The frame's tensors, cut to zero rows. Lazy features, which have no data, are left out."""
    columns = {}
    for name in list(frame.keys()):
        if isinstance(frame, Frame) and not hasattr(frame._columns[name], "subcolumn"):
            continue
        if isinstance(frame[name], Tensor):
            columns[name] = frame[name][:0]
    return columns


def stand_in_frame(columns: dict[str, Tensor]) -> Any:
    return Frame({name: stand_in(rows) for name, rows in columns.items()}, num_rows=STAND_IN_ROWS)


def stand_in_ids(graph: Any) -> Tensor:
    return torch.zeros(STAND_IN_ROWS, dtype=graph.idtype, device=graph.device)


def stand_in_graph(graph: Any, etype: tuple[str, str, str], with_edges: bool) -> Any:
    """The relation `etype` between stand-in nodes, with separate source and target frames."""
    ids = torch.arange(STAND_IN_ROWS if with_edges else 0, dtype=graph.idtype, device=graph.device)
    index = dgl.heterograph_index.create_unitgraph_from_coo(
        2, STAND_IN_ROWS, STAND_IN_ROWS, ids, ids, ["coo", "csr", "csc"]
    )
    return dgl.DGLHeteroGraph(index, ([etype[0]], [etype[2]]), [etype[1]])


def write_fields(
    entry: Entry, graph: Any, fields: dict[str, Tensor], existing: Any, out: Any
) -> None:
    """Write a function's zero-row results to the frame `out`, tied to them for autograd.

    A new field is filled as DGL fills nodes without messages. One that is in `existing` keeps
    its values, as DGL's own tests demand.
    """
    for name, rows in fields.items():
        if name not in existing:
            out.update_row(stand_in_ids(graph)[:0], {name: rows})
            entry.stepped_in()
        elif rows.requires_grad and existing[name].is_floating_point():
            out[name] = existing[name] + rows.sum().to(existing[name].dtype)
