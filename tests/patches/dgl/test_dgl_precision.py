"""DGL in half precision, under autocast and far from the origin, and its second derivatives."""

import pytest
import torch
from support import bare, refused, require, warned

require("dgl", "1.1.3")
dgl, nn = require("dgl"), require("dgl.nn")
from test_dgl_layers import LAYERS, run  # noqa: E402

HALVES = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
COUNT = 1000


def star(count=COUNT):
    return dgl.graph((torch.arange(count), torch.zeros(count, dtype=torch.long)))


def readout(name):
    def function(x):
        graph = star()
        graph.ndata["x"] = x
        return getattr(dgl, name)(graph, "x")

    return function


def typed(x, reducer):
    graph = dgl.heterograph({("a", "r", "a"): star(len(x)).edges(), ("a", "s", "a"): ([1], [1])})
    graph.ndata["x"] = x
    graph.update_all(dgl.function.copy_u("x", "m"), getattr(dgl.function, reducer)("m", "y"))
    return graph.ndata["y"]


OPS = {
    **{name: readout(name) for name in ("sum_nodes", "mean_nodes", "max_nodes", "softmax_nodes")},
    "sum": lambda x: dgl.ops.copy_u_sum(star(), x),
    "sum on coo": lambda x: dgl.ops.copy_u_sum(star().formats("coo"), x),
    "weighted mean": lambda x: dgl.ops.u_mul_e_mean(star(), x, x),
    "max": lambda x: dgl.ops.copy_e_max(star(), x),
    "dot": lambda x: dgl.ops.u_dot_v(star(2), x.t(), x.t()),
    "softmax": lambda x: dgl.ops.edge_softmax(star(), x),
    "softmax by source": lambda x: dgl.ops.edge_softmax(star().reverse(), x, norm_by="src"),
    "scatter_add": lambda x: dgl.backend.scatter_add(x, star().edges()[1], 1),
    "heterograph": lambda x: typed(x, "sum"),
}


@HALVES
@pytest.mark.parametrize("name", OPS)
def test_ops_in_half_precision_are_close_to_float64(name, dtype):
    x = (torch.rand(COUNT, 2) + 1).to(dtype)
    x[7] = 2.5  # or else the winner among tied maxima would depend on the kernel
    found = []
    for leaf in (x.clone().requires_grad_(), x.double().requires_grad_()):
        out = OPS[name](leaf)
        assert out.dtype == leaf.dtype
        (gradient,) = torch.autograd.grad(out.flatten()[0], leaf)
        found.append((out.double(), gradient.double()))
    for ours, exact in zip(*found):
        assert (ours - exact).abs().max() <= 0.03 * exact.abs().max()


@HALVES
def test_the_gradient_of_a_long_softmax_in_half_precision(dtype):
    x, weights = ((torch.rand(COUNT, 2) + 1).to(dtype) for _ in range(2))
    leaves = x.clone().requires_grad_(), x.double().requires_grad_()
    for leaf in leaves:
        OPS["softmax_nodes"](leaf).backward(weights.to(leaf.dtype))
    ours, exact = (leaf.grad for leaf in leaves)
    assert (ours - exact).abs().max() <= 0.03 * exact.abs().max()


def test_a_mean_in_float16_does_not_overflow(device):
    graph = star().to(device)
    graph.ndata["x"] = torch.full((COUNT, 1), 100.0).half().to(device)
    assert dgl.mean_nodes(graph, "x").item() == 100
    assert dgl.ops.copy_u_mean(graph, graph.ndata["x"])[0].item() == 100


