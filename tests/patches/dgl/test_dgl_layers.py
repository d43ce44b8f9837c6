"""Every graph layer of dgl.nn gives the shape on an empty graph that it gives on a full one."""

import inspect

import pytest
import torch
from support import require

require("dgl", "1.1.3")
dgl, nn = require("dgl"), require("dgl.nn")
Linear = torch.nn.Linear
# Name -> constructor arguments, and a letter for each input: node features, edge features,
# node types, edge types, edge weights.
LAYERS = {
    **dict.fromkeys(["GraphConv", "TAGConv", "SGConv", "EdgeConv"], ((4, 4), "n")),
    **dict.fromkeys(["GATConv", "GATv2Conv", "DotGatConv", "ChebConv"], ((4, 3, 2), "n")),
    **dict.fromkeys(["AGNNConv", "GINConv", "SumPooling", "AvgPooling", "MaxPooling"], ((), "n")),
    **{f"SAGEConv {how}": ((4, 3, how), "n") for how in ("mean", "gcn", "pool", "lstm")},
    "EGATConv": ((4, 4, 3, 3, 2), "ne"),
    "EdgeGATConv": ((4, 4, 3, 2), "ne"),
    "RelGraphConv": ((4, 3, 2), "nE"),
    "APPNPConv": ((2, 0.5), "n"),
    "GINEConv": ((), "ne"),
    "GatedGraphConv": ((4, 4, 2, 2), "nE"),
    "GatedGCNConv": ((4, 4, 4), "ne"),
    "GMMConv": ((4, 3, 4, 2), "ne"),
    "NNConv": ((4, 3, Linear(4, 12), "max"), "ne"),
    "CFConv": ((4, 4, 3, 3), "ne"),
    "GCN2Conv": ((4, 1), "nn"),
    "HGTConv": ((4, 2, 2, 2, 2), "nNE"),
    "EGNNConv": ((4, 3, 3), "nn"),
    "PNAConv": ((4, 4, ["mean", "max", "std"], ["identity"], 1.0), "n"),
    "DGNConv": ((4, 4, ["sum"], ["identity"], 1.0), "n"),
    "TWIRLSConv": ((4, 3, 3, 2), "n"),
    "AtomicConv": ((torch.ones(2),) * 3, "nd"),
    "EdgeWeightNorm": ((), "w"),
    "SortPooling": ((2,), "n"),
    "GlobalAttentionPooling": ((Linear(4, 1),), "n"),
    "Set2Set": ((4, 2, 1), "n"),
    "SetTransformerEncoder": ((4, 2, 2, 3), "n"),
    "SetTransformerDecoder": ((4, 2, 2, 3, 1, 2), "n"),
    "WeightAndSum": ((4,), "n"),
}
BIPARTITE = [
    n
    for n in LAYERS
    if n.split()[0]
    in (
        "GraphConv",
        "EdgeConv",
        "GATConv",
        "GATv2Conv",
        "DotGatConv",
        "AGNNConv",
        "GINConv",
        "SAGEConv",
        "EGATConv",
        "EdgeGATConv",
        "GINEConv",
        "GMMConv",
        "NNConv",
    )
]


def run(name, graph):
    arguments, letters = LAYERS[name]
    if not hasattr(nn, name.split()[0]):
        pytest.skip("not in this DGL")
    layer = getattr(nn, name.split()[0])
    options = {
        key: True
        for key in ("allow_zero_in_degree", "residual")
        if key in inspect.signature(layer).parameters
    }
    if name == "DotGatConv" and graph.is_block:
        arguments = ((4, 4), *arguments[1:])
    if name == "DGNConv":
        graph.ndata["eig"] = torch.ones(graph.num_nodes(), 1)
    nodes, edges = graph.num_src_nodes(), graph.num_edges()
    x = torch.rand(nodes, 1 if name == "AtomicConv" else 4, requires_grad=True)
    inputs = {
        "n": (x, x[: graph.num_dst_nodes()]) if graph.is_block else x,
        "e": torch.rand(edges, 4),
        "N": torch.zeros(nodes, dtype=torch.long),
        "E": torch.zeros(edges, dtype=torch.long),
        "w": torch.ones(edges),
        "d": torch.ones(edges, 1),
    }
    out = layer(*arguments, **options)(
        graph,
        *(inputs[letter] for letter in letters),
        **({"lambda_max": [2]} if name == "ChebConv" else {}),
    )
    return out[0] if isinstance(out, tuple) else out


def assert_like_a_full_graph(name, graph):
    full, out = (
        run(name, dgl.graph((torch.arange(14) % 7, torch.arange(14) // 2))),
        run(name, graph),
    )
    rows = {7: graph.num_dst_nodes(), 14: 0}.get(len(full), len(full))
    assert out.shape == (rows, *full.shape[1:]) and out.isfinite().all()
    if out.requires_grad:
        out.sum().backward()


@pytest.mark.filterwarnings("ignore:The input graph")
@pytest.mark.parametrize("nodes", [0, 3])
@pytest.mark.parametrize("name", LAYERS)
def test_no_edges(name, nodes):
    if (name, nodes) == ("EGATConv", 3):
        pytest.skip("it refuses nodes without edges on purpose, and has no switch")
    assert_like_a_full_graph(name, dgl.graph(([], []), num_nodes=nodes))


@pytest.mark.parametrize("name", BIPARTITE)
def test_no_target_nodes(name):
    assert_like_a_full_graph(name, dgl.create_block(([], []), 3, 0))


def test_label_propagation_without_nodes():
    labels = torch.zeros(0, dtype=torch.long)
    assert nn.LabelPropagation(2, 0.5)(dgl.graph(([], [])), labels).shape == (0, 0)


def test_a_dense_transformer_without_nodes():
    nodes, pairs = torch.ones(2, 0, 4), torch.ones(2, 0, 0, 3)
    assert [out.shape for out in nn.EGTLayer(4, 3, 2, 0)(nodes, pairs)] == [
        nodes.shape,
        pairs.shape,
    ]
