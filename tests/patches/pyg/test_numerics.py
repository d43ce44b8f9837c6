"""Losses, half precision, formulas that keep their results, and graphs that are next to nothing."""

import pytest
import torch
from support import bare, older, refused, require, warned

pyg = require("torch_geometric", "2.3.1")
nn, T, U, Data = pyg.nn, pyg.transforms, pyg.utils, pyg.data.Data
RING = U.to_undirected(torch.stack([torch.arange(6), torch.arange(6).roll(1)]))
NO_EDGES = torch.empty(2, 0, dtype=torch.long)


def test_an_unused_cluster_changes_no_gradient():
    logits = torch.randn(6, 3, requires_grad=True)

    def gradient(s):
        _, pooled, cut, _ = nn.dense_mincut_pool(torch.ones(6, 2), U.to_dense_adj(RING), s)
        return torch.autograd.grad(pooled[0, 0, 1] + cut, logits)[0]

    unused = torch.cat([logits, torch.full((6, 1), -150.0)], 1)
    torch.testing.assert_close(gradient(unused), gradient(logits))


@pytest.mark.parametrize("name", ["mincut", "DMoN"])
def test_dense_pooling_of_a_graph_without_edges(name):
    x = torch.randn(2, 6, 3, requires_grad=True)
    adj = torch.cat([U.to_dense_adj(RING), torch.zeros(1, 6, 6)])
    results = nn.DMoNPooling(3, 2)(x, adj) if name == "DMoN" else nn.dense_mincut_pool(x, adj, x)
    total = sum(result.sum() for result in results)
    assert total.isfinite() and torch.autograd.grad(total, x)[0].isfinite().all()


@pytest.mark.parametrize("name", ["mincut", "DMoN"])
def test_dense_pooling_of_a_wholly_masked_graph(name):
    x, adj = torch.randn(2, 6, 3, requires_grad=True), U.to_dense_adj(RING).repeat(2, 1, 1)
    mask = torch.tensor([[True], [False]]).repeat(1, 6)
    pool = (
        nn.DMoNPooling(3, 2) if name == "DMoN" else lambda *_: nn.dense_mincut_pool(x, adj, x, mask)
    )
    total = sum(result.sum() for result in pool(x, adj, mask))
    assert total.isfinite() and torch.autograd.grad(total, x)[0].isfinite().all()


def test_the_cluster_loss_of_a_batch_is_the_mean_of_its_graphs():
    require("torch_geometric", "2.5")
    pool, x, sizes = nn.DMoNPooling(3, 2), torch.randn(2, 9, 3), [3, 9]
    mask = torch.arange(9) < torch.tensor(sizes)[:, None]
    adj = (mask[:, None] & mask[:, :, None]).float()
    alone = [pool(x[i, :n], adj[i, :n, :n])[-1] for i, n in enumerate(sizes)]
    torch.testing.assert_close(pool(x, adj, mask)[-1], sum(alone) / 2)


@pytest.mark.parametrize("layout", ["dense", "coo", "csr"])
@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GraphConv", "MFConv", "ClusterGCNConv"])
def test_layers_under_autocast(name, layout):
    edges = RING if layout == "dense" else getattr(U, f"to_torch_{layout}_tensor")(RING)
    conv, x = getattr(nn, name)(4, 3), torch.randn(6, 4, requires_grad=True)
    try:
        expected = conv(x, edges)
        slope = torch.autograd.grad(expected.sum(), x)[0]
    except (RuntimeError, NotImplementedError, ValueError, AttributeError):
        pytest.skip("upstream lacks this layout in float32 too")
    with torch.autocast("cpu", dtype=torch.bfloat16):
        found = conv(x, edges).float()
    found = found, torch.autograd.grad(found.sum(), x)[0]
    torch.testing.assert_close(found, (expected, slope), atol=0.1, rtol=0.05)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_long_segments_in_half_precision(dtype):
    require("torch", "2.3")
    ones, ptr = torch.ones(4096, 2, dtype=dtype), torch.tensor([0, 4096])
    assert U.segment(ones, ptr).tolist() == [[4096, 4096]]
    assert nn.MeanAggregation()(ones, ptr=ptr).tolist() == [[1, 1]]
    assert U.softmax(ones, ptr=ptr).float().sum(0).tolist() == [1, 1]


