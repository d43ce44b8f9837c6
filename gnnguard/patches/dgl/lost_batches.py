"""Transforms that turn a batch into one graph, whose readout then has one row for all."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch

from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect_warning
from ._errors import dgl_site
from ._internals import batch_sizes

PATCH = Patch(__name__)
_MARK = "_batch_lost_in"  # an attribute, so that it follows `to`, `clone` and `local_var`
_TRANSFORMS = (
    *("add_self_loop", "add_reverse_edges", "to_bidirected", "to_simple", "reverse", "line_graph"),
    *("khop_graph", "metapath_reachable_graph", "reorder_graph", "to_homogeneous"),
    "transforms.module:update_graph_structure",  # AddReverse, PPR and others of the classes
)
_ON_NODES = ("readout_nodes", "softmax_nodes", "topk_nodes")
_ON_EDGES = ("readout_edges", "softmax_edges", "topk_edges", "unbatch", "slice_batch")


def _graphs_in(graph: Any) -> int:
    sizes = batch_sizes(graph)[0]
    return len(next(iter(sizes.values()))) if sizes else 1


def _loss(graph: Any, name: str) -> tuple[str, int] | None:
    """What a result that has no sizes should say of them."""
    if not isinstance(graph, dgl.DGLGraph):
        return None
    count = _graphs_in(graph)
    return (name, count) if count > 1 else vars(graph).get(_MARK)


def _mark(result: Any, loss: tuple[str, int] | None) -> None:
    if loss is not None and _graphs_in(result) == 1:
        vars(result)[_MARK] = loss


def _transform(call: Callable[..., Any], **arguments: Any) -> Any:
    name = call.__name__.replace("update_graph_structure", "a transform")
    loss = _loss(next(iter(arguments.values())), name)
    result = call(**arguments)
    _mark(result[0] if isinstance(result, tuple) else result, loss)
    return result


PATCH.wraps(*(f"dgl.{name}" if ":" in name else f"dgl:{name}" for name in _TRANSFORMS))(_transform)


@PATCH.wraps(*(f"dgl:{kind}_subgraph" for kind in ("node", "edge", "in", "out")))
def _subgraph(call: Callable[..., Any], graph: Any, **rest: Any) -> Any:
    """One that drops nodes may be meant to pick a single graph."""
    result = call(graph, **rest)
    loss = _loss(graph, call.__name__)
    if loss is not None and result.num_nodes() == graph.num_nodes():
        _mark(result, loss)
    return result


@PATCH.wraps("dgl:DGLGraph._reset_cached_info")
def _reset(call: Callable[..., None], self: Any) -> None:
    loss = _loss(self, "add_nodes or add_edges")
    call(self)
    if loss is not None:
        vars(self)[_MARK] = loss


def check_batch(name: str, argument: str, graph: Any, reads_edges: bool = False) -> None:
    loss = getattr(graph, "__dict__", {}).get(_MARK) if eager() else None
    if loss is None:
        return
    site = dgl_site(PATCH, name)
    remedy = "Transform each graph before dgl.batch"
    if _graphs_in(graph) == 1:
        problem = "was a batch of {1} graphs, and counts as one graph since {0}".format(*loss)
        site.warn(argument, problem, f"{remedy}, or call set_batch_num_nodes on the result")
    elif reads_edges and _has_stray_edges(graph):
        problem = f"has had its edges out of the order of its graphs since {loss[0]}"
        site.warn(argument, problem, remedy)


def _has_stray_edges(graph: Any) -> bool:
    """DGL gives each graph the next so many edges, and new ones come after all the old."""
    if graph.device.type != "cpu" or not graph.is_homogeneous:
        return False
    ends = graph.batch_num_nodes().cumsum(0)
    owners = torch.bucketize(graph.edges()[0].long(), ends, right=True)
    return not torch.equal(owners, torch.repeat_interleave(graph.batch_num_edges().long()))


@PATCH.wraps(*(f"dgl:{name}" for name in (*_ON_NODES, *_ON_EDGES)))
def _by_graph(call: Callable[..., Any], **arguments: Any) -> Any:
    argument = next(iter(arguments))
    if arguments.get("node_split") is None:
        check_batch(call.__name__, argument, arguments[argument], call.__name__ in _ON_EDGES)
    return call(**arguments)


def reproduce() -> None:
    graph = dgl.add_self_loop(dgl.batch([dgl.graph(([0], [1]))] * 2))
    graph.ndata["x"] = torch.ones(4)
    expect_warning("batch", lambda: dgl.sum_nodes(graph, "x"), "two graphs quietly give one sum")
