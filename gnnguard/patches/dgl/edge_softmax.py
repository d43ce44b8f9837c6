"""`edge_softmax`, the one op whose kernel does not compare its rows with the edges."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.mode import eager
from ..expect import expect_refusal
from ._errors import dgl_site
from ._internals import edge_count

PATCH = Patch(__name__)
_SITE = dgl_site(PATCH, "edge_softmax")


@PATCH.wraps("dgl.ops:edge_softmax")
def _softmax(call: Callable[..., Any], graph: Any, logits: Any, eids: Any, norm_by: Any) -> Any:
    if not eager():
        return call(graph, logits, eids, norm_by)
    if norm_by not in ("src", "dst"):
        _SITE.warn("norm_by", f'is {norm_by!r}, which counts as "dst"', 'Pass "src" or "dst"')
    is_whole = dgl.base.is_all(eids)
    if isinstance(logits, Tensor) and len(graph.etypes) == 1:
        logits = _checked("logits", logits, edge_count(graph, 0) if is_whole else eids.numel())
    elif isinstance(logits, Mapping) and is_whole:
        logits = dict(logits)
        for etype, given in logits.items():
            if graph.to_canonical_etype(etype) in graph.canonical_etypes:  # DGL skips any other
                logits[etype] = _checked(f"logits[{etype!r}]", given, graph.num_edges(etype))
    return call(graph, logits, eids, norm_by)


def _checked(name: str, logits: Tensor, edges: int) -> Tensor:
    rows = len(logits) if logits.dim() > 0 else 0
    if rows != edges:
        problem = f"has shape {list(logits.shape)}, and there are {edges} edges"
        remedy = "Give one row for each edge"
        if rows < edges:
            _SITE.refuse(
                f"{name} {problem}", remedy, kind="lengths disagree", value=list(logits.shape)
            )
        _SITE.warn(name, problem, remedy)
    # The result gets the layout of the logits, and DGL cannot write to a transposed one.
    return logits.contiguous()


def reproduce() -> None:
    graph = dgl.graph(([0, 1, 2], [1, 1, 1]))
    logits = torch.zeros(3, 1)[:2]
    expect_refusal(
        "logits", lambda: dgl.ops.edge_softmax(graph, logits), "2 logits for 3 edges are accepted"
    )