def test_interpolation_at_its_own_points_in_half():
    pos, x = torch.rand(9, 2).half(), torch.rand(9, 3).half()
    torch.testing.assert_close(nn.knn_interpolate(x, pos, pos), x, atol=0.01, rtol=0)


def test_improved_keeps_its_result_and_warns_until_it_has_weights():
    conv, x = nn.GCNConv(2, 2, improved=True), torch.randn(6, 2)
    with warned("improved=True has no effect"):
        found = conv(x, RING)
    assert torch.equal(found, bare(lambda: conv(x, RING)))
    assert not torch.allclose(found, conv(x, RING, torch.ones(12)))


def test_weighted_walk_encodings_keep_their_result():
    require("torch_geometric", "2.4")

    def encoding(weight):
        data = Data(edge_index=RING, edge_weight=torch.full((12,), weight), num_nodes=6)
        return T.AddRandomWalkPE(2)(data).random_walk_pe

    assert encoding(1.0)[0].tolist() == [0, 0.5]
    with warned("no probabilities"):
        assert torch.equal(encoding(0.25), bare(lambda: encoding(0.25)))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_sparse_adjacency_with_a_bad_id(layout):
    ids, ptr, size = torch.tensor([3]), torch.tensor([0, 1, 1, 1]), (3, 3)
    indices = [torch.stack([ids * 0, ids])] if layout == "coo" else [ptr, ids]
    name = f"sparse_{layout}_tensor"
    make = getattr(torch, f"_{name}_unsafe" if older("torch", "2.0") else name)
    with refused("is 3"):
        nn.SAGEConv(2, 2)(torch.ones(3, 2), make(*indices, torch.ones(1), size))


def test_a_trusted_sparse_tensor_with_a_bad_id():
    ids = {"rowptr": torch.tensor([0, 1, 1]), "col": torch.tensor([2])}
    matrix = require("torch_sparse").SparseTensor(
        **ids, sparse_sizes=(2, 2), is_sorted=True, trust_data=True
    )
    with refused("is 2"):
        nn.SAGEConv(2, 2)(torch.ones(3, 2)[:2], matrix)


TINY = {
    "no nodes": (0, NO_EDGES),
    "one node": (1, NO_EDGES),
    "one loop": (1, torch.zeros(2, 1, dtype=torch.long)),
    "no edges": (3, NO_EDGES),
}
LAYERS = {
    "ChebConv": lambda: nn.ChebConv(4, 4, 2, normalization=None),
    "FeaStConv": lambda: nn.FeaStConv(4, 4, 2),
    "GPSConv": lambda: nn.GPSConv(4, nn.GCNConv(4, 4)).eval(),
}


@pytest.mark.parametrize("graph", TINY)
@pytest.mark.parametrize("name", LAYERS)
def test_layers_on_tiny_graphs(name, graph):
    (nodes, edges), layer = TINY[graph], LAYERS[name]()
    out = layer(torch.randn(nodes, 4), edges)
    out.sum().backward()
    assert out.shape == (nodes, 4) and out.isfinite().all()
    assert all(p.grad is None or p.grad.isfinite().all() for p in layer.parameters())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("graph", TINY)
@pytest.mark.parametrize(
    "name", ["LaplacianLambdaMax", "GDC", "LocalCartesian", "Spherical", "LineGraph"]
)
def test_transforms_on_tiny_graphs(name, graph):
    nodes, edges = TINY[graph]
    options = (
        {"sparsification_kwargs": {"method": "threshold", "eps": 0.01}} if name == "GDC" else {}
    )
    data = Data(edge_index=edges, num_nodes=nodes)
    data.pos = torch.rand(nodes, 3) if name in ("LocalCartesian", "Spherical") else None
    out = getattr(T, name)(**options)(data)
    assert all(torch.as_tensor(value).isfinite().all() for value in out.to_dict().values())
    assert out.validate()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_largest_eigenvalue_of_two_nodes():
    data = Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=2)
    assert T.LaplacianLambdaMax()(data).lambda_max == pytest.approx(2)


