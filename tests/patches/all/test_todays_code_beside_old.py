"""Programs for today's releases that resemble old ones, and have to keep upstream's outcome."""

import collections
import copy
import inspect

import numpy
import pytest
import torch
from support import bare, require

pyg = require("torch_geometric", "2.3.1")
from torch_geometric import nn  # noqa: E402
from torch_geometric.data import Data, Dataset, InMemoryDataset  # noqa: E402

EDGES = torch.tensor([[0, 1, 2], [1, 2, 3]])


def partial_load(saved_by, into, keep):
    state = {key: value for key, value in saved_by.state_dict().items() if keep(key)}
    found = into.load_state_dict(state, strict=False)
    return str(found), {key: value.tolist() for key, value in into.state_dict().items()}


def sizes_in_tensors():
    x = torch.ones(4, 2)
    sums = pyg.utils.scatter(x[:3], EDGES[1], 0, EDGES.max() + 1)
    return sums.tolist(), nn.SAGEConv(2, 2)((x, x), EDGES, torch.tensor([4, 4])).tolist()


def parts_of_state_dicts():
    return [
        partial_load(nn.SAGPooling(2), nn.SAGPooling(2), lambda key: "select" not in key),
        partial_load(nn.GIN(2, 2, 1, norm="batch_norm"), nn.GIN(2, 2, 1), bool),
        partial_load(nn.GENConv(2, 2, bias=True), nn.GENConv(2, 2), bool),
    ]


def state_dicts_of_other_layers():
    with pytest.raises(RuntimeError, match="Unexpected key"):
        nn.CGConv(2).load_state_dict(nn.CGConv(2, batch_norm=True).state_dict())
    pairs = (nn.SAGEConv(2, 2), nn.GraphConv(2, 2)), (nn.SGConv(8, 2), nn.TAGConv(2, 2))
    return [str(into.load_state_dict(other.state_dict(), strict=False)) for other, into in pairs]


def probes():
    class Proxy:
        def __getattr__(self, name):
            return getattr(nn.GCNConv(2, 2), name)

    keys = Data().keys
    names = nn.GATConv.forward.__code__.co_varnames
    is_method = inspect.ismethod(keys) and str(inspect.signature(keys))
    data = Data()
    same = data.keys == data.keys, is_method and len({data.keys, data.keys}), keys.__doc__
    return hasattr(Proxy(), "weight"), "edge_attr" in names, is_method, same


def probes_under_compile():
    require("torch", "2.3")
    torch._dynamo.reset()
    conv = nn.GCNConv(2, 2)
    step = torch.compile(lambda x: x + hasattr(conv, "weight"), backend="eager")
    return step(torch.zeros(1)).item()


def mixins():
    class Passing(Dataset):
        def __getitem__(self, idx):
            return super().__getitem__(idx)

    class Stored(InMemoryDataset):
        def __init__(self):
            super().__init__()
            self.data, self.slices = self.collate([Data(x=torch.ones(1))] * 2)

    return type("Both", (Passing, Stored), {})()[1].x.tolist()


def a_default_for_aggr():
    class Layer(nn.MessagePassing):
        def forward(self, x):
            return self.propagate(EDGES, x=x)

        def aggregate(self, inputs, index, dim_size=None, aggr="max"):
            return pyg.utils.scatter(inputs, index, 0, dim_size, aggr)

    return Layer()(torch.rand(4, 1)).tolist()


def a_bad_id_between_batched_calls():
    class Layer(nn.MessagePassing):
        def forward(self, x, edges):
            return self.propagate(edges, x=x)

    layer, x = Layer(), torch.rand(8, 4, 2)
    layer(x, EDGES)
    with pytest.raises(IndexError):
        layer(x, EDGES + 3)
    return layer(x, EDGES).tolist()


def an_aggregation_that_ignores_dim():
    class Rows(nn.Aggregation):
        def forward(self, x, index=None, ptr=None, dim_size=None, dim=-2):
            return pyg.utils.scatter(x, index, 0, dim_size)

    class TwoHeads(nn.MessagePassing):
        def forward(self, x):
            return self.propagate(EDGES, x=x)

        def message(self, x_j):
            return x_j.view(-1, 2, 1)

    layer = TwoHeads(Rows())
    return layer(torch.rand(4, 2)).tolist(), layer.node_dim


def dgl_layers():
    layers = require("dgl.nn.pytorch", "1.1.3")
    trained, sage = layers.GATConv(2, 2, 1), layers.SAGEConv(2, 2, "mean")
    trained.bias.data.fill_(3)
    sage.bias = torch.nn.Parameter(torch.ones(2))
    loaded = partial_load(layers.GATConv(2, 2, 1), trained, lambda key: "bias" not in key)
    return loaded, list(copy.deepcopy(sage).state_dict())


PROGRAMS = [
    sizes_in_tensors,
    parts_of_state_dicts,
    state_dicts_of_other_layers,
    probes,
    probes_under_compile,
    mixins,
    a_default_for_aggr,
    a_bad_id_between_batched_calls,
    an_aggregation_that_ignores_dim,
    dgl_layers,
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_outcome_is_upstreams(program):
    def seeded():
        torch.manual_seed(0)
        return program()

    assert bare(seeded) == seeded()


@pytest.mark.filterwarnings("ignore:Weights only")
def test_a_dataset_that_pyg_reads_at_its_second_attempt(tmp_path):
    require("torch_geometric", "2.6")
    graph = Data(a=numpy.arange(3), b=[collections.defaultdict(list, a=[1])])
    InMemoryDataset.save([graph], str(tmp_path / "data.pt"))
    dataset = InMemoryDataset()
    dataset.load(str(tmp_path / "data.pt"))
    assert dataset[0].b == graph.b


@pytest.mark.filterwarnings("ignore")
def test_a_layer_with_an_old_attribute_compiles_in_one_graph():
    require("torch", "2.3")
    require("torch_geometric", "2.6")
    conv, x = nn.GCNConv(2, 2, normalize=False), torch.rand(4, 2)
    torch._dynamo.reset()
    compiled = torch.compile(conv, backend="eager", fullgraph=True)
    assert torch.equal(compiled(x, EDGES), conv(x, EDGES))
