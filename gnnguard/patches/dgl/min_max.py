"""min and max reducers, for which DGL marks "no message" with an infinity."""

from __future__ import annotations

import functools
import threading
from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import View, globals_of, with_globals
from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect
from ._internals import edge_count

PATCH = Patch(__name__)
_SITE = PATCH.site("update_all")
_LOSERS = {"min": float("inf"), "max": float("-inf")}


def without_losers(name: str, values: Tensor) -> Tensor:
    """0 where there was no message, or each was masked. Upstream zeroes the other infinity too."""
    return values.masked_fill(values == _LOSERS[name], 0)


_KEEPS_INFINITIES = View(dgl.backend, replace_inf_with_zero=lambda values: values)
ZEROES_LOSERS = {
    name: View(dgl.backend, replace_inf_with_zero=functools.partial(without_losers, name))
    for name in _LOSERS
}


class _Thread(threading.local):
    keeps_marks = False  # the caller combines relations, and zeroes what is left at the end


_thread = _Thread()


@PATCH.wraps("dgl.ops.spmm:gspmm", rebinds=["F"])
def _reduce(
    call: Callable[..., Tensor], g: Any, op: str, reduce_op: str, lhs_data: Any, rhs_data: Any
) -> Tensor:
    if reduce_op not in _LOSERS or len(g.etypes) != 1 or not eager():
        return call(g, op, reduce_op, lhs_data, rhs_data)
    if edge_count(g, 0) == 0:  # the same zeros, but backward looks for no winning edge
        _SITE.stepped_in()
        zeros = call(g, op, "sum", lhs_data, rhs_data)
        return zeros + _LOSERS[reduce_op] if _thread.keeps_marks else zeros
    if PATCH.holds("zeroes_infinities_in_gspmm"):
        backend = _KEEPS_INFINITIES if _thread.keeps_marks else ZEROES_LOSERS[reduce_op]
        return with_globals(call, F=backend)(g, op, reduce_op, lhs_data, rhs_data)
    values = call(g, op, reduce_op, lhs_data, rhs_data)
    return values if _thread.keeps_marks else _where_silent(values, g.in_degrees(), 0)


@PATCH.wraps("dgl.backend.pytorch.sparse:_gspmm")
def _kernel(call: Callable[..., Any], reduce_op: str, **rest: Any) -> Any:
    """With one target node the winners' positions get strides that torch's gather misreads."""
    values, winners = call(reduce_op=reduce_op, **rest)
    if reduce_op in _LOSERS and len(values) == 1:
        winners = tuple(
            None if ids is None else ids.clone(memory_format=torch.contiguous_format)
            for ids in winners
        )
    return values, winners


def _where_silent(values: Tensor, degrees: Tensor, fill: float) -> Tensor:
    """Overwrite the rows of nodes that got no message. No gradient flows through those."""
    return values.masked_fill((degrees == 0).view(-1, *[1] * (values.dim() - 1)), fill)


def _builtin_name(reducer: Any) -> str | None:
    return reducer.name if dgl.core.is_builtin(reducer) else None


@PATCH.wraps("dgl:DGLHeteroGraph.update_all", rebinds={"F": "0.8"})
def _update_all(call: Callable[..., None], self: Any, reduce_func: Any, **rest: Any) -> None:
    name = _builtin_name(reduce_func)
    # After an apply function, an infinity no longer tells what it came from.
    if name in _LOSERS and rest["apply_node_func"] is None and eager():
        call = with_globals(call, F=ZEROES_LOSERS[name])
    call(self, reduce_func=reduce_func, **rest)


@PATCH.wraps("dgl:DGLHeteroGraph.multi_update_all", rebinds={"F": "0.8", "reduce_dict_data": "0.6"})
def _several_relations(
    call: Callable[..., None], self: Any, etype_dict: Any, cross_reducer: Any, **rest: Any
) -> None:
    names = {
        _builtin_name(functions[1])
        if isinstance(functions, tuple) and len(functions) > 1 and functions[2:] in ((), (None,))
        else None
        for functions in etype_dict.values()
    }
    name = names.pop() if len(names) == 1 else None
    if name not in _LOSERS or not eager():
        return call(self, etype_dict, cross_reducer, **rest)
    if cross_reducer != name:
        return with_globals(call, F=ZEROES_LOSERS[name])(self, etype_dict, cross_reducer, **rest)

    # The extreme of extremes is that of all messages: a silent relation's 0 must not take part.
    def combine(*arguments: Any) -> dict[str, Tensor]:
        _thread.keeps_marks = False  # all relations are done, and an apply function may follow
        fields = globals_of(call)["reduce_dict_data"](*arguments)
        return {field: without_losers(name, values) for field, values in fields.items()}

    _thread.keeps_marks = True
    try:
        with_globals(call, F=_KEEPS_INFINITIES, reduce_dict_data=combine)(
            self, etype_dict, cross_reducer, **rest
        )
    finally:
        _thread.keeps_marks = False


def overall_extreme(parts: list[tuple[Tensor, Tensor]], name: str) -> Tensor:
    """Combine each relation's (extremes, in-degrees) into the extremes of all messages."""
    stacked = torch.stack(
        [_where_silent(values, degrees, _LOSERS[name]) for values, degrees in parts]
    )
    return without_losers(name, getattr(stacked, name)(0)[0])


def reproduce() -> None:
    graph = dgl.graph(([0], [1]), num_nodes=3)
    messages = dgl.function.copy_u("x", "m")
    graph.ndata["x"] = torch.tensor([float("inf"), 1.0, 1.0])
    graph.update_all(messages, dgl.function.max("m", "y"))
    found = graph.ndata["y"].tolist()
    expect(found == [0, float("inf"), 0], f"the maxima of none, inf and none are {found}")
    graph.ndata["x"] = torch.ones(3)
    graph.update_all(messages, dgl.function.max("m", "y"), lambda nodes: {"y": nodes.data["y"] + 1})
    found = graph.ndata["y"].tolist()
    expect(found == [1, 2, 1], f"1 + the maximum of none, 1 and none is {found}")
