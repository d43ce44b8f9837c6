"""Subgraphs that know their parent, as in DGL 0.4."""

from __future__ import annotations

from typing import Any

import dgl
import torch
from torch import Tensor

from ..old_calls import PARENTS


def _parent_and_ids(graph: Any) -> tuple[Any, Tensor, Tensor]:
    """A subgraph that kept all nodes stores no ids for them."""
    nodes = graph.ndata[dgl.NID] if dgl.NID in graph.ndata else graph.nodes()
    return parent.__get__(graph), nodes, graph.edata[dgl.EID]


parent = property(lambda self: PARENTS[self]() if self in PARENTS else None)
parent_nid = property(lambda self: _parent_and_ids(self)[1])
parent_eid = property(lambda self: self.edata[dgl.EID])


def _features(fields: Any) -> dict[str, Tensor]:
    return {name: fields[name] for name in fields if name != dgl.NID}


def _touched(frame: Any) -> dict[str, Tensor]:
    """Without the fields that a subgraph inherits today, for as long as nobody has used them."""
    names = [name for name, column in frame._columns.items() if column.index is None]
    return _features({name: frame[name] for name in names})


def copy_from_parent(self: Any) -> None:
    whole, nodes, edges = _parent_and_ids(self)
    if whole is not None:  # or else it has the features that the parent had when it was made
        self.ndata.update(_features(whole._get_n_repr(0, nodes)))
        self.edata.update(_features(whole._get_e_repr(0, edges)))


def copy_to_parent(self: Any, inplace: bool = False) -> None:
    whole, nodes, edges = _parent_and_ids(self)
    if whole is None:
        raise dgl.DGLError("copy_to_parent needs a subgraph whose parent still exists")
    whole._set_n_repr(0, nodes, _touched(self._node_frames[0]))
    whole._set_e_repr(0, edges, _touched(self._edge_frames[0]))


def detach_parent(self: Any) -> None:
    PARENTS.pop(self, None)
    self.ndata.pop(dgl.NID, None)
    self.edata.pop(dgl.EID, None)


def map_to_subgraph_nid(self: Any, parent_vids: Any) -> Tensor:
    """-1 for a node that the subgraph lacks."""
    known = _parent_and_ids(self)[1].long()
    wanted = torch.as_tensor(parent_vids, device=known.device).long().view(-1)
    ids, places = torch.cat([known, wanted]).unique(return_inverse=True)
    numbers = torch.full_like(ids, -1)
    numbers[places[: len(known)]] = self.nodes().long()
    return numbers[places[len(known) :]]


def subgraphs(self: Any, nodes: Any) -> list[Any]:
    return [self.subgraph(each) for each in nodes]


def edge_subgraph(
    call: Any,
    graph: Any,
    edges: Any,
    preserve_nodes: Any = False,
    store_ids: Any = True,
    **rest: Any,
) -> Any:
    part = call(graph, edges, relabel_nodes=not preserve_nodes, store_ids=store_ids, **rest)
    if preserve_nodes and store_ids:  # today only relabelled nodes get their ids
        for ntype in part.ntypes:
            part.nodes[ntype].data[dgl.NID] = part.nodes(ntype)
    return part


def node_subgraph(call: Any, graph: Any, nodes: Any, store_ids: bool) -> Any:
    return call(graph, nodes, store_ids=store_ids)
