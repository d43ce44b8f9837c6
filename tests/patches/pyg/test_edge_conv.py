import copy

import pytest
import torch
from support import bare, older, refused, require

import gnnguard

gnn = require("torch_geometric.nn")
modern = pytest.mark.skipif(older("torch_geometric", "2.0"), reason="needs PyG 2")


def no_edges(device="cpu"):
    return torch.empty(2, 0, dtype=torch.long, device=device)


class Awkward(torch.nn.Module):
    """Cannot take zero rows, draws random numbers, and has an infinite slope on equal rows."""

    def forward(self, rows):
        rows = torch.nn.functional.dropout(rows.view(len(rows), -1), 0.1)
        return (rows - rows[0]).abs().sqrt()


@pytest.mark.parametrize("aggr", ["add", "mean", "max"])
@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize("nodes", [0, 5])
def test_no_edges_gives_zeros_and_leaves_no_trace(device, aggr, awkward, nodes):
    layers = [torch.nn.Linear(8, 3), *[Awkward()] * awkward, torch.nn.BatchNorm1d(3)]
    dtype = torch.float64
    if device.type == "mps":  # the simulator would see the CPU's float64 inside batch_norm
        layers, dtype = layers[:-1], torch.float32
    conv = gnn.EdgeConv(torch.nn.Sequential(*layers), aggr).to(device, dtype)
    x = torch.rand(nodes, 4, device=device, dtype=dtype, requires_grad=True)
    edges, state, stream = no_edges(device), copy.deepcopy(conv.state_dict()), torch.get_rng_state()

    out = conv(x, edges)
    out.sum().backward()

    assert (out.shape, out.dtype, out.device) == ((nodes, 3), x.dtype, x.device)
    assert all(t.abs().sum() == 0 for t in [out, x.grad, *(p.grad for p in conv.parameters())])
    changed = {name for name, value in conv.state_dict().items() if not value.equal(state[name])}
    assert all(name.endswith("num_batches_tracked") for name in changed)  # as bare counts it
    assert torch.equal(torch.get_rng_state(), stream)
    assert edges.storage().size() == 0


@pytest.mark.parametrize("aggr", ["median", "softmax", "var", ["sum", "max"]])
def test_no_edges_with_other_aggregations(aggr):
    require("torch_geometric", "2.3.1")
    conv = gnn.EdgeConv(torch.nn.Linear(4, 3), aggr)
    out = conv(torch.ones(5, 2), no_edges())
    assert torch.equal(out, torch.zeros(5, 6 if isinstance(aggr, list) else 3))
    assert out.requires_grad


@modern
def test_no_edges_bipartite_and_static():
    conv = gnn.EdgeConv(torch.nn.Linear(4, 3))
    assert conv((torch.ones(5, 2), torch.ones(2, 2)), no_edges()).shape == (2, 3)
    assert conv((torch.ones(5, 2), torch.ones(0, 2)), no_edges()).shape == (0, 3)
    assert conv(torch.ones(7, 5, 2), no_edges()).shape == (7, 5, 3)


@modern
def test_lazy_layers_start_clean():
    require("torch", "1.10")
    norm = torch.nn.LazyBatchNorm1d()
    conv = gnn.EdgeConv(torch.nn.Sequential(Awkward(), torch.nn.LazyLinear(3), norm))
    assert conv(torch.ones(5, 2), no_edges()).shape == (5, 3)
    assert norm.num_batches_tracked == 0 and not norm.running_mean.any()


@modern
def test_dynamic_edge_conv_without_sources():
    try:
        conv = gnn.DynamicEdgeConv(torch.nn.Sequential(Awkward(), torch.nn.Linear(4, 3)), k=2)
    except ImportError as error:
        pytest.skip(str(error))
    out = conv((torch.ones(0, 2), torch.ones(4, 2)))
    assert torch.equal(out, torch.zeros(4, 3)) and out.requires_grad


def test_a_network_runs_once_and_on_the_real_rows():
    require("torch", "1.13")
    seen, network = [], torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(4, 3))
    network[0].forward = lambda rows: seen.append(len(rows)) or rows.view(len(rows), -1)
    assert gnn.EdgeConv(network)(torch.ones(5, 2), no_edges()).shape == (5, 3) and seen == [0]


