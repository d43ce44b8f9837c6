"""User-defined reducers that get no message at all."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from dgl.udf import NodeBatch

from ...core.patch import Patch
from ...guards.mode import eager
from .._expect import expect
from .._zero_rows import emptied, stand_in, traceless
from ._stand_ins import no_rows, stand_in_frame, stand_in_ids, write_fields

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("update_all")


class _Combined:
    """A reducer in multi_update_all, whose result is combined with other relations' results."""

    def __init__(self, reducer: Callable[[Any], Any], others_deliver: bool) -> None:
        self.reducer = reducer
        self.others_deliver = others_deliver

    def __call__(self, nodes: Any) -> Any:
        return self.reducer(nodes)


@PATCH.wraps("dgl.core:invoke_udf_reduce")
def _user_reducer(
    call: Callable[..., Any], graph: Any, func: Any, msgdata: Any, **rest: Any
) -> Any:
    result = call(graph, func, msgdata, **rest)
    if len(result) > 0 or not eager() or graph.number_of_edges() > 0:
        return result

    ntype = graph.dsttypes[0]
    frame = graph._node_frames[graph.get_ntype_id_from_dst(ntype)]
    columns = no_rows(frame)
    mailbox = {name: torch.stack([stand_in(rows)] * 2, 1) for name, rows in msgdata.items()}
    nodes = NodeBatch(graph, stand_in_ids(graph), ntype, stand_in_frame(columns), mailbox)
    try:
        with traceless(getattr(func, "reducer", func), graph.device):
            fields = emptied(func(nodes), [*columns.values(), *msgdata.values()])
    except Exception:  # upstream does not call the reducer here, so it must not raise
        return result

    if not isinstance(func, _Combined):
        write_fields(_ENTRY, graph, fields, frame, result)
    else:  # an old value must not enter the combination, once per relation
        new = {
            name: rows for name, rows in fields.items() if func.others_deliver or name not in frame
        }
        write_fields(_ENTRY, graph, new, {}, result)
    return result


@PATCH.wraps("dgl:DGLHeteroGraph.multi_update_all")
def _several_relations(call: Callable[..., Any], self: Any, etype_dict: Any, **rest: Any) -> Any:
    targets = {etype: self.to_canonical_etype(etype)[2] for etype in etype_dict}
    fed = {targets[etype] for etype in etype_dict if self.number_of_edges(etype) > 0}

    def marked(etype: Any, functions: Any) -> Any:
        if not isinstance(functions, tuple) or len(functions) < 2 or not callable(functions[1]):
            return functions
        return (functions[0], _Combined(functions[1], targets[etype] in fed), *functions[2:])

    return call(self, {etype: marked(etype, f) for etype, f in etype_dict.items()}, **rest)


def reproduce() -> None:
    graph = dgl.graph(([], []), num_nodes=4)
    graph.ndata["x"] = torch.ones(4, 2)
    graph.update_all(dgl.function.copy_u("x", "m"), lambda nodes: {"y": nodes.mailbox["m"].sum(1)})
    expect("y" in graph.ndata, "the reducer's output field does not exist")
    expect(torch.equal(graph.ndata["y"], torch.zeros(4, 2)), "the output is not zero")
