"""min and max reducers, for which DGL marks "no message" with an infinity."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import View, with_globals
from ...core.patch import Patch
from ...guards.mode import eager
from .._expect import expect

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("update_all")
KEEPS_INFINITIES = View(dgl.backend, replace_inf_with_zero=lambda values: values)


@PATCH.wraps("dgl.ops.spmm:gspmm")
def _reduce(
    call: Callable[..., Tensor], g: Any, op: str, reduce_op: str, lhs_data: Any, rhs_data: Any
) -> Tensor:
    if reduce_op not in ("min", "max") or len(g.etypes) != 1 or not eager():
        return call(g, op, reduce_op, lhs_data, rhs_data)
    if g.number_of_edges() == 0:  # the same zeros, but backward does not look for a winning edge
        _ENTRY.stepped_in()
        return call(g, op, "sum", lhs_data, rhs_data)
    if g.number_of_dst_nodes() == 1:  # the kernel mixes up the winners' positions
        _ENTRY.stepped_in()
        messages = dgl.ops.gsddmm(g, op, lhs_data, rhs_data, "u", "e")
        return getattr(messages, reduce_op)(0, keepdim=True)[0]
    if PATCH.holds("zeroes_infinities_in_gspmm"):
        call = with_globals(call, F=KEEPS_INFINITIES)
    return where_silent(call(g, op, reduce_op, lhs_data, rhs_data), g.in_degrees(), 0)


def where_silent(values: Tensor, degrees: Tensor, fill: float) -> Tensor:
    """Overwrite the rows of nodes that got no message. No gradient flows through those."""
    return values.masked_fill((degrees == 0).view(-1, *[1] * (values.dim() - 1)), fill)


@PATCH.wraps("dgl:DGLHeteroGraph.update_all")
def _update_all(
    call: Callable[..., None], self: Any, reduce_func: Any, etype: Any, **rest: Any
) -> None:
    if (
        getattr(reduce_func, "name", None) in ("min", "max")
        and eager()
        and (etype is not None or len(self.etypes) == 1)
    ):
        call = with_globals(call, F=KEEPS_INFINITIES)
    call(self, reduce_func=reduce_func, etype=etype, **rest)


@PATCH.wraps("dgl:DGLHeteroGraph.multi_update_all")
def _several_relations(
    call: Callable[..., None], self: Any, etype_dict: Any, cross_reducer: Any, **rest: Any
) -> None:
    if not eager():
        return call(self, etype_dict, cross_reducer, **rest)
    reducers = {
        getattr(f[1], "name", None)
        for f in etype_dict.values()
        if isinstance(f, tuple) and len(f) > 1
    }
    plain = all(
        isinstance(f, tuple) and (len(f) == 2 or f[2:] == (None,)) for f in etype_dict.values()
    )
    if cross_reducer not in ("min", "max") or reducers != {cross_reducer} or not plain:
        return with_globals(call, F=KEEPS_INFINITIES)(self, etype_dict, cross_reducer, **rest)

    # The extreme of extremes is that of all messages: a silent relation's 0 must not take part.
    degrees: dict[int, Tensor] = {}

    def message_passing(graph: Any, *functions: Any) -> dict[str, Tensor]:
        fields = dgl.core.message_passing(graph, *functions)
        degrees[id(fields)] = graph.in_degrees()
        return fields

    def combine(results: list[dict[str, Tensor]], *_: Any) -> dict[str, Tensor]:
        names = dict.fromkeys(name for fields in results for name in fields)
        parts = {n: [(f[n], degrees[id(f)]) for f in results if n in f] for n in names}
        return {name: overall_extreme(parts[name], cross_reducer) for name in names}

    core = View(dgl.core, message_passing=message_passing)
    call = with_globals(call, F=KEEPS_INFINITIES, core=core, reduce_dict_data=combine)
    return call(self, etype_dict, cross_reducer, **rest)


def overall_extreme(parts: list[tuple[Tensor, Tensor]], name: str) -> Tensor:
    """Combine each relation's (extremes, in-degrees) into the extremes of all messages."""
    loser = float("-inf" if name == "max" else "inf")
    stacked = torch.stack([where_silent(values, degrees, loser) for values, degrees in parts])
    return where_silent(getattr(stacked, name)(0)[0], torch.stack([d for _, d in parts]).sum(0), 0)


def reproduce() -> None:
    graph = dgl.graph(([0], [1]), num_nodes=3)
    graph.ndata["x"] = torch.tensor([float("inf"), 1.0, 1.0])
    graph.update_all(
        dgl.function.copy_u("x", "m"), dgl.function.max("m", "y"), lambda n: {"y": n.data["y"] + 1}
    )
    found = graph.ndata["y"].tolist()
    expect(found == [1, float("inf"), 1], f"1 + the maximum of none, inf and none is {found}")
