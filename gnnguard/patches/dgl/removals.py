"""`remove_nodes` and `remove_edges`, which take any graph that knows its sizes for a batch."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch

from ...core.patch import Patch
from ..expect import expect
from ._internals import batch_sizes, columns_of, edge_frames, index_of, node_frames, set_batch_sizes

PATCH = Patch(__name__)


def _own_sizes(graph: Any) -> None:
    """They are updated in place, though `local_var`, `int` and `formats` share them."""
    tables = batch_sizes(graph)
    if all(len(sizes) == 1 for table in tables if table for sizes in table.values()):
        tables = None, None  # DGL computes these again, and might update only one of the two
    set_batch_sizes(graph, *(table and dict(table) for table in tables))


@PATCH.wraps("dgl:DGLGraph.remove_edges")
def _remove_edges(call: Callable[..., None], self: Any, **rest: Any) -> None:
    _own_sizes(self)
    call(self, **rest)


@PATCH.wraps("dgl:DGLGraph.remove_nodes")
def _remove_nodes(call: Callable[..., None], self: Any, store_ids: bool, **rest: Any) -> None:
    """On a batch it overwrites the stored ids with its own, and then drops them."""
    _own_sizes(self)
    sides = (node_frames, dgl.NID), (edge_frames, dgl.EID)
    before = [(frame, key) for frames, key in sides for frame in frames(self)]
    has_ids = any(key in columns_of(frame) for frame, key in before)
    if store_ids or not has_ids or batch_sizes(self)[0] is None:
        return call(self, store_ids=store_ids, **rest)
    structure = index_of(self)
    call(self, store_ids=True, **rest)
    if index_of(self) is not structure:
        PATCH.site("remove_nodes").stepped_in()
        for (old, key), new in zip(before, [*node_frames(self), *edge_frames(self)]):
            kept = new.pop(key)
            if key in columns_of(old):
                new[key] = old[key][kept.long()]


def reproduce() -> None:
    batch = dgl.batch([dgl.graph(([0], [1]))] * 2)
    batch.local_var().remove_edges(torch.tensor([0]))
    sizes = batch.batch_num_edges().tolist()
    expect(sizes == [1, 1], f"after a copy has lost an edge, two edges count as {sizes}")
