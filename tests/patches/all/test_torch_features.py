"""What worked on bare upstream works under gnnguard."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import bare, older, require, run_code

torch = require("torch", "1.8")
gnn = require("torch_geometric.nn")


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = gnn.EdgeConv(torch.nn.Sequential(torch.nn.Linear(6, 4), torch.nn.Tanh()), "add")

    def forward(self, x, edge_index):
        return self.conv(x, edge_index)


def scripted(net, x, edges):
    conv = (
        net.conv.jittable("(Tensor, Tensor) -> Tensor")
        if older("torch_geometric", "2.5")
        else net.conv
    )
    return torch.jit.script(conv)(x, edges)


def compiled(net, x, edges):
    torch._dynamo.reset()
    return torch.compile(net, fullgraph=True, backend="aot_eager")(x, edges)


def second_derivative(net, x, edges):
    x = x.clone().requires_grad_()
    (slope,) = torch.autograd.grad(net(x, edges).sum(), x, create_graph=True)
    return torch.autograd.grad(slope.square().sum(), x)[0]


def hetero(net, x, edges):
    types = [("a", "r", "a"), ("a", "s", "a")]
    return gnn.to_hetero(net, (["a"], types))({"a": x}, dict.fromkeys(types, edges))["a"]


def in_threads(net, x, edges):
    with ThreadPoolExecutor(4) as pool:
        return torch.stack(list(pool.map(lambda _: net(x, edges), range(16))))


def in_inference_mode(net, x, edges):
    with torch.inference_mode():
        return net(x, edges.clone())


FEATURES = {
    "script": scripted,
    "trace": lambda net, x, edges: torch.jit.trace(net, (x, edges))(x, edges),
    "compile": compiled,
    "export": lambda net, x, edges: torch.export.export(net, (x, edges)).module()(x, edges),
    "vmap": lambda net, x, edges: torch.func.vmap(lambda one: net(one, edges))(x[None]),
    "grad": lambda net, x, edges: torch.func.grad(lambda one: net(one, edges).sum())(x),
    "meta": lambda net, x, edges: torch.tensor(
        copy.deepcopy(net).to("meta")(x.to("meta"), edges.to("meta")).shape
    ),
    "deepcopy": lambda net, x, edges: copy.deepcopy(net)(x, edges),
    "double backward": second_derivative,
    "to_hetero": hetero,
    "threads": in_threads,
    "inference": in_inference_mode,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("edge_count", [0, 9])
@pytest.mark.parametrize("feature", FEATURES)
def test_same_result_as_bare(feature, edge_count):
    def result():
        torch.manual_seed(0)
        return FEATURES[feature](Net(), torch.rand(5, 3), torch.randint(5, (2, edge_count)))

    try:
        expected = bare(result)
    except Exception as error:
        pytest.skip(f"fails on bare upstream too: {error!r:.200}")
    assert torch.equal(result(), expected)


def test_a_saved_model_loads_without_gnnguard(tmp_path):
    conv = Net().conv
    conv(torch.ones(2, 3), torch.empty(2, 0, dtype=torch.long))
    torch.save(conv, tmp_path / "model.pt")
    code = """
        import sys, torch
        sys.modules["gnnguard"] = None
        conv = torch.load("model.pt", **({"weights_only": False} if hasattr(torch, "compile") else {}))
        print(conv(torch.ones(2, 3), torch.tensor([[0], [1]])).tolist())
    """
    expected = conv(torch.ones(2, 3), torch.tensor([[0], [1]])).tolist()
    assert run_code(code, cwd=tmp_path).stdout.strip() == str(expected)


def test_nearest_compiles_and_scripts():
    require("torch", "2.3")
    import gnnguard.ops

    x, y = torch.rand(2, 20, 3)
    expected = gnnguard.ops.nearest(x, y)
    assert torch.equal(torch.jit.script(gnnguard.ops.nearest)(x, y), expected)
    assert torch.equal(
        torch.compile(gnn.nearest, fullgraph=True, backend="aot_eager")(x, y), expected
    )
