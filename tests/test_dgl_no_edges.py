import copy
import random

import pytest
import torch
from support import bare, require

dgl = require("dgl")
fn = dgl.function
pytestmark = pytest.mark.filterwarnings("ignore:The input graph for the user-defined")


class Model(torch.nn.Module):
    """User functions that fail on zero rows, keep statistics and draw random numbers."""

    def __init__(self):
        super().__init__()
        self.lstm, self.norm = torch.nn.LSTM(6, 4), torch.nn.BatchNorm1d(4)
        self.gru = torch.nn.GRU(4, 5, batch_first=True)

    def message(self, edges):
        source = edges.src["x"].view(len(edges), -1) * edges.data["w"] * random.random()
        assert edges.edges()[0].shape == (len(edges),)
        return {"m": torch.dropout(self.norm(self.lstm(source[None])[0][0]), 0.5, True)}

    def reduce(self, nodes):
        return {"y": self.gru(nodes.mailbox["m"])[1][0]}


def edgeless(nodes, device="cpu", idtype=torch.int64):
    graph = dgl.graph(([], []), num_nodes=nodes, idtype=idtype).to(device)
    graph.ndata["x"] = torch.rand(nodes, 2, 3, device=device, requires_grad=True)
    graph.edata["w"] = torch.rand(0, 1, device=device)
    return graph


METHODS = {
    "update_all": lambda g, *functions: g.update_all(*functions),
    "multi_update_all": lambda g, *functions: g.multi_update_all({"_E": functions}, "sum"),
    "pull": lambda g, *functions: g.pull(g.nodes()[:2], *functions),
    "pull_nothing": lambda g, *functions: g.pull([], *functions),
    "push": lambda g, *functions: g.push(g.nodes(), *functions),
    "send_and_recv": lambda g, *functions: g.send_and_recv(g.edges(), *functions),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("reducer", ["sum", "mean", "max", "min", "user"])
@pytest.mark.parametrize("nodes,idtype", [(0, torch.int64), (3, torch.int64), (3, torch.int32)])
def test_zero_field_zero_gradients_and_no_trace(device, method, reducer, nodes, idtype):
    graph, model = edgeless(nodes, device, idtype), Model().to(device)
    state, streams = copy.deepcopy(model.state_dict()), (torch.get_rng_state(), random.getstate())
    reduce = model.reduce if reducer == "user" else getattr(fn, reducer)("m", "y")

    METHODS[method](graph, lambda edges: model.message(edges), reduce)
    graph.ndata["y"].sum().backward()

    assert torch.equal(graph.ndata["y"].cpu(), torch.zeros(nodes, 5 if reducer == "user" else 4))
    assert set(graph.ndata) == {"x", "y"} and not graph.ndata["x"].grad.any()
    for name, parameter in model.named_parameters():
        assert (name.startswith("gru") and reducer != "user") or not parameter.grad.any()
    assert all(torch.equal(value, state[name]) for name, value in model.state_dict().items())
    assert torch.equal(torch.get_rng_state(), streams[0]) and random.getstate() == streams[1]


def test_apply_edges(device):
    graph, model = edgeless(3, device), Model().to(device)
    graph.apply_edges(model.message)
    graph.edata["m"].sum().backward()
    assert graph.edata["m"].shape == (0, 4) and not model.norm.weight.grad.any()


def test_apply_function_without_nodes():
    graph = edgeless(0)
    graph.update_all(
        fn.copy_u("x", "m"), fn.sum("m", "y"), lambda n: {"z": n.data["y"].view(len(n), -1)}
    )
    assert graph.ndata["z"].shape == (0, 6)


@pytest.mark.parametrize("method", ["update_all", "pull", "push"])
def test_an_existing_field_keeps_its_values_and_the_model_gets_gradients(method):
    graph, model, old = edgeless(3), Model(), torch.rand(3, 5)
    graph.ndata["y"] = old
    METHODS[method](graph, model.message, model.reduce)
    graph.ndata["y"].sum().backward()
    assert torch.equal(graph.ndata["y"], old)
    assert not any(parameter.grad.any() for parameter in model.parameters())


def test_a_new_field_comes_from_the_initializer():
    graph = edgeless(3)
    graph.set_n_initializer(lambda shape, dtype, ctx, ids: torch.full(shape, 7.0), "y")
    graph.update_all(fn.copy_u("x", "m"), lambda nodes: {"y": nodes.mailbox["m"].sum(1)})
    assert torch.equal(graph.ndata["y"], torch.full((3, 2, 3), 7.0))


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize("cross,expected", [("mean", [[1.5]]), ("stack", [[[0.0], [3.0]]])])
def test_an_empty_relation_counts_in_the_cross_reducer(existing, cross, expected):
    graph = dgl.heterograph({("a", "r0", "b"): ([], []), ("a", "r1", "b"): ([0, 1], [0, 0])})
    graph.nodes["a"].data["x"] = torch.tensor([[1.0], [2.0]])
    if existing:
        graph.nodes["b"].data["y"] = torch.tensor([[9.0]])
    step = (fn.copy_u("x", "m"), lambda nodes: {"y": nodes.mailbox["m"].sum(1)})
    graph.multi_update_all({"r0": step, "r1": step}, cross)
    assert graph.nodes["b"].data["y"].tolist() == expected


def test_a_function_that_brings_its_own_empty_tensor():
    graph, per_edge = edgeless(3), torch.ones(0, 1, 1)
    graph.update_all(lambda edges: {"m": edges.src["x"] * per_edge}, fn.sum("m", "y"))
    assert torch.equal(graph.ndata["y"], torch.zeros(3, 2, 3))


def test_errors_are_raised_exactly_where_upstream_calls_the_function():
    graph = edgeless(3)
    with pytest.raises(KeyError):
        graph.update_all(lambda edges: {"m": edges.src["typo"]}, fn.sum("m", "y"))
    graph.update_all(fn.copy_u("x", "m"), lambda nodes: nodes.data["typo"])
    graph.push([0], fn.copy_u("typo", "m"), fn.sum("m", "y"))
    assert set(graph.ndata) == {"x"}


def test_a_sparse_embedding_gets_a_sparse_gradient():
    require("torch", "1.10")
    graph, table = edgeless(3), torch.nn.Embedding(4, 2, sparse=True)
    graph.edata["kind"] = torch.zeros(0, dtype=torch.long)
    graph.update_all(lambda e: {"m": table(e.data["kind"]).view(len(e), -1)}, fn.sum("m", "y"))
    graph.ndata["y"].sum().backward()
    assert table.weight.grad.is_sparse


def test_graphs_with_edges_give_upstreams_result():
    def result():
        torch.manual_seed(0)
        random.seed(0)
        graph, model = dgl.graph(([0, 1, 2], [1, 2, 1])), Model()
        graph.ndata["x"], graph.edata["w"] = torch.rand(3, 2, 3), torch.rand(3, 1)
        graph.update_all(model.message, model.reduce)
        return graph.ndata["y"].tolist(), model.norm.running_mean.tolist()

    assert result() == bare(result)
