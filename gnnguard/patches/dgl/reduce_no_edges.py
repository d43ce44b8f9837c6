"""User-defined reducers that get no message at all."""

from __future__ import annotations

import enum
from typing import Any, Callable, Mapping, NamedTuple

import dgl
import torch
from dgl.frame import Frame
from dgl.udf import NodeBatch

from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect
from ..handlers import may_be_caught
from ..zero_rows import run_unasked
from ._dummy_frames import PROPAGATIONS, is_propagating, no_ids, no_rows, propagate, write_fields
from ._internals import node_frames

PATCH = Patch(__name__)
_SITE = PATCH.site("update_all")
PATCH.wraps(*PROPAGATIONS)(propagate)


class _Fields(enum.Enum):
    """Which of a silent reducer's fields are created."""

    NEW = "those that the nodes do not have yet"
    ALL = "all, since each relation has its share in a mean and its slot in a stack"
    ASKED_FOR = "those that the apply function cannot do without"
    NONE = "none, since zeros would take part in combining the relations"


class _Reducer(NamedTuple):
    function: Callable[[Any], Any]
    creates: _Fields
    combined: bool = True  # an old value must then not come back, once per relation

    def __call__(self, nodes: Any) -> Any:
        return self.function(nodes)


class _FrameOnDemand(Frame):
    """A silent reducer's field is absent, as upstream. An uncaught `[]` creates it."""

    create_fields: Callable[[], None] | None

    def __getitem__(self, name: str) -> Any:
        if (
            name not in self
            and self.create_fields is not None
            and not may_be_caught(KeyError, _pass_messages.__code__)
        ):
            create = self.create_fields
            self.create_fields = None
            create()
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401 (this is `get`)

    def pop(self, name: str, *default: Any, **named: Any) -> Any:
        if name not in self and (default or named):
            return self.get(name, *default, **named)
        return super().pop(name)

    def setdefault(self, name: str, default: Any = None) -> Any:
        if name not in self:
            self[name] = default
            return default
        return self[name]


@PATCH.wraps("dgl.core:message_passing")
def _pass_messages(call: Callable[..., Any], g: Any, mfunc: Any, rfunc: Any, afunc: Any) -> Any:
    if afunc is not None and not dgl.core.is_builtin(rfunc) and eager():
        rfunc = _Reducer(
            rfunc.function if isinstance(rfunc, _Reducer) else rfunc, _Fields.ASKED_FOR
        )
    return call(g, mfunc, rfunc, afunc)


@PATCH.wraps("dgl.core:invoke_udf_reduce")
def _user_reducer(
    call: Callable[..., Any], graph: Any, func: Any, msgdata: Any, **rest: Any
) -> Any:
    result = call(graph, func, msgdata, **rest)
    if (
        len(result) > 0
        or not eager()
        or graph.number_of_edges() > 0
        or PATCH.holds("empty_launch", graph.device.type)
    ):
        return result
    reducer = func if isinstance(func, _Reducer) else _Reducer(func, _Fields.NEW, combined=False)
    if reducer.creates is _Fields.ASKED_FOR:
        result.__class__ = _FrameOnDemand
        result.create_fields = lambda: _create_fields(graph, reducer, msgdata, result)
    elif reducer.creates is not _Fields.NONE and not is_propagating():
        _create_fields(graph, reducer, msgdata, result)
    return result


def _create_fields(graph: Any, reducer: _Reducer, messages: Any, result: Any) -> None:
    ntype = graph.dsttypes[0]
    frame = node_frames(graph)[graph.get_ntype_id_from_dst(ntype)]

    def reduce() -> Any:
        mailbox = {name: rows[:, None] for name, rows in messages.items()}
        return reducer.function(
            NodeBatch(graph, no_ids(graph), ntype, Frame(no_rows(frame), num_rows=0), mailbox)
        )

    fields = run_unasked(_SITE, reducer.function, graph.device, reduce)
    if not isinstance(fields, Mapping):
        return
    if reducer.combined and reducer.creates is not _Fields.ALL:
        fields = {name: rows for name, rows in fields.items() if name not in frame}
    write_fields(_SITE, graph, fields, {} if reducer.combined else frame, result)


@PATCH.wraps("dgl:DGLHeteroGraph.multi_update_all")
def _several_relations(
    call: Callable[..., Any], self: Any, etype_dict: Any, cross_reducer: Any, **rest: Any
) -> Any:
    def has_own_reducer(functions: Any) -> bool:
        return (
            isinstance(functions, tuple)
            and len(functions) > 1
            and not dgl.core.is_builtin(functions[1])
        )

    if not any(map(has_own_reducer, etype_dict.values())):
        return call(self, etype_dict, cross_reducer, **rest)
    targets = {etype: self.to_canonical_etype(etype)[2] for etype in etype_dict}
    fed = {targets[etype] for etype in etype_dict if self.number_of_edges(etype) > 0}
    beside_others = _Fields.ALL if cross_reducer in ("mean", "stack") else _Fields.NONE

    def marked(etype: Any, functions: Any) -> Any:
        if not has_own_reducer(functions):
            return functions
        reducer = _Reducer(functions[1], beside_others if targets[etype] in fed else _Fields.NEW)
        return (functions[0], reducer, *functions[2:])

    return call(
        self, {etype: marked(etype, f) for etype, f in etype_dict.items()}, cross_reducer, **rest
    )


def reproduce() -> None:
    graph = dgl.graph(([], []), num_nodes=4)
    graph.ndata["x"] = torch.ones(4, 2)
    graph.update_all(dgl.function.copy_u("x", "m"), lambda nodes: {"y": nodes.mailbox["m"].sum(1)})
    expect("y" in graph.ndata, "the reducer's output field does not exist")
    expect(torch.equal(graph.ndata["y"], torch.zeros(4, 2)), "the output is not zero")
