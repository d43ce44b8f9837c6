"""Programs on PyG's generated models, explainers, dense pooling and less usual layers."""

import random

import pytest
import torch
from draws import FLOATS, program

PYG = "torch_geometric", "2.3.1"
LONG = [torch.long]
RELATIONS = [("a", "to", "b"), ("b", "to", "a")]


def typed_input(draw):
    counts = {"a": draw.size(1), "b": draw.size(1)}
    x = {key: draw.floats(count, 2) for key, count in counts.items()}
    edges = {
        key: draw.edges(counts[key[0]], counts[key[2]], draw.size(1), LONG) for key in RELATIONS
    }
    return x, edges


class Dropping(torch.nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.conv = conv

    def forward(self, x, edge_index):
        return torch.nn.functional.dropout(self.conv(x, edge_index), 0.5, self.training)


@program(*PYG, each=("to_hetero", "to_hetero_with_bases"))
def traced(draw, name):
    from torch_geometric import nn

    model = Dropping(nn.SAGEConv(2, 2)).train(draw.chance())
    bases = {"num_bases": 2} if "bases" in name else {}
    typed = getattr(nn, name)(model, (["a", "b"], RELATIONS), **bases)
    draw.modules.append(typed)
    return typed(*typed_input(draw))


class Readout(torch.nn.Module):
    def __init__(self, aggregation):
        super().__init__()
        self.aggregation = aggregation

    def forward(self, x, batch):
        return self.aggregation(x, batch).tanh()


@program(*PYG)
def typed_readout(draw):
    from torch_geometric import nn

    model = Readout(draw.pick(nn.MeanAggregation(), nn.SoftmaxAggregation(learn=True)))
    typed = draw.module(nn.to_hetero(model, (["a", "b"], RELATIONS), draw.pick("sum", "max")))
    x = typed_input(draw)[0]
    batch = {key: draw.batch(len(rows)) for key, rows in x.items()}
    draw.declare("pyg.to_hetero", "readout", batch["a"][-1] != batch["b"][-1])
    return typed(x, batch), typed(x, {})


@program("torch_geometric", "2.4")
def by_type(draw):
    from torch_geometric import nn

    x, edges = typed_input(draw)
    conv = draw.module(nn.HGTConv(2, 4, (["a", "b"], RELATIONS), heads=2))
    with pytest.MonkeyPatch.context() as patch:  # or PyG picks a kernel by timing both
        patch.setattr("torch_geometric.backend.use_segment_matmul", draw.chance())
        return conv(x, edges), draw.module(nn.HeteroDictLinear(2, 3, ["a", "b"]))(x)


@program(*PYG)
def sequential(draw):
    from torch_geometric import nn

    draw.declare("pyg.stale_code", "recurring name", applies=False)
    random.seed("no other program's")  # from which PyG names the generated code
    model = nn.Sequential("x, e", [(nn.SAGEConv(2, 2), "x, e -> x"), torch.nn.Tanh()])
    nodes = draw.size(1)
    return draw.module(model)(draw.floats(nodes, 2), draw.edges(nodes, dtypes=LONG))


@program(*PYG, each=("GNNExplainer", "PGExplainer"))
def explanation(draw, name):
    from torch_geometric import explain, nn

    nodes, model = draw.size(2), draw.module(nn.GCN(2, 3, 2, 2))
    x, edges = draw.floats(nodes, 2, grad=False), draw.edges(nodes, None, draw.size(1), LONG)
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    algorithm = getattr(explain, name)(1)
    explainer = explain.Explainer(model, algorithm, "phenomenon", config, edge_mask_type="object")
    wanted = {"target": draw.randint(2, nodes), "index": 0}
    if name == "PGExplainer":
        algorithm.train(0, model, x, edges, **wanted)
    mask = explainer(x, edges, **wanted).edge_mask.detach()
    masked = explainer.get_masked_prediction(x, edges, edge_mask=mask)
    return mask, masked.detach(), model.training, explainer.get_prediction(x, edges)


@program(*PYG, each=("dense_mincut_pool", "DMoNPooling"))
def dense_pooling(draw, name):
    from torch_geometric import nn

    nodes, dtype = draw.size(2), draw.pick(*FLOATS)
    x = draw.floats(2, nodes, 3, dtype=dtype)
    adj = draw.floats(2, nodes, nodes, dtype=dtype, low=0.1)
    mask = draw.maybe((torch.arange(nodes) < draw.size(2)).repeat(2, 1))
    if name == "DMoNPooling":
        return draw.module(nn.DMoNPooling(3, 2).to(dtype))(x, adj, mask)
    return nn.dense_mincut_pool(x, adj, draw.floats(2, nodes, 2, dtype=dtype), mask)


@program(*PYG)
def diff_pool(draw):
    from torch_geometric import nn

    nodes, dtype = draw.size(2), draw.pick(torch.float16, torch.float32)
    return nn.dense_diff_pool(*(draw.floats(nodes, size, dtype=dtype) for size in (3, nodes, 2)))


@program(*PYG)
def statistics_in_half(draw):
    from torch_geometric import nn

    nodes, dtype = draw.size(2), draw.pick(torch.float16, torch.float16, torch.float32)
    x, batch = draw.floats(nodes, 2, dtype=dtype), draw.batch(nodes, gaps=False)
    norms = nn.GraphNorm(2), nn.GraphSizeNorm(), nn.LayerNorm(2), nn.PairNorm()
    tracking = nn.InstanceNorm(2, track_running_stats=True)
    pools = nn.StdAggregation(), nn.MultiAggregation(["mean", "var"])
    return [draw.module(each.to(dtype))(x, batch) for each in (*norms, tracking, *pools)]


# The release that brought each, and its arguments.
LAYERS = {
    "MFConv": ("2.3.1", (3, 2)),
    "ClusterGCNConv": ("2.3.1", (3, 2)),
    "FeaStConv": ("2.3.1", (3, 2, 2)),
    "PANConv": ("2.3.1", (3, 2, 2)),
    "MemPooling": ("2.3.1", (3, 2, 2, 2)),
    "LCMAggregation": ("2.4", (3, 2)),
    "ClusterPooling": ("2.6", (3,)),
}


def rare_layer(draw, name):
    from torch_geometric import nn

    layer, nodes = draw.module(getattr(nn, name)(*LAYERS[name][1])), draw.size(1)
    x, edges, batch = draw.floats(nodes, 3), draw.edges(nodes, dtypes=LONG), draw.batch(nodes)
    with torch.autocast("cpu", enabled=draw.chance(0.3)):
        if name in ("MemPooling", "LCMAggregation"):
            return layer(x, batch)
        if name == "ClusterPooling":
            return layer(x, edges, batch)[:3]
        return layer(x, edges)[0] if name == "PANConv" else layer(x, edges)


for _name, (_since, _) in LAYERS.items():
    program("torch_geometric", _since, [_name])(rare_layer)


@program(*PYG)
def interpolation(draw):
    from torch_geometric import nn

    known, wanted = (draw.floats(draw.size(1), 3, grad=False) for _ in range(2))
    return nn.knn_interpolate(draw.floats(len(known), 2), known, wanted)


@program(*PYG)
def sparse_product(draw):
    from torch_geometric import utils

    nodes = draw.size(1)
    convert = draw.pick(utils.to_torch_coo_tensor, utils.to_torch_csr_tensor)
    matrix = convert(draw.edges(nodes, count=draw.size(1), dtypes=LONG), size=nodes)
    return utils.spmm(matrix, draw.floats(nodes, 2), draw.pick("sum", "mean"))


@program("torch_geometric", "2.7")
def typed_embeddings(draw):
    from torch_geometric import nn, utils

    relation, nodes = ("a", "to", "a"), draw.size(1)
    model = draw.module(nn.HeteroConv({relation: nn.SAGEConv(2, 2)}))
    given = {"a": draw.floats(nodes, 2)}, {relation: draw.edges(nodes, dtypes=[torch.long])}
    return utils.get_embeddings_hetero(model, None, *given), model.training
