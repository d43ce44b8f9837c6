import contextlib
import copy
import random
import runpy
import sys
import warnings

import pytest
import torch
from support import REAL_GPU, bare, older, require

dgl = require("dgl")
fn = dgl.function
pytestmark = pytest.mark.filterwarnings("ignore:The input graph for the user-defined")


@pytest.fixture(params=["cpu", REAL_GPU])
def device(request):
    try:
        return dgl.graph(([0], [0])).to(request.param).device
    except dgl.DGLError:
        pytest.skip("this DGL is built for the CPU")


class Model(torch.nn.Module):
    """User functions that fail on zero rows, keep statistics and draw random numbers."""

    def __init__(self):
        super().__init__()
        self.lstm, self.norm = torch.nn.LSTM(6, 4), torch.nn.BatchNorm1d(4)
        self.gru = torch.nn.GRU(4, 5, batch_first=True)

    def message(self, edges):
        source = edges.src["x"].view(len(edges), -1) * edges.data["w"] * random.random()
        assert edges.edges()[0].shape == (0,) or len(edges.edges()[0]) == len(edges)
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
    # Upstream calls the message function itself here, so what that does stays done.
    called = method in ("update_all", "multi_update_all") or (method == "pull" and nodes > 0)
    if older("torch", "1.13") and (reducer == "user" or not called):
        pytest.skip("this torch cannot run these functions on zero rows")
    graph, model = edgeless(nodes, device, idtype), Model().to(device)
    state, streams = copy.deepcopy(model.state_dict()), (torch.get_rng_state(), random.getstate())
    reduce = model.reduce if reducer == "user" else getattr(fn, reducer)("m", "y")

    METHODS[method](graph, lambda edges: model.message(edges), reduce)
    graph.ndata["y"].sum().backward()

    assert torch.equal(graph.ndata["y"].cpu(), torch.zeros(nodes, 5 if reducer == "user" else 4))
    assert set(graph.ndata) == {"x", "y"} and not graph.ndata["x"].grad.any()
    for name, parameter in model.named_parameters():
        assert (name.startswith("gru") and reducer != "user") or not parameter.grad.any()
    changed = {name for name, value in model.state_dict().items() if not value.equal(state[name])}
    assert changed <= ({"norm.num_batches_tracked"} if called else set())
    assert torch.equal(torch.get_rng_state(), streams[0])
    assert called or random.getstate() == streams[1]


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
def test_an_existing_field_is_tied_to_the_model_only_in_distributed_training(method, monkeypatch):
    require("torch", "1.13")
    graph, model, old = edgeless(3), Model(), torch.rand(3, 5)
    graph.ndata["y"] = old
    METHODS[method](graph, model.message, model.reduce)
    assert graph.ndata["y"] is old
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    METHODS[method](graph, model.message, model.reduce)
    graph.ndata["y"].sum().backward()
    assert torch.equal(graph.ndata["y"], old)
    assert not any(parameter.grad.any() for parameter in model.parameters())


@pytest.mark.parametrize("needs_rows", [False, True])
def test_no_function_gets_the_id_of_a_node_that_was_not_selected(needs_rows):
    graph, visited = edgeless(3), torch.zeros(3, dtype=torch.bool)

    def mark(nodes):
        visited[nodes.nodes()] = True
        return {"y": nodes.data["x"] - nodes.data["x"][0] if needs_rows else nodes.data["x"]}

    graph.pull([], fn.copy_u("x", "m"), fn.sum("m", "y"), mark)
    graph.apply_nodes(mark, graph.nodes()[:0])
    assert not visited.any()


def test_a_call_that_upstream_leaves_out_never_gets_dummy_rows():
    graph, seen = edgeless(3), []

    def first_row(batch):
        seen.append(len(batch))
        return {"m": (batch.src if hasattr(batch, "src") else batch.data)["x"][0]}

    graph.update_all(fn.copy_u("x", "m"), first_row)
    graph.push([0], first_row, fn.sum("m", "y"))
    assert seen == [0, 0] and set(graph.ndata) == {"x"}


