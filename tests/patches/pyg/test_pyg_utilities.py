"""Edge utilities, reductions, unsorted batches and empty input in PyG."""

import copy

import pytest
import torch
from support import bare, pairs, refused, require, warned
from torch.utils.checkpoint import checkpoint

import gnnguard

require("torch_geometric", "2.3.1")
from torch_geometric import nn, transforms, utils  # noqa: E402
from torch_geometric.data import Data  # noqa: E402

INF = float("inf")


@pytest.mark.parametrize(
    "name,edges",
    [
        *[(name, [[0, 1], [3, 0]]) for name in ("coalesce", "to_undirected", "dropout_node")],
        *[(name, [[0, -1], [1, 0]]) for name in ("coalesce", "get_laplacian")],
        *[(name, [[0, 3], [1, 0]]) for name in ("remove_isolated_nodes", "to_scipy_sparse_matrix")],
        *[(name, [[0, 1]] * 4) for name in ("coalesce", "sort_edge_index", "add_self_loops")],
    ],
)
def test_bad_edge_lists(name, edges):
    with refused("edge_index"):
        getattr(utils, name)(torch.tensor(edges), num_nodes=3)


@pytest.mark.parametrize(
    "name,arguments,message",
    [
        ("coalesce", ([[0, 1], [1, 2], [2, 0]],), r"shape \[3, 2\]"),
        ("coalesce", ([[1, 0], [0, 1]], [1, 2, 3]), "edge_attr has 3 rows"),
        ("remove_isolated_nodes", ([[0, -1], [1, 0]],), "counts from the last node"),
        ("structured_negative_sampling", ([[0, -1], [5, 0]],), r"edge_index\[0, 1\] is -1"),
    ],
)
def test_suspicious_edge_lists_keep_upstreams_result(name, arguments, message):
    def result():
        torch.manual_seed(0)
        return str(getattr(utils, name)(*map(torch.tensor, arguments)))

    with warned(message):
        assert result() == bare(result)
    with gnnguard.enable(strict=True), refused("edge_"):
        result()