@HALVES
@pytest.mark.parametrize(
    "name", [name for name in LAYERS if name not in ("SAGEConv lstm", "Set2Set")]
)
def test_layers_under_autocast(name, dtype):
    """But for the two with an LSTM, which torch runs in half precision only on some processors."""
    require("torch", "2.3")
    graph = dgl.graph((torch.arange(14) % 7, torch.arange(14) // 2))
    outputs = []
    for enabled in (False, True):
        torch.manual_seed(0)
        with torch.autocast("cpu", dtype, enabled):
            outputs.append(run(name, graph).float())
    exact, ours = outputs
    assert (ours - exact).abs().max() <= 0.15 * exact.abs().max()
    if ours.requires_grad:
        ours.sum().backward()


def test_unlike_dtypes_without_autocast_stay_an_error():
    with pytest.raises(dgl.DGLError, match="data type"):
        dgl.ops.u_mul_e_sum(star(2), torch.ones(2), torch.ones(2).bfloat16())


def neighbour_distances(graph, points, k):
    sources, targets = (ids.cpu() for ids in graph.edges())
    points = points.flatten(0, -2).double()
    return (points[sources] - points[targets]).norm(dim=1).view(-1, k).sort()[0]


@pytest.mark.parametrize("kind", ["far", "two clusters", "float64", "bfloat16", "autocast"])
@pytest.mark.parametrize("segmented", [False, True])
def test_knn_finds_the_nearest_points(kind, segmented):
    points = {
        "far": torch.rand(2, 60, 3) + 1e4,
        "two clusters": torch.rand(2, 60, 3) + 1e4 * (torch.arange(60) % 2 - 0.5)[:, None],
        "float64": torch.rand(2, 60, 3).double() + 1e9,
        "bfloat16": (torch.rand(2, 60, 3) + 2).bfloat16(),
        "autocast": torch.rand(2, 60, 3) + 2,
    }[kind]
    with torch.autocast("cpu", enabled=kind == "autocast"):
        if segmented:
            graph = dgl.segmented_knn_graph(points.flatten(0, 1), 4, [60, 60])
        else:
            graph = dgl.knn_graph(points, 4)
    exact = (points.double()[:, None] - points.double()[:, :, None]).norm(dim=-1)
    best = exact.topk(4, largest=False)[0].flatten(0, 1)
    found = neighbour_distances(graph, points, 4)
    assert (found.square() - best.square() <= 0.011 * best[:, -1:].square()).all()


def test_knn_far_from_the_origin_on_a_device(device):
    points = torch.tensor([[0.0], [0.1], [1.0], [1.1], [3.0], [3.1]]) + 10_000
    assert neighbour_distances(dgl.knn_graph(points.to(device), 2), points, 2).max() < 0.2


def test_knn_near_the_origin_is_upstreams():
    points = torch.rand(2000, 2)
    ours = dgl.knn_graph(points, 8).edges()[0]
    assert torch.equal(ours, bare(lambda: dgl.knn_graph(points, 8).edges()[0]))


def test_knn_with_an_empty_cloud_is_upstreams():
    def count():
        return dgl.segmented_knn_graph(torch.rand(5, 2), 2, [2, 0, 3]).num_edges()

    assert count() == bare(count)


def test_the_distances_of_a_radius_graph_have_a_gradient(device):
    points = torch.tensor([[0.0], [2.0], [9.0]]).to(device).requires_grad_()
    graph, distances = dgl.radius_graph(points, 3, get_distances=True)
    distances.sum().backward()
    assert graph.edges()[0].tolist() == [0, 1] and points.grad.tolist() == [[-2], [2], [0]]


@pytest.mark.parametrize("r", [1e9, float("inf")])
def test_a_large_radius_makes_no_loops(r):
    graph, distances = dgl.radius_graph(torch.tensor([[0.0], [2.0]]), r, get_distances=True)
    assert graph.edges()[0].tolist() == [0, 1] and distances.tolist() == [[2], [2]]


@HALVES
def test_farthest_points_in_half_precision(dtype):
    points = torch.tensor([[[0.0], [0.1], [1.0], [3.0]]]).to(dtype)
    assert require("dgl.geometry").farthest_point_sampler(points, 3, 0).tolist() == [[0, 3, 2]]


def test_the_spatial_encoding_does_not_depend_on_the_origin():
    layer = nn.SpatialEncoder3d(4)
    points = (torch.rand(1, 30, 3) * 64).round() / 64
    torch.testing.assert_close(layer(points + 4096), layer(points), atol=0.01, rtol=0.01)


def typed_softmax(x):
    graph = dgl.heterograph(
        {("a", "r", "a"): ([0, 1, 2], [1, 0, 1]), ("a", "s", "a"): ([0] * 3, [1, 0, 2])}
    )
    return torch.cat(list(dgl.ops.edge_softmax(graph, {"r": x[:3], "s": x[3:]}).values()))


def typed_edge_maxima(x):
    graph = dgl.heterograph(
        {("a", "r", "a"): ([0, 1, 2], [1, 0, 1]), ("a", "s", "a"): ([0] * 3, [1, 0, 0])}
    )
    graph.edata["w"] = {"r": x[:3], "s": x[3:]}
    graph.update_all(dgl.function.copy_e("w", "m"), dgl.function.max("m", "y"))
    return graph.ndata["y"]


GRAPH = dgl.graph(([0, 1, 2, 2, 3, 0], [1, 1, 1, 0, 0, 2]))
CURVED = {
    "softmax": lambda x: dgl.ops.edge_softmax(GRAPH, x),
    "softmax of a vector": lambda x: dgl.ops.edge_softmax(GRAPH.formats("csc"), x[:, 0]),
    "softmax by source": lambda x: dgl.ops.edge_softmax(GRAPH, x, norm_by="src"),
    "softmax of some": lambda x: dgl.ops.edge_softmax(GRAPH, x[:3], torch.tensor([4, 0, 2])),
    "softmax of a heterograph": typed_softmax,
    "segment maxima": lambda x: dgl.ops.segment_reduce(torch.tensor([2, 0, 4]), x, "max"),
    "segment softmax": lambda x: dgl.ops.segment_softmax(torch.tensor([2, 0, 4]), x),
    "minima of a heterograph's nodes": lambda x: typed(x, "min"),
    "maxima of a heterograph's edges": typed_edge_maxima,
}


@pytest.mark.parametrize("name", CURVED)
def test_second_derivatives(name):
    x = torch.rand(6, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: CURVED[name](x).square(), [x])


def test_the_softmax_compares_its_logits_with_the_edges():
    """Too few are in refusals.py."""
    with warned(r"shape \[7\], and there are 6 edges"):
        dgl.ops.edge_softmax(GRAPH, torch.zeros(7))
    with refused(r"logits has shape \[1\], and there are 2 edges"):
        dgl.ops.edge_softmax(GRAPH, torch.zeros(1), torch.tensor([0, 1]))
    with refused(r"logits\['r'\] has shape \[2, 1\]"):
        typed_softmax(torch.zeros(2, 1))
    with warned("norm_by"):
        dgl.ops.edge_softmax(GRAPH, torch.zeros(6), norm_by="source")
    with warned("idx_b has 1 ids"):
        dgl.ops.gather_mm(torch.ones(2, 9), torch.ones(1, 9, 1), idx_b=torch.tensor([0]))


def test_the_softmax_takes_transposed_logits():
    logits = torch.rand(2, 6).t()
    expected = dgl.ops.edge_softmax(GRAPH, logits.contiguous())
    assert torch.equal(dgl.ops.edge_softmax(GRAPH, logits), expected)


def test_the_softmax_skips_the_logits_of_a_relation_that_the_graph_lacks():
    graph = dgl.heterograph({("a", "r", "b"): ([0, 1], [0, 0]), ("b", "s", "a"): ([0], [1])})
    logits = {"r": torch.ones(2, 1), "s": torch.ones(1, 1), ("a", "t", "a"): torch.ones(3, 1)}
    assert dgl.ops.edge_softmax(graph, logits)["a", "r", "b"].tolist() == [[0.5], [0.5]]


def test_the_softmax_is_restored_after_a_move_to_a_device(device):
    GRAPH.to(device)
    assert bare(lambda: dgl.ops.edge_softmax(GRAPH, torch.zeros(6)))[-1] == 1
