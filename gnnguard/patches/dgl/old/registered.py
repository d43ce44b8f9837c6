"""The default functions that a graph of DGL 0.4 kept for its message passing."""

from __future__ import annotations

import functools
import inspect
import sys
from typing import Any, Callable

import dgl

from ....core.patch import upstream_function
from ....core.site import in_library
from ...old_spellings.table import locate
from ..old_names import LEDGERS, TABLE

_FIELD = "_registered_functions"
_LOCAL_VAR = "dgl:DGLGraph.local_var"
_PROPAGATION = {name: name for name in ("message_func", "reduce_func", "apply_node_func")}
_METHODS = ("update_all", "pull", "push", "send_and_recv", "prop_nodes", "prop_edges")
# Each entry point -> its parameters that have a default, and the kind of function that each takes.
_USERS = {
    **{f"dgl:DGLGraph.{name}": _PROPAGATION for name in _METHODS},
    **{f"dgl:prop_{name}": _PROPAGATION for name in ("nodes_bfs", "nodes_topo", "edges_dfs")},
    "dgl:DGLGraph.apply_nodes": {"func": "apply_node_func"},
    "dgl:DGLGraph.apply_edges": {"func": "apply_edge_func"},
}


def _registrar(kind: str) -> Callable[[Any, Any], None]:
    def register(self: Any, func: Any) -> None:
        _install()
        vars(self)[_FIELD] = {**vars(self).get(_FIELD, {}), kind: func}  # copies keep their own

    return register


message = _registrar("message_func")
reduce = _registrar("reduce_func")
apply_node = _registrar("apply_node_func")
apply_edge = _registrar("apply_edge_func")


def or_default(graph: Any, kind: str, given: Any) -> Any:
    is_left_out = isinstance(given, str) and given == "default"
    return vars(graph).get(_FIELD, {}).get(kind) if is_left_out else given


def _install() -> None:
    """Only now, so that other programs' message passing pays nothing."""
    for target in (*_USERS, _LOCAL_VAR):
        function = upstream_function(locate(target))
        if function is not None and not hasattr(function, _FIELD):
            fill = functools.partial(_fill, target, inspect.signature(function))
            LEDGERS[-1].wrap_loosely(function, _forget if target == _LOCAL_VAR else fill)
            LEDGERS[-1].set(function, _FIELD, True)


def _forget(call: Any, args: Any, kwargs: Any) -> Any:
    """`local_var` gave a graph without registered functions."""
    local = call(*args, **kwargs)
    vars(local).pop(_FIELD, None)
    return local


def _is_in_a_layer() -> bool:
    """DGL's layers worked on a `local_var` then, and work on the graph itself today."""
    frame: Any = sys._getframe()
    while frame is not None and in_library(frame):
        if str(frame.f_globals.get("__name__")).startswith("dgl.nn."):
            return True
        frame = frame.f_back
    return False


def _fill(target: str, today: inspect.Signature, call: Any, args: Any, kwargs: Any) -> Any:
    graph = args[0] if args else kwargs.get("graph")
    if not isinstance(graph, dgl.DGLGraph) or _FIELD not in vars(graph) or _is_in_a_layer():
        return call(*args, **kwargs)
    arguments = {**dict(zip(today.parameters, args)), **kwargs}
    for name, kind in _USERS[target].items():
        given = arguments.get(name, "default")
        arguments[name] = or_default(graph, kind, given)
        if isinstance(given, str) and arguments[name] is not None:
            TABLE.used(f"{target}(...)")
    return call(**arguments)