def test_unbatching_a_single_row_of_ids():
    parts = utils.unbatch_edge_index(torch.tensor([[0, 3]]), torch.arange(4) // 2)
    assert [part.tolist() for part in parts] == [[[0]], [[1]]]


@pytest.mark.parametrize(
    "call,edges",
    [
        (lambda edges: utils.get_laplacian(edges, num_nodes=3), [[0, 1], [1, 7]]),
        (lambda edges: utils.get_laplacian(edges, None, "sym", num_nodes=3), [[0, 1], [1, -1]]),
        (lambda edges: nn.conv.gcn_conv.gcn_norm(edges, num_nodes=3), [[0, -1], [1, 0]]),
        (lambda edges: utils.normalized_cut(edges, torch.ones(2), 3), [[0, -1], [1, 0]]),
        (lambda edges: utils.get_self_loop_attr(edges, num_nodes=3), [[0, -1], [1, -1]]),
        (lambda edges: utils.add_remaining_self_loops(edges, torch.ones(2)), [[0, -1], [1, -1]]),
        (lambda edges: utils.unbatch_edge_index(edges, torch.arange(4) // 2), [[0, 2], [1, 9]]),
        (lambda edges: utils.unbatch_edge_index(edges, torch.arange(4) // 2), [[0, -1], [1, -1]]),
        (lambda edges: nn.TopKPooling(2)(torch.rand(3, 2), edges), [[0, -1], [1, 2]]),
    ],
)
def test_an_id_out_of_range_with_a_defined_result_is_pointed_out(call, edges):
    def result():
        torch.manual_seed(0)
        return str(call(torch.tensor(edges)))

    with warned(r"edge_index\[\d, 1\] is (-1|7|9)"):
        assert result() == bare(result)
    with gnnguard.enable(strict=True), refused(r"edge_index\[\d, 1\]"):
        result()


def test_features_of_no_width_need_no_valid_index():
    src = torch.ones(2, 0, requires_grad=True)
    assert utils.scatter(src, torch.tensor([0, 5]), 0, 2, "max").shape == (2, 0)


def test_sorting_with_too_small_a_count_is_repaired():
    with warned("would leave it unsorted"):
        edges = utils.sort_edge_index(torch.tensor([[1, 0], [0, 7]]), num_nodes=2)
    assert edges.tolist() == [[0, 1], [7, 0]]


def test_an_aggregation_of_the_users_own_runs_once_and_as_it_is():
    calls = []

    class Failing(nn.aggr.Aggregation):
        def forward(self, x, index=None, ptr=None, dim_size=None, dim=-2):
            calls.append(len(x))
            raise RuntimeError("out of memory")

    failing = Failing()
    failing.interpolation = "linear"  # as a quantile has
    for index in (torch.tensor([1, 2]), torch.empty(0, dtype=torch.long)):
        with pytest.raises(RuntimeError, match=r"^out of memory$"):
            failing(torch.ones(len(index), 1), index)
    assert calls == [2, 0]


def test_a_checkpoint_may_run_again_under_another_mode():
    counter = require("torch.utils.flop_counter").FlopCounterMode(display=False)
    conv, x = nn.SAGEConv(3, 2, aggr="max"), torch.rand(2, 3, requires_grad=True)
    with counter:
        out = checkpoint(conv, x, torch.tensor([[0, 1], [1, 0]]), use_reentrant=False)
    out.sum().backward()
    assert x.grad.any()


def test_bad_conversions_and_pointers():
    with refused(r"edge_index\[1, 0\] is 9"):
        utils.to_torch_csr_tensor(torch.tensor([[0], [9]]), size=(20, 3))
    with refused("edge_attr has 1 rows"):
        utils.coalesce(torch.tensor([[1, 0], [0, 1]]), torch.ones(1))
    for ptr in ([0, 2, 1, 3], [0, 9]):
        with refused(r"ptr\[\d\] is"):
            utils.segment(torch.ones(3), torch.tensor(ptr))
        with refused(r"ptr\[\d\] is"):
            nn.SumAggregation()(torch.ones(3, 1), ptr=torch.tensor(ptr))
    with refused(r"index\[1\] is -1"):
        utils.scatter(torch.ones(2), torch.tensor([0, -1]), dim_size=2)


@pytest.mark.parametrize("seed", range(4))
def test_int32_ids_of_a_large_graph(seed):
    torch.manual_seed(seed)
    edges = torch.randint(100_000, (2, 300))
    for function in (utils.coalesce, utils.sort_edge_index, utils.to_undirected):
        narrow = function(edges.int())
        assert narrow.dtype == torch.int32 and torch.equal(narrow.long(), function(edges))


@pytest.mark.parametrize("reduce", ["max", "min"])
@pytest.mark.parametrize("seed", range(4))
def test_extremes_and_their_gradients(reduce, seed):
    torch.manual_seed(seed)
    src, index = (
        torch.randint(-1, 2, (12, 2)).float().requires_grad_(),
        torch.randint(1, 6, (12,)).sort()[0],
    )

    def oracle(values):
        groups = [values[index == i] for i in range(7)]
        return torch.stack([getattr(g, f"a{reduce}")(0) if len(g) else g.sum(0) for g in groups])

    found, expected = utils.scatter(src, index, 0, 7, reduce), oracle(src)
    assert torch.equal(found, expected)
    assert torch.equal(*(torch.autograd.grad(out.sum(), src)[0] for out in (found, expected)))
    wild = src.detach().masked_fill(src == 1, INF if reduce == "max" else -INF)
    assert torch.equal(
        utils.segment(wild, torch.searchsorted(index, torch.arange(8)), reduce), oracle(wild)
    )


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
@pytest.mark.parametrize("width", [2, 64])
def test_int32_ids_give_the_gradient_of_int64_ones(reduce, width):
    conv, x = nn.SimpleConv(reduce), torch.rand(9, width, requires_grad=True)
    edges, weights = torch.randint(9, (2, 30)), torch.rand(9, width)
    narrow, wide = (
        torch.autograd.grad(conv(x, ids), x, weights)[0] for ids in (edges.int(), edges)
    )
    assert torch.equal(narrow, wide)


AGGREGATIONS = {
    **dict.fromkeys(
        ("Sum", "Mean", "Max", "Mul", "Var", "Std", "Softmax", "PowerMean", "Median"), ()
    ),
    "Quantile": ([0.2, 0.9],),
    "Sort": (2,),
    "LSTM": (2, 3),
    "GRU": (2, 3),
    "Multi": (["sum", "median"],),
    "MLP": (2, 3, 4),
    "SetTransformer": (2,),
}


@pytest.mark.parametrize("name", AGGREGATIONS)
@pytest.mark.parametrize("index", [[], [1, 1, 2], [0, 0, 2], [0, 1, 1]])
def test_an_empty_group_is_the_same_wherever_it_stands(name, index):
    require("torch_geometric", "2.4" if name == "Quantile" else "2.3.1")
    options = {"num_layers": 1} if name == "MLP" else {}
    aggregate = getattr(nn.aggr, f"{name}Aggregation")(*AGGREGATIONS[name], **options).eval()
    x, index = torch.rand(3, 2)[: len(index)], torch.tensor(index, dtype=torch.long)
    out = aggregate(x, index, dim_size=3)
    reference = aggregate(
        torch.cat([torch.ones(2, 2), x]),
        torch.cat([index.new_zeros(2), index + 1]),
        dim_size=4,
    )
    assert torch.allclose(out, reference[1:], atol=1e-6) and out.isfinite().all()


@pytest.mark.parametrize(
    "name",
    ["InstanceNorm", "LayerNorm", "GraphNorm", "PairNorm", "GraphSizeNorm", "MeanSubtractionNorm"],
)
def test_norms_with_empty_graphs(name):
    kind = getattr(nn, name)
    norm = (
        kind(2, track_running_stats=True)
        if name == "InstanceNorm"
        else kind(2)
        if name in ("LayerNorm", "GraphNorm")
        else kind()
    )
    twin, x, batch = copy.deepcopy(norm), torch.rand(5, 2), torch.tensor([0, 0, 1, 1, 1])
    assert norm(x[:0], batch[:0]).shape == (0, 2)
    assert torch.allclose(norm(x, 2 * batch + 1), twin(x, batch))
    assert all(
        torch.allclose(a, b)
        for a, b in zip(norm.buffers(), twin.buffers())
        if a.is_floating_point()
    )


@pytest.mark.parametrize("nodes", [0, 1, 3])
@pytest.mark.parametrize(
    "transform",
    [
        *(
            getattr(transforms, name)()
            for name in (
                "Distance",
                "Cartesian",
                "LocalCartesian",
                "Spherical",
                "TargetIndegree",
                "NormalizeScale",
                "Center",
                "NormalizeFeatures",
                "ToUndirected",
                "AddSelfLoops",
                "GCNNorm",
                "LocalDegreeProfile",
                "PointPairFeatures",
            )
        ),
        transforms.RandomRotate(9),
        transforms.RandomJitter(0.1),
        transforms.KNNGraph(2),
        transforms.RadiusGraph(0.1),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_transforms_without_edges(transform, nodes):
    points = torch.rand(nodes, 3)
    data = transform(
        Data(x=points, pos=points, norm=points, edge_index=torch.empty(2, 0, dtype=torch.long))
    )
    assert all(value.isfinite().all() for value in data.to_dict().values())


@pytest.mark.parametrize("nodes", [0, 3])
@pytest.mark.parametrize("name", ["TopKPooling", "SAGPooling", "EdgePooling", "ASAPooling"])
def test_pooling_without_edges(name, nodes):
    require("torch_geometric", "2.3.1" if nodes else "2.4")
    x, batch = torch.rand(nodes, 2), torch.ones(nodes, dtype=torch.long)
    out = getattr(nn, name)(2)(x, torch.empty(2, 0, dtype=torch.long), batch=batch)[0]
    assert out.shape[1:] == (2,) and min(nodes, 1) <= len(out) <= nodes
    assert nn.global_max_pool(x[:0], None).tolist() == [[0, 0]]


@pytest.mark.parametrize("seed", range(6))
def test_unbatching_in_any_order(seed):
    torch.manual_seed(seed)
    batch, x = torch.tensor([0, 2, 3, 4])[torch.randperm(14) % 4], torch.rand(14, 2)
    edges = ((batch[:, None] == batch) & (torch.rand(14, 14) < 0.5) & (batch != 4)).nonzero().t()
    edges = edges[:, torch.randperm(edges.size(1))]
    with pytest.warns(gnnguard.GuardWarning, match="'batch' is not sorted"):
        (dense, mask), adjacency = utils.to_dense_batch(x, batch), utils.to_dense_adj(edges, batch)
        rows, lists = utils.unbatch(x, batch), utils.unbatch_edge_index(edges, batch)
        shuffled, order = utils.shuffle_node(x, batch)
    assert (
        len(rows) == len(lists) == 5
        and torch.equal(batch[order], batch)
        and torch.equal(shuffled, x[order])
    )
    for graph in range(5):
        members = (batch == graph).nonzero()[:, 0]
        own = pairs(edges[:, batch[edges[0]] == graph])
        assert torch.equal(dense[graph][mask[graph]], x[members]) and torch.equal(
            rows[graph], x[members]
        )
        assert pairs(members[lists[graph]]) == pairs(members[adjacency[graph].nonzero().t()]) == own
    with gnnguard.enable(strict=True), refused("not sorted"):
        utils.unbatch(x, batch)
    assert utils.to_dense_batch(x[:0], batch[:0], batch_size=2)[0].shape == (2, 0, 2)


@pytest.mark.parametrize("name", ["DynamicEdgeConv", "GravNetConv", "XConv", "GPSConv"])
def test_layers_with_an_unsorted_batch(name):
    arguments = {
        "DynamicEdgeConv": (torch.nn.Linear(8, 4), 3),
        "GravNetConv": (4, 4, 2, 3, 3),
        "XConv": (4, 4, 4, 3, 2),
        "GPSConv": (4, nn.GCNConv(4, 4)),
    }
    layer, x, batch = (
        getattr(nn, name)(*arguments[name]).eval(),
        torch.rand(12, 4),
        torch.arange(12) // 4,
    )
    order, edges = torch.randperm(12), torch.tensor([[0, 1, 5], [1, 2, 6]])

    def run(x, edges, batch):
        return layer(x, *{"XConv": [x], "GPSConv": [edges]}.get(name, []), batch)

    with pytest.warns(gnnguard.GuardWarning):
        assert torch.allclose(
            run(x[order], order.argsort()[edges], batch[order]),
            run(x, edges, batch)[order],
            atol=1e-5,
        )


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_segment_and_softmax_by_pointers_in_another_dimension(reduce):
    src, ptr = torch.randn(2, 5, 3, requires_grad=True), torch.tensor([0, 2, 2, 5])
    index = torch.tensor([0, 0, 2, 2, 2])
    for found, expected in (
        (utils.segment(src, ptr[None], reduce), utils.scatter(src, index, 1, 3, reduce)),
        (utils.softmax(src, ptr=ptr, dim=1), utils.softmax(src, index, dim=1)),
    ):
        gradients = [torch.autograd.grad(out.square().sum(), src)[0] for out in (found, expected)]
        torch.testing.assert_close([found, gradients[0]], [expected, gradients[1]])
