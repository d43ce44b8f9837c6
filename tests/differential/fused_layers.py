"""Every layer that is fused, by name: how to build it for 4 columns, and how to call it."""

import torch
from support import require
from torch.nn import BatchNorm1d, LeakyReLU, Linear, ReLU, Sequential, Tanh
from torch.nn import functional as F

nn = require("torch_geometric.nn", "2.3.1")
from torch_geometric.utils import softmax  # noqa: E402


def plain(layer, x, edges, weights):
    return layer(x, edges)


def weighted(layer, x, edges, weights):
    return layer(x, edges, weights)


def bipartite(layer, x, edges, weights):
    targets = x[: len(x) // 2 + 1].flip(1)
    return layer((x, targets), torch.stack([edges[0], edges[1] // 2]))


def with_attributes(layer, x, edges, weights):
    return layer(x, edges, torch.stack([weights, weights.square()], 1))


def with_relations(layer, x, edges, weights):
    return layer(x, edges, (weights * 1000).long() % 2)


def as_labels(layer, x, edges, weights):
    return layer(x.softmax(1), edges, edge_weight=weights)


def stock(name, *arguments, call=weighted, **options):
    return lambda: getattr(nn, name)(*arguments, **options), call


EXACT = {
    "GCNConv": stock("GCNConv", 4, 3, call=plain),
    "GCNConv weighted": stock("GCNConv", 4, 9, improved=True),
    "GCNConv cached": stock("GCNConv", 4, 3, cached=True, add_self_loops=False),
    "GCNConv reversed": stock("GCNConv", 4, 3, flow="target_to_source"),
    "GCNConv raw": stock("GCNConv", 4, 1, normalize=False, add_self_loops=False),
    "SAGEConv": stock("SAGEConv", 4, 3, call=plain),
    "SAGEConv bipartite": stock("SAGEConv", 4, 3, "sum", project=True, call=bipartite),
    "GINConv": (lambda: nn.GINConv(Sequential(Linear(4, 3), Tanh()), train_eps=True), plain),
    "GraphConv": stock("GraphConv", 4, 3),
    "GraphConv mean": stock("GraphConv", 4, 3, "mean"),
    "SGConv": stock("SGConv", 4, 3, 2),
    "SSGConv": stock("SSGConv", 4, 3, 0.1, 2),
    "APPNP": stock("APPNP", 3, 0.1),
    "APPNP with dropout": stock("APPNP", 2, 0.1, 0.5),
    "LGConv": stock("LGConv"),
    "TAGConv": stock("TAGConv", 4, 3),
    "ChebConv": stock("ChebConv", 4, 3, 3),
    "GCN2Conv": stock("GCN2Conv", 4, 0.1, call=lambda layer, x, e, w: layer(x, x.cos(), e, w)),
    "GatedGraphConv": stock("GatedGraphConv", 4, 2),
    "ClusterGCNConv": stock("ClusterGCNConv", 4, 3, 0.5, call=plain),
    "SimpleConv": stock("SimpleConv", "mean", "sum"),
    "MixHopConv": stock("MixHopConv", 4, 3),
    "MFConv": stock("MFConv", 4, 3, call=plain),
    "SignedConv": stock("SignedConv", 4, 3, True, call=lambda f, x, e, w: f(x, e, e.flip(0))),
    "WLConvContinuous": stock("WLConvContinuous"),
    "LabelPropagation": stock("LabelPropagation", 2, 0.5, call=as_labels),
    "SparseLinear": (
        lambda: nn.models.linkx.SparseLinear(4000, 3),
        lambda layer, x, edges, weights: layer(edges, weights)[: len(x)] * x[:, :3],
    ),
}


class Scaled(nn.MessagePassing):
    def forward(self, x, edge_index, norm):
        return self.propagate(edge_index, x=x, norm=norm)

    def message(self, x_j, norm):
        return norm.view(-1, 1) * x_j


class ByDegree(nn.MessagePassing):
    def __init__(self):
        super().__init__("mean", node_dim=0)
        self.lin = Linear(4, 3)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x, scale=x.sum(1).sigmoid())

    def message(self, x_j, scale_i, scale_j):
        return (scale_i * scale_j)[:, None] * self.lin(x_j)

    def update(self, inputs, x):
        return inputs + x[:, :3]


class OwnEdgeConv(nn.MessagePassing):
    def __init__(self):
        super().__init__("max")
        self.mlp = Sequential(Linear(8, 5), ReLU(), Linear(5, 3))

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_i, x_j):
        joined = torch.cat([x_j - x_i, x_i], dim=1)
        return self.mlp(joined)


class OwnAttention(nn.MessagePassing):
    """As attention was written before PyG had `edge_update`."""

    def __init__(self):
        super().__init__()
        self.att = torch.nn.Parameter(torch.randn(1, 2, 4))
        self.heads = 2

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x) + self.shares.square().sum()

    def message(self, x_i, x_j, edge_index_i, size_i):
        x_i, x_j = x_i.view(-1, self.heads, 2), x_j.view(-1, self.heads, 2)
        scores = F.leaky_relu((torch.cat([x_i, x_j], dim=-1) * self.att).sum(dim=-1), 0.2)
        self.shares = softmax(scores, edge_index_i, num_nodes=size_i)
        shares = F.dropout(self.shares, 0.3, self.training)
        return (x_j * shares.unsqueeze(-1)).view(-1, 4)


def edge_conv(network, aggr="max", call=plain):
    return lambda: nn.EdgeConv(network(), aggr), call


ROUNDED = {
    "GCNConv learned": stock("GCNConv", 4, 3),
    "SAGEConv max": stock("SAGEConv", 4, 3, "max", call=plain),
    "GATConv": stock("GATConv", 4, 3, 2, dropout=0.3, call=plain),
    "GATConv bipartite": stock(
        "GATConv", (4, 4), 3, 2, False, add_self_loops=False, call=bipartite
    ),
    "GATConv with attributes": stock("GATConv", 4, 3, 2, edge_dim=2, call=with_attributes),
    "GATv2Conv": stock("GATv2Conv", 4, 3, 2, dropout=0.3, call=plain),
    "GATv2Conv shared": stock("GATv2Conv", 4, 3, share_weights=True, call=bipartite),
    "GATv2Conv with attributes": stock("GATv2Conv", 4, 3, 2, edge_dim=2, call=with_attributes),
    "TransformerConv": stock("TransformerConv", 4, 3, 2, beta=True, dropout=0.3, call=plain),
    "TransformerConv with attributes": stock(
        "TransformerConv", 4, 3, edge_dim=2, call=with_attributes
    ),
    "AGNNConv": stock("AGNNConv", call=plain),
    "LEConv": stock("LEConv", 4, 3),
    "FiLMConv": stock("FiLMConv", 4, 3, 2, call=with_relations),
    "RGCNConv": stock("RGCNConv", 4, 3, 2, call=with_relations),
    "EdgeConv": edge_conv(lambda: Sequential(Linear(8, 3), ReLU())),
    "EdgeConv bipartite": edge_conv(lambda: Linear(8, 3, bias=False), call=bipartite),
    "EdgeConv in place": edge_conv(lambda: Sequential(Linear(8, 3), LeakyReLU(0.2, inplace=True))),
    "EdgeConv mean": edge_conv(lambda: Sequential(Linear(8, 3), ReLU()), "mean"),
    "EdgeConv with BatchNorm": edge_conv(lambda: Sequential(Linear(8, 3), BatchNorm1d(3), ReLU())),
    "EdgeConv with MLP": edge_conv(lambda: nn.MLP([8, 5, 3], dropout=0.3)),
    "DynamicEdgeConv": (
        lambda: nn.DynamicEdgeConv(Sequential(Linear(8, 3), ReLU()), 3),
        lambda layer, x, edges, weights: layer(x),
    ),
    "a user's scaled rows": (Scaled, weighted),
    "a user's degrees": (ByDegree, plain),
    "a user's EdgeConv": (OwnEdgeConv, plain),
    "a user's attention": (OwnAttention, plain),
}