def test_an_apply_function_finds_a_silent_reducers_field_only_if_it_insists():
    graph, step = edgeless(3), (fn.copy_u("x", "m"), lambda n: {"y": n.mailbox["m"].sum(1)})
    graph.update_all(*step, lambda n: {"z": n.data.get("y", torch.ones(3)) + ("y" in n.data)})
    assert graph.ndata["z"].tolist() == [1, 1, 1]
    graph.update_all(*step, lambda n: {"z": n.data["y"] + 2})
    assert torch.equal(graph.ndata["z"], torch.full((3, 2, 3), 2.0))


def test_an_empty_relation_takes_no_part_in_a_maximum():
    graph = dgl.heterograph({("a", "r0", "b"): ([], []), ("a", "r1", "b"): ([0], [0])})
    graph.nodes["a"].data["x"] = torch.tensor([[-4.0]])
    step = (fn.copy_u("x", "m"), lambda nodes: {"y": nodes.mailbox["m"].sum(1)})
    graph.multi_update_all({"r0": step, "r1": step}, "max")
    assert graph.nodes["b"].data["y"].item() == -4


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


LOOKUP_ERRORS = (KeyError, AttributeError)


def catches_by_a_name(data):
    try:
        return data["y"]
    except LOOKUP_ERRORS:
        return data["x"]


def suppresses(data):
    with contextlib.suppress(LookupError):
        return data["y"]
    return data["x"]


@contextlib.contextmanager
def optional():
    with contextlib.suppress(KeyError):
        yield


def catches_in_a_context_manager(data):
    with optional():
        return data["y"]
    return data["x"]


def suppresses_by_another_name(data, ignoring=contextlib.suppress):
    with ignoring(KeyError):
        return data["y"]
    return data["x"]


def pops(data):
    return data.pop("y", data["x"]) + data.pop("y", default=0)


def sets_a_default(data):
    return data.setdefault("y", data["x"])


def catches_something_else(data):
    try:
        data["x"]
    except KeyError:
        raise Exception("no features") from None
    try:
        with torch.no_grad():
            return data["y"]
    except ValueError:
        return data["x"]


@pytest.mark.parametrize(
    "read",
    [
        catches_by_a_name,
        suppresses,
        catches_in_a_context_manager,
        suppresses_by_another_name,
        pops,
        sets_a_default,
        catches_something_else,
    ],
)
def test_an_apply_function_gets_the_key_error_that_it_catches(read):
    graph, step = edgeless(3), (fn.copy_u("x", "m"), lambda n: {"y": n.mailbox["m"].sum(1)})
    graph.update_all(*step, lambda nodes: {"z": read(nodes.data)})
    assert torch.equal(graph.ndata["z"], graph.ndata["x"] * (read is not catches_something_else))


@pytest.mark.parametrize("has_source", [False, True])
@pytest.mark.parametrize("clause", ["except", "except* KeyError"])
def test_handlers_are_found_quietly_in_any_source(clause, has_source, tmp_path):
    if "*" in clause and sys.version_info < (3, 11):
        pytest.skip("needs Python 3.11")
    script = tmp_path / "model.py"
    script.write_text(
        "DIGIT = '\\d'\ndef apply(nodes):\n try:\n  z = nodes.data['y']\n"
        f" {clause}:\n  z = nodes.data['x']\n return dict(z=z)\n"
    )
    graph, step = edgeless(3), (fn.copy_u("x", "m"), lambda n: {"y": n.mailbox["m"].sum(1)})
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        apply = runpy.run_path(str(script))["apply"]
        if not has_source:
            script.unlink()
        seen.clear()
        graph.update_all(*step, apply)
    assert torch.equal(graph.ndata["z"], graph.ndata["x"])
    assert not [warning for warning in seen if "escape" in str(warning.message)]


def test_a_silent_reducer_that_scales_and_reshapes():
    def reduce(nodes):
        messages = nodes.mailbox["m"]
        return {"y": messages.reshape(shape=(len(nodes), -1)) / messages.amax()}

    require("torch", "1.13")
    graph = edgeless(3)
    graph.update_all(fn.copy_u("x", "m"), reduce)
    assert torch.equal(graph.ndata["y"], torch.zeros(3, 6))
