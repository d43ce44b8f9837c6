"""DGL's built-in messages on our kernels, against its own in float64."""

import copy
import pickle

import pytest
from support import bare, require

import gnnguard
from gnnguard.core import router

torch = require("torch", "2.0")
dgl = require("dgl", "1.1.3")
from dgl import nn, ops  # noqa: E402

TOLERANCES = {torch.float32: 2e-5, torch.float64: 1e-12}  # of a tensor's largest value
SOURCES, TARGETS, EDGES = 9, 7, 40
# Each gets the graph, and features [2, 3] of the sources and targets, and [2, 1] of the edges.
OPS = {
    "copy_u_sum": lambda g, u, v, e: ops.copy_u_sum(g, u),
    "copy_u_mean of scalars": lambda g, u, v, e: ops.copy_u_mean(g, u[:, 0, 0]),
    "u_mul_e_sum": lambda g, u, v, e: ops.u_mul_e_sum(g, u, e),
    "u_mul_e_mean by a scalar": lambda g, u, v, e: ops.u_mul_e_mean(g, u, e[:, 0, 0]),
    "u_mul_e_sum by a column": lambda g, u, v, e: ops.u_mul_e_sum(g, u, e[:, 0]),
    "copy_u_max": lambda g, u, v, e: ops.copy_u_max(g, u),
    "copy_u_min of scalars": lambda g, u, v, e: ops.copy_u_min(g, u[:, 0, 0]),
    "u_dot_v": lambda g, u, v, e: ops.u_dot_v(g, u, v),
    "v_dot_u": lambda g, u, v, e: ops.v_dot_u(g, v[:, 0], u[:, 1]),
    "edge_softmax": lambda g, u, v, e: ops.edge_softmax(g, e),
    "edge_softmax by source": lambda g, u, v, e: ops.edge_softmax(g, e[:, 0], norm_by="src"),
}
LAYERS = {
    "GATConv": lambda: nn.GATConv(3, 4, 2, attn_drop=0.3),
    "DotGatConv": lambda: nn.DotGatConv(3, 4, 2),
    "GATv2Conv": lambda: nn.GATv2Conv(3, 4, 2),
    "AGNNConv": nn.AGNNConv,
    "GraphConv": lambda: nn.GraphConv(3, 4),
    "SAGEConv": lambda: nn.SAGEConv(3, 4, "pool"),
}


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr("gnnguard.patches.dgl.fused_messages._WORTH_A_KERNEL", 0)


def block(idtype=torch.long):
    """The last node of each side has no edge."""
    ends = tuple(torch.randint(count - 1, (EDGES,), dtype=idtype) for count in (SOURCES, TARGETS))
    shapes = (SOURCES, 2, 3), (TARGETS, 2, 3), (EDGES, 2, 1)
    return (dgl.create_block(ends, SOURCES, TARGETS), *map(torch.randn, shapes))


def observed(call, graph, floats, dtype):
    floats = [each.to(dtype).requires_grad_() for each in floats]
    torch.manual_seed(1)
    out = call(graph, *floats)
    found = torch.autograd.grad(out.sin().sum(), floats, allow_unused=True)
    return [out, *(each for each in found if each is not None)]


def assert_close_to_float64(call, graph, *floats):
    router.fusions.clear()
    expected = observed(call, graph, floats, torch.float64)
    assert not router.fusions
    for dtype, tolerance in TOLERANCES.items():
        with gnnguard.enable(kernels="always"):
            found = observed(call, graph, floats, dtype)
        assert {obstacle for _, obstacle in router.fusions} == {None}
        assert [each.shape for each in found] == [each.shape for each in expected]
        for mine, right in zip(found, expected):
            assert (mine - right).abs().max() <= tolerance * right.abs().max()


@pytest.mark.parametrize("idtype", [torch.int32, torch.long])
@pytest.mark.parametrize("name", OPS)
def test_ops(name, idtype):
    graph, *floats = block(idtype)
    assert_close_to_float64(OPS[name], graph, *floats)
    with gnnguard.enable(kernels="always"):
        inputs = [each.double().requires_grad_() for each in floats]
        assert torch.autograd.gradcheck(
            lambda *given: OPS[name](graph, *given), inputs, fast_mode=True
        )


@pytest.mark.parametrize("name", LAYERS)
def test_layers(name):
    layer, graph = LAYERS[name](), dgl.rand_graph(30, 200).add_self_loop()
    assert_close_to_float64(lambda g, x: layer.to(x.dtype)(g, x), graph, torch.randn(30, 3))


@pytest.mark.parametrize("name", ["max", "min"])
def test_extremes_of_odd_values_are_dgls(name):
    graph = dgl.graph(([0, 1, 2], [3, 3, 1]))
    x = torch.tensor([[float("inf"), -float("inf"), 2]]).repeat(4, 1).double()
    x[0, 2] = x[2, 2] = float("nan")
    expected = getattr(ops, f"copy_u_{name}")(graph, x)
    with gnnguard.enable(kernels="always"):
        assert torch.equal(getattr(ops, f"copy_u_{name}")(graph, x), expected)


def test_a_changed_or_copied_graph_has_its_own_edges():
    graph, x = dgl.rand_graph(9, 40), torch.rand(9, 3)
    with gnnguard.enable(kernels="always"):
        ops.copy_u_sum(graph, x)
        assert b"gnnguard" not in pickle.dumps(graph)
        others = [copy.deepcopy(graph), graph.reverse(), graph.formats("csc")]
        graph.add_edges([0], [1])
        graph.remove_edges([3])
        for each in (graph, *others):
            expected = bare(lambda: ops.copy_u_sum(each, x))  # noqa: B023
            torch.testing.assert_close(ops.copy_u_sum(each, x), expected)


def test_each_relation_is_sorted_once(monkeypatch):
    from gnnguard.kernels import messages

    calls, group = [], messages.group
    monkeypatch.setattr(messages, "group", lambda *given: calls.append(1) or group(*given))
    graph = dgl.heterograph({("a", name, "a"): tuple(torch.randint(9, (2, 40))) for name in "rs"})
    layer = nn.HeteroGraphConv(
        {name: nn.GATConv(3, 4, 2, allow_zero_in_degree=True) for name in "rs"}
    )
    x = {"a": torch.rand(graph.num_nodes(), 3)}
    expected = layer(graph, x)
    with gnnguard.enable(kernels="always"):
        for _ in range(3):
            torch.testing.assert_close(layer(graph, x), expected)
    assert len(calls) == 2


def test_features_that_do_not_fit_get_dgls_error():
    graph, u, _, e = block()
    with gnnguard.enable(kernels="always"):
        for operands in ((u[1:], e), (u, e[1:]), (u, e.double())):
            with pytest.raises(dgl.DGLError):
                ops.u_mul_e_sum(graph, *operands)


def test_broadcast_dot_products_are_not_reported_as_fused():
    graph, u, v, _ = block()
    router.fusions.clear()
    with gnnguard.enable(kernels="always"):
        ops.u_dot_v(graph, u, v[:, :1])
    assert not router.fusions