def test_a_networks_own_error_is_not_answered_with_dummy_rows():
    seen = []

    class Picky(torch.nn.Module):
        def forward(self, rows):
            seen.append(len(rows))
            raise ValueError("the batch is empty")

    with pytest.raises(ValueError, match="the batch is empty"):
        gnn.EdgeConv(Picky())(torch.ones(5, 2), no_edges())
    assert seen == [0]


def test_a_broken_network_still_raises():
    with pytest.raises(RuntimeError):
        gnn.EdgeConv(torch.nn.Linear(5, 3))(torch.ones(3, 2), no_edges())


@pytest.mark.parametrize(
    "edges,message",
    [
        (torch.tensor([[0, 1], [1, 3]]), r"edge_index\[1, 1\] is 3.*\[0, 3\)"),
        (torch.tensor([[0, -1], [1, 2]]), r"edge_index\[0, 1\] is -1"),
        (torch.tensor([[1, 2], [2, 3]]), "subtract 1"),
        (torch.tensor([[0.0], [1.0]]), "edge_index has dtype torch.float32"),
        (torch.tensor([[0, 1], [1, 2], [2, 0]]), r"edge_index has shape \[3, 2\].*Transpose"),
    ],
)
def test_bad_edges_are_named_and_the_device_stays_usable(device, edges, message):
    conv, x = gnn.EdgeConv(torch.nn.Linear(4, 2)).to(device), torch.ones(3, 2, device=device)
    with refused(message):
        conv(x, edges.to(device))
    assert conv(x, torch.tensor([[0], [1]], device=device)).shape == (3, 2)


def test_edges_on_another_device():
    require("torch", "1.10")
    with refused("edge_index is on meta"):
        gnn.EdgeConv(torch.nn.Linear(4, 2))(
            torch.ones(3, 2), torch.empty(2, 1, dtype=torch.long, device="meta")
        )


def test_a_write_that_torch_does_not_see_is_checked_on_the_cpu():
    conv, edges = gnn.EdgeConv(torch.nn.Linear(4, 2)), torch.tensor([[0], [1]])
    conv(torch.ones(3, 2), edges)
    edges.numpy()[1, 0] = 3
    with refused("is 3"):
        conv(torch.ones(3, 2), edges)


def test_float_edge_index_without_edges_is_repaired():
    conv = gnn.EdgeConv(torch.nn.Linear(4, 2))
    with pytest.warns(gnnguard.GuardWarning, match="edge_index has no edges"):
        assert torch.equal(conv(torch.ones(3, 2), torch.tensor([[], []])), torch.zeros(3, 2))
    with gnnguard.enable(strict=True), refused("strict"):
        conv(torch.ones(3, 2), torch.tensor([[], []]))


@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
def test_every_edge_that_upstream_accepts_gives_its_result(flow):
    conv = gnn.EdgeConv(torch.nn.Linear(4, 2), "add", flow=flow)
    x = (
        torch.rand(4, 2)
        if older("torch_geometric", "2.0")
        else (torch.rand(2, 2), torch.rand(4, 2))
    )
    accepted = 0
    for edge in torch.cartesian_prod(torch.arange(4), torch.arange(4)):
        try:
            expected = bare(lambda edge=edge: conv(x, edge[:, None]))
        except (IndexError, RuntimeError, ValueError):
            continue
        accepted += 1
        assert torch.equal(conv(x, edge[:, None]), expected)
    assert accepted >= 4


def by_name(rows):
    try:
        return rows.max()
    except RuntimeError:
        return "caught"


def whatever_it_is(rows):
    try:
        return rows.view(0, -1)
    except:  # noqa: E722
        return "caught"


@pytest.mark.parametrize("handler", [by_name, whatever_it_is])
def test_a_network_gets_the_error_that_it_catches(handler):
    class Network(torch.nn.Module):
        def forward(self, rows):
            seen.append(handler(rows))
            return rows

    seen = []
    gnn.EdgeConv(Network())(torch.ones(3, 2), no_edges())
    assert seen == ["caught"]
