"""Graph functions that leave features out of step with their nodes or edges."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import dgl
import torch
from torch import Tensor

from ...core.ledger import View, globals_of, with_globals
from ...core.patch import Patch
from ..expect import expect
from ._errors import dgl_site
from ._internals import index_of

PATCH = Patch(__name__)


def _check_new_rows(name: str, data: Any, count: int, what: str) -> None:
    for key, rows in data.items() if isinstance(data, Mapping) and count > 0 else ():
        if isinstance(rows, Tensor) and rows.shape[:1] != (count,):
            dgl_site(PATCH, name).warn(
                f"data[{key!r}]",
                f"has shape {list(rows.shape)} for {count} new {what}, so that all features of "
                f"the {what} get the wrong number of rows",
                "Give one row for each",
            )


@PATCH.wraps("dgl:DGLGraph.add_nodes")
def _add_nodes(call: Callable[..., None], self: Any, num: Any, data: Any, ntype: Any) -> None:
    _check_new_rows("add_nodes", data, num, "nodes")
    call(self, num, None if data == {} else data, ntype)


@PATCH.wraps("dgl:DGLGraph.add_edges")
def _add_edges(call: Callable[..., None], self: Any, data: Any, **rest: Any) -> None:
    if data:
        counts = [len(dgl.utils.prepare_tensor(self, rest[end], end)) for end in "uv"]
        _check_new_rows("add_edges", data, min(counts) and max(counts), "edges")
    call(self, data=None if data == {} else data, **rest)


@PATCH.wraps("dgl:node_subgraph", "dgl:edge_subgraph")
def _subgraph(call: Callable[..., Any], graph: Any, **rest: Any) -> Any:
    what = "nodes" if "nodes" in rest else "edges"
    given = rest[what]
    names = graph.ntypes if what == "nodes" else [*graph.etypes, *graph.canonical_etypes]
    for name, mask in given.items() if isinstance(given, Mapping) else [(None, given)]:
        if isinstance(mask, Tensor) and mask.dtype == torch.bool and name in (None, *names):
            count = getattr(graph, f"num_{what}")(name)
            if mask.numel() != count:
                dgl_site(PATCH, call.__name__).warn(
                    what if name is None else f"{what}[{name!r}]",
                    f"is a mask of shape {list(mask.shape)}, and there are {count} {what}",
                    "Make the mask from this graph",
                )
    return call(graph, **rest)


@PATCH.wraps("dgl:ToLevi.__call__", rebinds=["convert"])
def _levi(call: Callable[..., Any], self: Any, g: Any) -> Any:
    """It counts the nodes by their highest id in an edge, and keeps the features of all."""
    convert = globals_of(call)["convert"]

    def heterograph(edges: Any, **options: Any) -> Any:
        return convert.heterograph(edges, {"node": g.num_nodes(), "edge": g.num_edges()}, **options)

    if not g.is_homogeneous:
        return call(self, g)
    return with_globals(call, convert=View(convert, heterograph=heterograph))(self, g)


@PATCH.wraps("dgl:DGLGraph.clone", rebinds=["graph_index"])
def _clone(call: Callable[..., Any], self: Any) -> Any:
    """It rebuilds the node types from the relations, and so loses a last type that has none."""
    if len(self.ntypes) == 1:
        return call(self)
    types = View(dgl.graph_index, from_edge_list=lambda *_: index_of(self).metagraph)
    return with_globals(call, graph_index=types)(self)


def reproduce() -> None:
    graph = dgl.graph(([0], [1]), num_nodes=3)
    graph.ndata["x"] = torch.ones(3)
    count = dgl.ToLevi()(graph).num_nodes("node")
    expect(count == 3, f"{count} nodes have 3 rows of features")
