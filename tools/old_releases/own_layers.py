"""Layers as users wrote them, whose pickles hold MessagePassing's own state."""

# ruff: noqa: ANN001, ANN201  (old releases of PyG read these signatures)
import torch
from torch_geometric.nn import GCNConv, MessagePassing


class OwnConv(MessagePassing):
    def __init__(self) -> None:
        super().__init__(aggr="mean", flow="target_to_source")
        self.weight = torch.nn.Parameter(torch.ones(8, 4))

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_i, x_j):
        return torch.cat([x_i, x_j], 1) @ self.weight

    def update(self, aggr_out, x):
        return aggr_out + x


class ScaledGCNConv(GCNConv):
    def __init__(self) -> None:
        super().__init__(4, 3)
        self.scale = torch.nn.Parameter(torch.ones(3))

    def forward(self, x, edge_index):
        return super().forward(x, edge_index) * self.scale
