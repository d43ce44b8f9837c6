"""random_walk, graclus_cluster and grid_cluster."""

import pytest
from support import assert_frequencies, bare, on_each_backend, pairs, refused, require

torch = require("torch", "1.8")
from gnnguard import ops  # noqa: E402


@pytest.fixture(params=["gnnguard.ops", "torch_cluster"])
def cluster(request):
    return require(request.param)


def kite(device="cpu"):
    """Seen from 1 after coming from 0: 0 is back, 2 is shared, and 3 to 9 are onward."""
    edges = torch.tensor([[0, 0, 1, *[1] * 7], [1, 2, 2, *range(3, 10)]], device=device)
    return torch.cat([edges, edges.flip(0)], 1)[:, torch.randperm(20)]


def assert_second_steps(walks, p, q):
    steps = walks[walks[:, 1] == 1, 2].cpu()
    weights = torch.tensor([1 / p, 0, 1, *[1 / q] * 7], dtype=torch.float64)
    assert_frequencies(steps.bincount(minlength=10), weights / weights.sum(), len(steps))


@on_each_backend
@pytest.mark.parametrize("p,q", [(1, 1), (0.25, 4), (4, 0.5), (1e-9, 1), (1e9, 1e9)])
@pytest.mark.parametrize("coalesced", [True, False])
def test_walk_distribution(backend, p, q, coalesced):
    require("torch", "1.10")
    row, col = kite(backend)
    start = row.new_zeros(20_000)
    nodes, edges = ops.random_walk(row, col, start, 2, p, q, coalesced, return_edge_indices=True)
    assert_second_steps(nodes, p, q)
    order = (row * 10 + col).argsort() if coalesced else slice(None)
    assert torch.equal(row[order][edges], nodes[:, :-1]) and torch.equal(
        col[order][edges], nodes[:, 1:]
    )


@pytest.mark.parametrize("p,q", [(0.5, 2.0), (4.0, 2.0), (1.0, 0.25)])
def test_walk_distribution_through_every_library(cluster, p, q):
    assert_second_steps(
        cluster.random_walk(*kite(), torch.zeros(20_000, dtype=torch.long), 2, p, q), p, q
    )


def test_node2vec_trains_on_biased_walks():
    require("torch_geometric", "2.3.1")
    model = require("torch_geometric.nn").Node2Vec(
        kite(), 4, 3, 3, walks_per_node=20_000, p=2, q=0.5
    )
    walks, negatives = model.sample([0])
    assert_second_steps(walks, 2, 0.5)
    assert model.loss(walks, negatives).isfinite()
    with refused(r"start\[0\] is 10"):
        model.sample([10])


def test_walks_at_dead_ends_and_bad_arguments(cluster):
    row, col, start = torch.tensor([0]), torch.tensor([1]), torch.tensor([0, 2])
    assert cluster.random_walk(row, col, start, 2).tolist() == [[0, 1, 1], [2, 2, 2]]
    assert cluster.random_walk(row[:0], col[:0], start, 0).tolist() == [[0], [2]]
    with refused(r"start\[1\] is 2"):
        cluster.random_walk(row, col, start, 2, num_nodes=2)
    with refused("q is 0"):
        cluster.random_walk(row, col, start, 2, q=0.0)
    with refused("GiB"):
        cluster.random_walk(row, col, start, 10**13)


@on_each_backend
@pytest.mark.parametrize("seed", range(5))
def test_graclus_is_a_maximal_matching(backend, seed):
    require("torch", "2.0")
    torch.manual_seed(seed)
    edges = torch.randint(40, (2, 60), device=backend)
    edges = torch.cat([edges, edges.flip(0)], 1)
    labels = ops.graclus_cluster(*edges, torch.rand(120, device=backend) if seed % 2 else None, 42)
    sizes = labels.bincount()[labels]
    assert sizes.max() == 2
    assert {(n, label) for n, label in enumerate(labels.tolist()) if n != label} <= pairs(edges)
    assert not ((sizes[edges] == 1).all(0) & (edges[0] != edges[1])).any()


def test_graclus_distribution(cluster):
    # On the path a - b - c with the heavier edge a - b, c gets b only if it is visited first.
    shift = 3 * torch.arange(6000).repeat_interleave(4)
    row, col = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]).repeat(1, 6000) + shift
    labels = cluster.graclus_cluster(row, col, torch.tensor([2.0, 2.0, 1.0, 1.0]).repeat(6000))
    assert_frequencies((labels[1::3] == labels[2::3]).sum(), 1 / 3, 6000)
    with refused(r"col\[0\] is 1"):
        cluster.graclus_cluster(row[:1], col[:1], None, 1)


def test_grid_cluster(cluster):
    pos, size = torch.rand(300, 4)[:, :3] * 10 - 5, torch.tensor([1.0, 2.5, 0.7])
    cells = ((pos - pos.min(0)[0]) / size).long()
    voxels = cluster.grid_cluster(pos, size)
    assert torch.equal(voxels[:, None] == voxels, (cells[:, None] == cells).all(2))
    if cluster.grid_cluster is not ops.grid_cluster:
        assert torch.equal(voxels, bare(lambda: cluster.grid_cluster(pos.contiguous(), size)))
    assert cluster.grid_cluster(pos[:0], size).tolist() == []
    with refused(r"size\[0\] is 0"):
        cluster.grid_cluster(pos, size * 0)
    with refused("more than int64"):
        cluster.grid_cluster(pos, size * 1e-9)


@on_each_backend
def test_relabel(backend):
    require("torch", "2.0")
    from gnnguard.kernels import graphs

    known, keys = (
        torch.tensor([7, 7, 3], device=backend),
        torch.tensor([5, 7, 5, 3, 2**40], device=backend),
    )
    numbers, firsts = graphs.relabel(known, keys)
    assert (numbers.tolist(), firsts.tolist()) == ([3, 0, 3, 2, 4], [0, 4])
