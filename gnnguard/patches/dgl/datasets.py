"""DGL's datasets and explainers on today's NumPy and NetworkX."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import numpy
import torch

from ...core.ledger import View, globals_of, with_globals
from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)


def _scalar(value: Any) -> Any:
    """NumPy 2.4 refuses int() of an array with one element."""
    return value.item() if isinstance(value, numpy.ndarray) and value.size == 1 else value


@PATCH.wraps("dgl.data:TUDataset.process", rebinds=["max"])
def _count_classes(call: Callable[..., None], self: Any) -> None:
    with_globals(call, max=lambda labels: _scalar(max(labels)))(self)


@PATCH.wraps("dgl.nn:SubgraphX.shapley", "dgl.nn:HeteroSubgraphX.shapley", rebinds=["int"])
def _split_point(call: Callable[..., Any], **arguments: Any) -> Any:
    return with_globals(call, int=lambda value: int(_scalar(value)))(**arguments)


@PATCH.wraps("dgl.data:PPIDataset.process", rebinds=["json_graph"])
def _read_links(call: Callable[..., None], self: Any) -> None:
    json_graph = globals_of(call)["json_graph"]

    def read(data: dict[str, Any]) -> Any:
        # NetworkX 3.6 looks under "edges", and earlier releases under "links".
        return json_graph.node_link_graph({"edges": data.get("links"), **data})

    with_globals(call, json_graph=View(json_graph, node_link_graph=read))(self)


def reproduce() -> None:
    graph = dgl.graph(([0, 1], [1, 0]))
    explainer = dgl.nn.SubgraphX(lambda _, feat: feat.sum(0, keepdim=True), 1, shapley_steps=1)
    vars(explainer).update(graph=graph, feat=torch.eye(2), target_class=0, kwargs={})
    worth = explainer.shapley(torch.tensor([0]))
    expect(worth > 0, f"the node that speaks for the class is worth {worth}")
