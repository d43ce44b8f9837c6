"""A heterogeneous readout adds up one result per node type, so all need a row for each graph."""

from __future__ import annotations

import functools
import itertools
from typing import Any

from torch import Tensor
from torch.fx import GraphModule, Node
from torch_geometric.nn import Aggregation

_PARAMETERS = ("x", "index", "ptr", "dim_size", "dim")


def count_graphs_across_types(model: GraphModule) -> None:
    """Each type stops at its own last graph, and a single row would be added to every graph."""
    readout_of = functools.partial(_readout_of, model)
    for readout, group in itertools.groupby(list(model.graph.nodes), readout_of):
        nodes = list(group)
        if readout is not None and len(nodes) > 1:
            batches = [_arguments(node)["index"] for node in nodes]
            with model.graph.inserting_before(nodes[0]):
                count = model.graph.call_function(graph_count, (batches,))
            for node in nodes:
                node.args, node.kwargs = (), {**_arguments(node), "dim_size": count}
            model.recompile()


def graph_count(batches: list[Any]) -> int | None:
    """None leaves it to each type, as where one of them has no batch vector."""
    count = 0
    for batch in batches:
        if not isinstance(batch, Tensor):
            return None
        if batch.numel() > 0:
            count = max(count, int(batch.max()) + 1)
    return count


def _readout_of(model: GraphModule, node: Node) -> str | None:
    """The name of the aggregation, if this calls one type's copy of it and leaves the size open."""
    if node.op != "call_module":
        return None
    module, given = model.get_submodule(str(node.target)), _arguments(node)
    is_readout = isinstance(module, Aggregation) and type(module).__call__ is Aggregation.__call__
    is_open = given.get("ptr") is None and given.get("dim_size") is None
    has_batch = isinstance(given.get("index"), Node)
    return str(node.target).rpartition(".")[0] if is_readout and is_open and has_batch else None


def _arguments(node: Node) -> dict[str, Any]:
    return {**dict(zip(_PARAMETERS, node.args)), **node.kwargs}