def test_weights_of_zero_are_no_edges_to_chebconv():
    conv, x = nn.ChebConv(4, 4, 3, normalization=None), torch.randn(6, 4)
    torch.testing.assert_close(conv(x, RING, torch.zeros(12)), conv(x, NO_EDGES))


def test_eigenvectors_of_no_nodes():
    data = T.AddLaplacianEigenvectorPE(3)(Data(edge_index=NO_EDGES, num_nodes=0))
    assert data.laplacian_eigenvector_pe.shape == (0, 3)


@pytest.mark.parametrize("nodes", [1, 2, 3, 110])
def test_eigenvectors_of_too_few_nodes(nodes):
    require("torch_geometric", "2.3.1" if nodes == 1 else "2.5")  # ARPACK needs more
    edges = U.to_undirected(torch.stack([torch.arange(nodes - 1), torch.arange(1, nodes)]))
    with warned("the rest are zeros"):
        data = T.AddLaplacianEigenvectorPE(110, "pe")(Data(edge_index=edges, num_nodes=nodes))
    lengths = torch.tensor([1.0] * (nodes - 1) + [0.0] * (111 - nodes))
    torch.testing.assert_close(data.pe.norm(dim=0), lengths)


IN_HALF = {
    "mean": nn.MeanAggregation,
    "variance": nn.VarAggregation,
    "deviation": nn.StdAggregation,
    "several": lambda: nn.MultiAggregation(["mean", "std", "max"]),
    "GraphNorm": lambda: nn.GraphNorm(2),
    "GraphSizeNorm": nn.GraphSizeNorm,
    "InstanceNorm": lambda: nn.InstanceNorm(2, affine=True, track_running_stats=True),
    "LayerNorm": lambda: nn.LayerNorm(2),
    "MeanSubtractionNorm": nn.MeanSubtractionNorm,
    "PairNorm": nn.PairNorm,
}


@pytest.mark.parametrize("nodes,scale", [(1000, 90.0), (70_000, 0.3)], ids=["sum", "count"])
@pytest.mark.parametrize("name", IN_HALF)
def test_large_graphs_in_float16(name, nodes, scale):
    require("torch", "2.3")  # which has these ops in float16 on the CPU
    x, batch = (scale * (1 + torch.randn(nodes, 2))).half(), torch.zeros(nodes, dtype=torch.long)
    narrow, wide = IN_HALF[name]().half(), IN_HALF[name]().double()
    found, expected = narrow(x, batch), wide(x.double(), batch).half().detach()
    torch.testing.assert_close(found, expected, rtol=0.01, atol=float(expected.max()) / 1000)
    torch.testing.assert_close(narrow.state_dict(), wide.half().state_dict(), rtol=0.01, atol=0)


def test_the_entropy_of_certain_and_masked_nodes_in_float16():
    require("torch", "2.3")
    x, adj, mask = torch.ones(1, 6, 1), U.to_dense_adj(RING), torch.arange(6)[None] < 5
    logits = (torch.randn(1, 6, 2) * torch.tensor([1, 1, 1, 99, 99, 1])[:, None]).requires_grad_()
    found, expected = (
        nn.dense_diff_pool(x.to(dtype), adj.to(dtype), logits.to(dtype), mask)[3].float()
        for dtype in (torch.float16, torch.float32)
    )
    gradients = [torch.autograd.grad(loss, logits)[0] for loss in (found, expected)]
    torch.testing.assert_close((found, gradients[0]), (expected, gradients[1]), rtol=0, atol=0.002)
