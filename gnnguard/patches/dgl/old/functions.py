"""Built-in functions under their first names, and lists of built-in functions."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import dgl.function as fn


def copy_src(src: str, out: str) -> Any:
    return fn.copy_u(src, out)


def copy_edge(edge: str, out: str) -> Any:
    return fn.copy_e(edge, out)


def src_mul_edge(src: str, edge: str, out: str) -> Any:
    return fn.u_mul_e(src, edge, out)


def prod(msg: str, out: str) -> Callable[[Any], Any]:
    return lambda nodes: {out: nodes.mailbox[msg].prod(1)}


def listed(functions: Any) -> list[Any]:
    return list(functions) if type(functions) in (list, tuple) else [functions]


def messages_of(graph: Any, functions: Any) -> dict[str, Any]:
    """What the message functions send along each edge of a graph with one relation."""
    messages = {}
    for function in listed(functions):
        if dgl.core.is_builtin(function):
            messages.update(dgl.core.invoke_gsddmm(graph, function))
        else:
            etype = graph.canonical_etypes[0]
            messages.update(dgl.core.invoke_edge_udf(graph, dgl.ALL, etype, function))
    return messages


def pass_several(call: Any, g: Any, mfunc: Any, rfunc: Any, afunc: Any) -> dict[str, Any]:
    messages = messages_of(g, mfunc)
    fields = {}
    for reducer in listed(rfunc):
        fields.update(call(g, lambda _: messages, reducer, None))
    if afunc is not None:
        seen = {**g.dstdata, **fields}
        fields.update(dgl.core.invoke_node_udf(g, dgl.ALL, g.dsttypes[0], afunc, ndata=seen))
    return fields
