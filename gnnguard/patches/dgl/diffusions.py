"""Diffusions and encodings whose formula is wrong on some graphs. Models were trained on them."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch

from ...core.patch import Patch
from ...guards.mode import readable, worth_a_look
from ..expect import expect_warning
from ._errors import dgl_site

PATCH = Patch(__name__)
_MERGE = 'Merge them first, with dgl.ToSimple(aggregator="sum")'


def _weights(graph: Any, name: Any) -> Any:
    """None unless they are there to be looked at."""
    weights: Any = graph.edata.get(name) if len(graph.etypes) == 1 else None
    return weights if readable(weights) and worth_a_look(weights) else None


def _pairs(graph: Any) -> tuple[Any, Any]:
    """A number for each edge, and that of its reverse."""
    sources, targets = (ids.long() for ids in graph.edges())
    return sources * graph.num_nodes() + targets, targets * graph.num_nodes() + sources


def _has_parallel_edges(graph: Any) -> bool:
    return len(_pairs(graph)[0].unique()) < graph.num_edges()


@PATCH.wraps("dgl:PPR.__call__", "dgl:HeatKernel.__call__", "dgl:GDC.__call__")
def _diffuse(call: Callable[..., Any], self: Any, g: Any) -> Any:
    site = dgl_site(PATCH, call.__qualname__.partition(".")[0])
    weights = _weights(g, self.eweight_name)
    if weights is not None and _has_parallel_edges(g):
        site.warn("g", "has parallel edges, of whose weights only one counts", _MERGE)
    elif weights is not None and site.name == "HeatKernel":
        (forward, there), (backward, back) = (keys.sort() for keys in _pairs(g))
        if torch.equal(forward, backward) and not torch.allclose(weights[there], weights[back]):
            site.warn(
                f"g.edata[{self.eweight_name!r}]",
                "differs between an edge and its reverse, and only one of each pair counts",
                "Use symmetric weights, or dgl.GDC with the coefficients exp(-t) * t**k / k!",
            )
    return call(self, g)


@PATCH.wraps("dgl:random_walk_pe")
def _walk_encoding(call: Callable[..., Any], g: Any, k: int, eweight_name: Any) -> Any:
    if _weights(g, eweight_name) is not None and _has_parallel_edges(g):
        problem = "has parallel edges, whose summed weight is multiplied by their number"
        dgl_site(PATCH, "random_walk_pe").warn("g", problem, _MERGE)
    return call(g, k, eweight_name)


def reproduce() -> None:
    graph = dgl.graph(([0, 1], [1, 0]))
    graph.edata["w"] = torch.tensor([1.0, 0.5])
    expect_warning("reverse", lambda: dgl.HeatKernel()(graph), "a weight is quietly ignored")
