"""Every conv layer that takes (x, edge_index) names a bad id, and accepts good ones."""

import copy
import inspect
import random

import pytest
import torch
from support import bare, refused, require, warned

import gnnguard

require("torch_geometric", "2.3.1")
from torch_geometric import nn  # noqa: E402

Linear = torch.nn.Linear
CONSTRUCTOR = {
    **dict.fromkeys(["in_channels", "channels", "num_bases"], 4),
    **dict.fromkeys(
        [
            "K",
            "num_layers",
            "num_relations",
            "dim",
            "kernel_size",
            "edge_dim",
            "num_edge_types",
            "edge_type_emb_dim",
            "edge_attr_emb_dim",
            "num_node_types",
            "hidden_channels",
            "filter_size",
        ],
        2,
    ),
    "alpha": 0.5,
    "nn": Linear(4, 4),
    "out_channels": 8,
    "aggregators": ["mean"],
    "scalers": ["identity"],
    "deg": torch.ones(3),
    "conv": None,
    "first_aggr": True,
    "mlp_h": Linear(4, 4),
    "mlp_f": Linear(4, 4),
    "mlp_g": Linear(4, 4),
}
LAYERS = [
    name
    for name, layer in vars(nn.conv).items()
    if inspect.isclass(layer)
    and "edge_index" in inspect.signature(layer.forward).parameters
    and "CuGraph" not in name
]


def required(function):
    return [
        p.name
        for p in inspect.signature(function).parameters.values()
        if p.default is p.empty and p.kind == p.POSITIONAL_OR_KEYWORD
    ]


def made(name, device, **special):
    kind = getattr(nn.conv, name)
    given = {**CONSTRUCTOR, "conv": nn.GCNConv(4, 4), **special}
    try:
        return copy.deepcopy(kind(**{key: given[key] for key in required(kind)})).to(device)
    except ImportError as error:
        pytest.skip(str(error))


# What a layer needs in order to run: its own arguments, and those of `forward`.
TO_RUN = {
    "DNAConv": ({}, {"x": torch.ones(40, 2, 4)}),
    "NNConv": ({"nn": Linear(4, 32)}, {"edge_attr": torch.ones(160, 4)}),
    "ECConv": ({"nn": Linear(4, 32)}, {"edge_attr": torch.ones(160, 4)}),
    "GINEConv": ({}, {"edge_attr": torch.ones(160, 4)}),
    "GMMConv": ({}, {"edge_attr": torch.ones(160, 2)}),
    "HEATConv": ({}, {"edge_attr": torch.ones(160, 2)}),
    "EdgeConv": ({"nn": Linear(8, 4)}, {}),
    "PointGNNConv": ({"mlp_h": Linear(4, 3), "mlp_f": Linear(7, 4)}, {}),
    "WLConv": ({}, {"x": torch.arange(40)}),
}


# PANConv and SplineConv do not run on bare PyG, and MeshCNNConv makes its messages on the CPU.
@pytest.mark.tooling
@pytest.mark.parametrize("name", sorted({*LAYERS} - {"PANConv", "SplineConv", "MeshCNNConv"}))
def test_no_layer_has_an_added_sync(name, card):
    special, inputs = TO_RUN.get(name, ({}, {}))
    layer, ids = made(name, "cuda", **special), torch.arange(160)
    usual = {
        **dict.fromkeys(required(layer.forward), torch.ones(40, 4)),
        **dict.fromkeys(["pos", "normal"], torch.rand(40, 3)),
        "edge_index": torch.stack([(ids // 4 + ids % 4 + 1) % 40, ids // 4]),
        "edge_type": ids % getattr(layer, "num_relations", 2),
        "node_type": ids[:40] % 2,
    }
    takes = inspect.signature(layer.forward).parameters
    inputs = {key: value.cuda() for key, value in {**usual, **inputs}.items() if key in takes}

    def step():
        random.seed(0)
        out = layer(**inputs)
        if out.requires_grad:
            out.sum().backward()

    step()
    assert card.syncs(step) <= bare(lambda: card.syncs(step))


@pytest.mark.parametrize("name", LAYERS)
def test_sweep(name, device):
    layer = made(name, device)
    inputs = dict.fromkeys(required(layer.forward), torch.ones(3, 4, device=device))
    if name in ("GINEConv", "GMMConv", "NNConv", "ECConv", "SplineConv"):
        inputs["edge_attr"] = torch.ones(
            2, 2 if name in ("GMMConv", "SplineConv") else 4, device=device
        )
    for edges in (
        [[0, 1], [1, 3]],
        [[3, 1], [1, 0]],
        [[0, -1], [1, 2]],
        [[0, 1], [1, 2], [2, 0], [0, 0]],
        [[0.5, 0.0], [1.0, 2.0]],
    ):
        with pytest.raises((gnnguard.GuardError, ImportError), match=r"edge_index|torch-sparse"):
            layer(**{**inputs, "edge_index": torch.tensor(edges, device=device)})


class GlobalIds(nn.SimpleConv):
    def propagate(self, edge_index, size=None, **arguments):
        return super().propagate(edge_index - 100, size=size, **arguments)


def test_legal_input_that_looks_out_of_range():
    x, wide = torch.rand(3, 4), torch.tensor([[0, 1, 2], [5, 6, 6]])
    calls = [
        (nn.HypergraphConv(4, 2), (x, wide)),
        (nn.GINConv(Linear(4, 2)), ((x, None), wide, (3, 7))),
        (nn.GATConv((4, 4), 2), ((x, torch.rand(7, 4)), wide)),
        (nn.GCNConv(4, 2), (torch.rand(2, 7, 4), wide)),
        (nn.SimpleConv(node_dim=-1), (torch.rand(2, 7), wide)),
        (nn.GCNConv(4, 2), (x, torch.tensor([[0, 9], [1, 9]]))),  # it drops the self-loop
        (GlobalIds(), (x, torch.tensor([[100], [101]]))),
    ]
    for layer, arguments in calls:
        assert torch.equal(
            layer(*arguments), bare(lambda layer=layer, arguments=arguments: layer(*arguments))
        )


def test_companions_of_edge_index():
    x, edges = torch.ones(3, 4), torch.tensor([[0, 1], [1, 0]])
    with refused(r"edge_type\[1\] is 2"):
        nn.FastRGCNConv(4, 4, 2)(x, edges, torch.tensor([0, 2]))
    conv = nn.RGCNConv(4, 4, 2, num_blocks=2)
    with warned(r"edge_type\[1\] is 2"):
        skipping = conv(x, edges, torch.tensor([0, 2]))
    assert torch.equal(skipping, conv(x, edges[:, :1], torch.tensor([0])))
    with refused("edge_weight has 3 rows"):
        nn.GraphConv(4, 4)(x, edges, torch.ones(3))
    with refused(r"edge_weight\[0\] is -3"):
        nn.GCNConv(4, 4)(x, edges, torch.tensor([-3.0, 1.0]))
    assert nn.GCNConv(4, 4)(x, edges, torch.tensor([-0.5, 1.0])).isfinite().all()


def test_a_layer_of_the_users_own(device):
    class Sum(nn.MessagePassing):
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x)

    for edges in ([[0], [3]], [[3], [0]], [[0], [-1]]):
        with pytest.raises((IndexError, ValueError), match="edge_index"):
            Sum()(torch.ones(3, 1, device=device), torch.tensor(edges, device=device))
