"""Formulas that are wrong, and that trained models depend on. Their results stay."""

from __future__ import annotations

from typing import Any, Callable

import torch

from ...core.patch import Patch
from ...guards.mode import readable
from ..expect import expect_warning

PATCH = Patch(__name__)
_WALKS = PATCH.site("AddRandomWalkPE")


@PATCH.wraps("torch_geometric.nn.conv.gcn_conv:gcn_norm")
def _gcn_norm(
    call: Callable[..., Any],
    edge_index: Any,
    edge_weight: Any,
    num_nodes: Any,
    improved: bool,
    add_self_loops: bool,
    flow: str,
    dtype: Any,
) -> Any:
    if improved and add_self_loops and edge_weight is None and readable(edge_index):
        PATCH.site("GCNConv").warn(
            "improved=True",
            "has no effect without edge weights",
            "Pass edge_weight=torch.ones(num_edges), or drop it if the model is already trained",
        )
    return call(edge_index, edge_weight, num_nodes, improved, add_self_loops, flow, dtype)


@PATCH.wraps("torch_geometric.transforms:AddRandomWalkPE.forward|__call__")
def _walks(call: Callable[..., Any], self: Any, data: Any) -> Any:
    result = call(self, data)
    weights = data.edge_weight
    counts = self.walk_length > 1 or data.has_self_loops()
    if (
        PATCH.holds("walks_ignore_weights")
        and readable(weights)
        and counts
        and (weights != 1).any()
    ):
        _WALKS.warn(
            "edge_weight",
            "is in each degree but not in the steps, so the encodings are no probabilities",
            "Keep the weights under another name to get those of the unweighted graph",
        )
    return result


def reproduce() -> None:
    from torch_geometric.nn import GCNConv

    conv, edges = GCNConv(1, 1, improved=True), torch.tensor([[0], [1]])
    expect_warning("improved", lambda: conv(torch.ones(2, 1), edges), "improved=True is ignored")
