"""EdgeConv with an edge_index of the wrong device, dtype, shape or range."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.indices import checked_edge_index
from ...guards.mode import eager, readable
from .._expect import expect_refusal

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("EdgeConv")


@PATCH.wraps("torch_geometric.nn:EdgeConv.forward")
def _forward(call: Callable[..., Tensor], self: Any, x: Any, edge_index: Any) -> Tensor:
    # A hook on propagate may still replace the edges.
    if not eager() or getattr(self, "_propagate_forward_pre_hooks", None):
        return call(self, x, edge_index)
    pair = x if isinstance(x, (tuple, list)) and len(x) == 2 else (x, x)
    if not (readable(pair[0]) and readable(pair[1]) and isinstance(edge_index, Tensor)):
        return call(self, x, edge_index)
    if edge_index.layout != torch.strided or (edge_index.is_cuda and not readable(edge_index)):
        return call(self, x, edge_index)

    sizes = [side.size(getattr(self, "node_dim", 0) if side.dim() > 1 else 0) for side in pair]
    if self.flow == "target_to_source":  # releases disagree on which side each row then indexes
        sizes = [max(sizes)] * 2
    edge_index = checked_edge_index(_ENTRY, edge_index, (sizes[0], sizes[1]), pair[0].device)
    if edge_index.dtype != torch.long and type(edge_index) is Tensor:
        edge_index = edge_index.long()  # few of upstream's reductions take narrower ids
    return call(self, x, edge_index)


def reproduce() -> None:
    from torch_geometric.nn import EdgeConv

    conv, edges = EdgeConv(torch.nn.Linear(4, 2)), torch.tensor([[0, 1], [1, 3]])
    expect_refusal("edge_index", lambda: conv(torch.ones(3, 2), edges), "node 3 of 3 is accepted")
