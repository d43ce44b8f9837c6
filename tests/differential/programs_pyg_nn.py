"""Programs on PyG's layers, aggregations and norms."""

import importlib

import torch
from draws import FLOATS, program
from support import older

from gnnguard.core.hooks import is_installed

NAN = float("nan")
PYG = "torch_geometric", "2.3.1"
Linear = torch.nn.Linear
LAYERS = {
    **dict.fromkeys(("GCNConv", "SAGEConv", "GraphConv", "GATConv", "TransformerConv"), (3, 2)),
    **dict.fromkeys(("TAGConv", "SGConv", "ARMAConv", "LEConv", "HypergraphConv"), (3, 2)),
    **dict.fromkeys(("ChebConv", "RGCNConv", "FastRGCNConv"), (3, 2, 2)),
    **dict.fromkeys(("TopKPooling", "SAGPooling"), (3,)),
    "APPNP": (2, 0.1),
    "AGNNConv": (),
}
AGGREGATIONS = {
    **dict.fromkeys(("Sum", "Mean", "Max", "Mul", "Std", "Softmax", "Median"), ()),
    "Quantile": ([0.0, 0.7],),
    "LSTM": (2, 3),
    "Multi": (["sum", "min"],),
}
NORMS = {
    **dict.fromkeys(("BatchNorm", "InstanceNorm", "LayerNorm", "GraphNorm"), (2,)),
    **dict.fromkeys(("GraphSizeNorm", "PairNorm", "MeanSubtractionNorm"), ()),
    "DiffGroupNorm": (2, 2),
}


@program("torch_geometric", "2.0", each=LAYERS)
def layer(draw, name):
    from torch_geometric import nn

    dtype, nodes = draw.pick(*FLOATS), draw.size(1)
    conv = draw.module(getattr(nn, name)(*LAYERS[name]).to(dtype))
    x, edges = draw.floats(nodes, 3, dtype=dtype, special=(NAN,)), draw.edges(nodes)
    if "RGCN" in name:
        return conv(x, edges, draw.ids(2, edges.size(1), [torch.long]))
    if name in ("SAGEConv", "GraphConv", "GATConv") and draw.chance():
        targets = draw.floats(draw.size(1), 3, dtype=dtype)
        return conv((x, targets), draw.edges(nodes, len(targets)))
    weighted = (
        name in ("GCNConv", "GraphConv", "TAGConv", "SGConv", "ChebConv", "APPNP") and draw.chance()
    )
    return conv(x, edges, *[draw.floats(edges.size(1), dtype=dtype, low=0.0)] * weighted)


@program(*PYG)
def edge_update(draw):
    """By the method that a layer has if PyG generates none for it."""
    from torch_geometric import nn

    conv, nodes = nn.GATConv(3, 2), draw.size(1)
    given = {"alpha": (draw.floats(nodes, 1), draw.floats(nodes, 1)), "edge_attr": None}
    return nn.MessagePassing.edge_updater(conv, draw.edges(nodes), **given)


