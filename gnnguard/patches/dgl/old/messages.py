"""DGL 0.4's message passing in two steps, and its edge functions on groups of edges."""

from __future__ import annotations

from typing import Any

import dgl
import torch
from torch import Tensor

from .functions import messages_of
from .registered import or_default

# Of a graph: each relation -> the ascending ids of the edges whose messages wait, and those.
_WAITING = "_waiting_messages"


def _edge_ids(relation: Any, edges: Any) -> Tensor:
    if dgl.base.is_all(edges):
        return relation.edges("eid")
    if isinstance(edges, tuple):
        ends = (dgl.utils.prepare_tensor(relation, each, "edges") for each in edges)
        return relation.edge_ids(*torch.broadcast_tensors(*ends), return_uv=True)[2]
    return dgl.utils.prepare_tensor(relation, edges, "edges")


def _with_edges(relation: Any, ids: Tensor) -> Any:
    return relation.edge_subgraph(ids, relabel_nodes=False, store_ids=False)


def _rows(fields: Any, rows: Tensor) -> dict[str, Tensor]:
    return {name: values[rows] for name, values in fields.items()}


def _among(ids: Tensor, chosen: Tensor, count: int) -> Tensor:
    marks = torch.zeros(count, dtype=torch.bool, device=ids.device)
    marks[chosen.long()] = True
    return marks[ids.long()]


def _keep(graph: Any, etype: Any, ids: Tensor, messages: dict[str, Tensor]) -> None:
    others = {key: value for key, value in vars(graph).get(_WAITING, {}).items() if key != etype}
    vars(graph)[_WAITING] = {**others, etype: (ids, messages)} if len(ids) else others


def send(self: Any, edges: Any = dgl.ALL, message_func: Any = "default", etype: Any = None) -> None:
    etype = self.to_canonical_etype(etype)
    relation = self[etype]
    ids = _edge_ids(relation, edges).unique()
    if len(ids) == 0:
        return
    function = or_default(self, "message_func", message_func)
    messages = messages_of(_with_edges(relation, ids), function)
    if etype in vars(self).get(_WAITING, {}):
        earlier_ids, earlier = vars(self)[_WAITING][etype]
        all_ids, places = torch.cat([earlier_ids, ids]).unique(return_inverse=True)
        merged: dict[str, Tensor] = {}
        for rows, fields in zip(places.split([len(earlier_ids), len(ids)]), (earlier, messages)):
            for name, values in fields.items():
                blank = values.new_zeros(len(all_ids), *values.shape[1:])
                merged[name] = merged.get(name, blank).index_copy(0, rows, values)
        ids, messages = all_ids, merged
    _keep(self, etype, ids, messages)


def recv(
    self: Any,
    v: Any = dgl.ALL,
    reduce_func: Any = "default",
    apply_node_func: Any = "default",
    etype: Any = None,
    inplace: bool = False,
) -> None:
    etype = self.to_canonical_etype(etype)
    relation = self[etype]
    nodes = relation.dstnodes() if dgl.base.is_all(v) else dgl.utils.prepare_tensor(self, v, "v")
    if len(nodes) == 0:
        return
    if etype in vars(self).get(_WAITING, {}):
        ids, messages = vars(self)[_WAITING][etype]
        arrives = _among(relation.find_edges(ids)[1], nodes, relation.num_dst_nodes())
        if arrives.any():
            fields = dgl.core.message_passing(
                _with_edges(relation, ids[arrives]),
                lambda _: _rows(messages, arrives),
                or_default(self, "reduce_func", reduce_func),
                None,
            )
            where = v if dgl.base.is_all(v) else nodes
            rows = fields if dgl.base.is_all(v) else _rows(fields, nodes.long())
            self._set_n_repr(self.get_ntype_id_from_dst(etype[2]), where, rows)
            _keep(self, etype, ids[~arrives], _rows(messages, ~arrives))
    function = or_default(self, "apply_node_func", apply_node_func)
    if function is not None:
        self.apply_nodes(function, v, etype[2])


def group_apply_edges(
    self: Any, group_by: str, func: Any, edges: Any = dgl.ALL, etype: Any = None, inplace: Any = 0
) -> None:
    """`func` sees fields of shape [nodes, degree, ...], for one degree at a time."""
    if group_by not in ("src", "dst"):
        raise dgl.DGLError(f"group_by is {group_by!r}, and must be 'src' or 'dst'")
    etype = self.to_canonical_etype(etype)
    relation = self[etype]
    ids = _edge_ids(relation, edges)
    if len(ids) == 0:
        return
    owners, order = relation.find_edges(ids)[group_by == "dst"].sort(stable=True)
    ids = ids[order]
    degrees = owners.bincount()[owners.long()]
    buckets = [ids[degrees == degree].view(-1, degree) for degree in degrees.unique().tolist()]
    results = []
    for bucket in buckets:
        sources, targets = (end.view_as(bucket) for end in relation.find_edges(bucket.flatten()))
        sides = (relation.srcdata, sources), (relation.edata, bucket), (relation.dstdata, targets)
        fields = (_rows(data, rows.long()) for data, rows in sides)
        results.append(func(dgl.udf.EdgeBatch(relation, bucket.flatten(), etype, *fields)))
    ids, order = torch.cat([bucket.flatten() for bucket in buckets]).sort()
    joined = {key: torch.cat([each[key].flatten(0, 1) for each in results]) for key in results[0]}
    where = edges if dgl.base.is_all(edges) else ids
    self._set_e_repr(self.get_etype_id(etype), where, _rows(joined, order))