class Noisy(torch.nn.Module):
    """Takes zero rows, and leaves a trace of each call."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def forward(self, rows):
        self.seen.append(list(rows.shape))
        return rows * torch.rand(1)


@program("torch_geometric", "2.0")
def edge_conv(draw):
    from torch_geometric import nn

    noisy, nodes = Noisy(), draw.size(1)
    network = torch.nn.Sequential(Linear(6, 2), noisy, torch.nn.BatchNorm1d(2))
    conv = draw.module(nn.EdgeConv(network, draw.pick("add", "mean", "max")))
    edges = draw.edges(nodes, count=draw.pick(0, 0, 5))
    draw.declare(
        "pyg.edge_conv_no_edges",
        "old torch",
        edges.numel() == 0 and older("torch_geometric", "2.1"),
    )
    # BatchNorm gives exact zeros for equal rows.
    draw.declare(
        "pyg.reductions",
        "zero",
        conv.aggr == "max" and 0 < edges.unique(dim=1).size(1) < 3 if edges.numel() else False,
    )
    return conv(draw.floats(nodes, 3), edges), noisy.seen


@program(*PYG, each=("DynamicEdgeConv", "GravNetConv", "XConv", "GPSConv"))
def layer_by_batch(draw, name):
    from torch_geometric import nn

    arguments = {
        "DynamicEdgeConv": (Linear(8, 4), 3),
        "GravNetConv": (4, 4, 2, 3, 3),
        "XConv": (4, 4, 4, 3, 2),
        "GPSConv": (4, nn.GCNConv(4, 4)),
    }
    conv, x = draw.module(getattr(nn, name)(*arguments[name])), draw.floats(12, 4)
    more = {"XConv": [x], "GPSConv": [draw.edges(4)]}.get(name, [])
    return conv(x, *more, draw.maybe(draw.strided(torch.arange(12) // draw.pick(4, 6))))


@program(*PYG, each=AGGREGATIONS)
def aggregation(draw, name):
    from torch_geometric.nn import aggr

    aggregate = draw.module(getattr(aggr, f"{name}Aggregation")(*AGGREGATIONS[name]))
    x = draw.floats(draw.size(), 2, special=(NAN, 0.5))
    if draw.chance(0.2) and len(x) > 0:
        picks_nan = name in ("Max", "Multi") and bool(x.isnan().any())
        draw.declare("scatter.gradients", "degenerate", picks_nan and is_installed("torch_scatter"))
        return aggregate(x, ptr=draw.pointers(len(x)).contiguous())
    index = draw.ids(3, len(x), ordered=name == "LSTM")
    return aggregate(x, index if draw.chance(0.8) else None, dim_size=draw.maybe(4))


@program(*PYG, each=NORMS)
def norm(draw, name):
    from torch_geometric import nn

    tracks = {"track_running_stats": draw.chance()} if name == "InstanceNorm" else {}
    layer = draw.module(getattr(nn, name)(*NORMS[name], **tracks))
    x = draw.floats(draw.size(), 2, special=(NAN,))
    draw.declare("pyg.empty_graphs", "statistics", any(tracks.values()) and len(x) == 0)
    if name in ("BatchNorm", "DiffGroupNorm"):
        return layer(x)
    return layer(x, draw.maybe(draw.batch(len(x), gaps=not any(tracks.values()))))


@program("torch_geometric", "2.3.1")
def u_net(draw):
    nodes = draw.size(2)
    model = draw.module(importlib.import_module("torch_geometric.nn").GraphUNet(2, 3, 2, depth=1))
    return model(draw.floats(nodes, 2), draw.edges(nodes, count=draw.size(1), dtypes=[torch.long]))


@program("torch_geometric", "2.3.1")
def clusterings(draw):
    nn, nodes = importlib.import_module("torch_geometric.nn"), draw.size(2)
    edges = draw.edges(nodes, count=draw.size(1), dtypes=[torch.long])
    pos = draw.floats(nodes, 2, grad=False)
    return nn.graclus(edges, None, nodes), nn.voxel_grid(pos, 0.3, draw.maybe(draw.batch(nodes)))


def _adjacency(draw):
    pyg, nodes = importlib.import_module("torch_geometric"), draw.size(1)
    edges = draw.edges(nodes, count=draw.size(1), dtypes=[torch.long])
    weight = draw.maybe(draw.floats(edges.size(1), grad=False, low=0.1))
    data = pyg.data.Data(edge_index=edges, edge_weight=weight, num_nodes=nodes)
    return pyg.transforms.ToSparseTensor()(data).adj_t


@program("torch_geometric", "2.3.1")
def sparse_adjacency(draw):
    adj = _adjacency(draw)
    layer = draw.module(importlib.import_module("torch_geometric.nn").SAGEConv(2, 2))
    return adj.to_dense(), layer(draw.floats(adj.size(0), 2), adj)


@program("torch_geometric", "2.3.1")
def methods_that_sparse_tensor_has_too(draw):
    adj, first = _adjacency(draw), torch.tensor([0])
    method = draw.pick(
        lambda: adj.sum(),
        lambda: adj * 2,
        lambda: adj + adj,
        lambda: adj[0],
        lambda: adj.matmul(draw.floats(adj.size(0), 2)),
        lambda: adj.to(torch.float64).index_select(0, first),
        lambda: adj.narrow(0, 0, 1),
        lambda: adj.permute((1, 0)),
        lambda: adj.coalesce(),
    )
    result = method()
    return result if torch.is_tensor(result) else result.to_dense()


@program("torch_geometric", "2.4")
def partitions(draw):
    pyg, ids = importlib.import_module("torch_geometric"), torch.arange(draw.size(3))
    ring = pyg.utils.to_undirected(torch.stack([ids, ids.roll(1)]))
    data = pyg.data.Data(edge_index=ring, num_nodes=len(ids))
    return pyg.loader.ClusterData(data, draw.pick(2, len(ids)), log=False).partition.node_perm


@program("torch_geometric", "2.3.1")
def asa_pooling(draw):
    nodes = draw.size(2)
    pool = draw.module(importlib.import_module("torch_geometric.nn").ASAPooling(2))
    edges = draw.edges(nodes, count=draw.size(1), dtypes=[torch.long])
    return pool(draw.floats(nodes, 2, grad=False), edges)[0].detach()
