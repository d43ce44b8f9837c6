"""Upstream's kernel runs wherever it is right, and gnnguard's where it is not or when asked for."""

import pytest
from support import refused, require, row, warned

import gnnguard
from gnnguard.core import site
from gnnguard.core.hooks import is_installed

torch = require("torch", "1.13")
X, BATCH, IDS = torch.rand(60, 3), torch.arange(60) // 30, torch.arange(60)
EDGES = torch.stack([IDS, IDS.roll(1)])


def real(library, at_least=None):
    if not is_installed(library.partition(".")[0]):
        pytest.skip(f"needs the real {library}")
    return require(library, at_least)


def loader(seeds):
    pyg = real("torch_geometric", "2.3.1")
    real("torch_sparse")
    return list(
        pyg.loader.NeighborLoader(
            pyg.data.Data(edge_index=EDGES, num_nodes=60), [2], seeds, batch_size=9
        )
    )


def cluster():
    return real("torch_cluster")


def utils():
    return real("torch_geometric.utils", "2.3.1")


def walker(**bias):
    cluster()
    return real("torch_geometric.nn", "2.3.1").Node2Vec(EDGES, 2, 3, 2, **bias)


# A patch, a call that upstream gets right, and one that it does not.
CALLS = [
    (
        "cluster.point_ops",
        lambda: cluster().knn(X, X, 3, BATCH, BATCH),
        lambda: cluster().knn(X, X.double(), 3),
    ),
    (
        "cluster.point_ops",
        lambda: cluster().radius_graph(X, 0.2),
        lambda: cluster().radius_graph(X.long(), 0.5),
    ),
    ("cluster.point_ops", lambda: cluster().fps(X, BATCH), lambda: cluster().fps(X, BATCH * 2)),
    (
        "cluster.graph_ops",
        lambda: cluster().random_walk(*EDGES, IDS, 2, 1.0, 2.0),
        lambda: cluster().random_walk(*EDGES, IDS, 2, 1.0, 0.5),
    ),
    (
        "cluster.graph_ops",
        lambda: cluster().graclus_cluster(*EDGES),
        lambda: cluster().graclus_cluster(*EDGES[:, :0], None, 2),
    ),
    (
        "scatter.reductions",
        lambda: real("torch_scatter").segment_max_coo(X, BATCH),
        lambda: real("torch_scatter").segment_max_coo(X, BATCH.flip(0)),
    ),
    (
        "pyg.negatives",
        lambda: utils().negative_sampling(EDGES, 60, 9),
        lambda: utils().negative_sampling(EDGES, 60, 3400),
    ),
    ("pyg.negatives", lambda: utils().structured_negative_sampling(EDGES), None),
    ("pyg.node2vec_walks", lambda: walker().pos_sample(IDS), lambda: walker(q=0.5).pos_sample(IDS)),
    ("pyg.neighbor_sampler", lambda: loader(IDS), None),
]


@pytest.mark.parametrize("patch_id,right,wrong", CALLS, ids=[call[0] for call in CALLS])
def test_whose_kernel_runs(patch_id, right, wrong):
    def is_ours(call):
        before = row(patch_id).stepped_in
        site.reasons.clear()
        call()
        return row(patch_id).stepped_in > before

    assert not is_ours(right) and not site.reasons
    assert wrong is None or is_ours(wrong)
    with gnnguard.enable(kernels="always"):
        assert is_ours(right) and {why for _, why in site.reasons} == {'kernels="always" is set'}


def test_upstreams_quirks_stay_with_a_warning_until_the_remedy_is_followed():
    same = torch.zeros(9, 3)

    def results():
        edges = cluster().radius_graph(X, 9.0, max_num_neighbors=2)
        return int(edges[1].bincount().max()), len(cluster().fps(same, None, 0.5, False).unique())

    with warned("max_num_neighbors is 2"):
        assert results() == (3, 1)
    with gnnguard.enable(kernels="always"):
        assert results() == (2, 5)


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize(
    "ids,options,warning,lowest",
    [
        ([-1, -1, 0, 0], {}, None, -1),
        ([-1, -1, 0, 0, 1, 1], {}, "graph -1, which is left out", 0),
        ([1, 0, 1, 0], {"batch_size": 1}, "batch_size of 1 joins", 0),
        ([3, 3, 3, 3], {"batch_size": 1}, None, 3),
    ],
)
def test_graph_ids_that_upstream_does_not_count(copies, ids, options, warning, lowest):
    batch = torch.tensor(ids).repeat_interleave(copies)
    search = real("torch_cluster", "1.6.2" if options else None).knn_graph
    with warned(warning) if warning else gnnguard.enable(strict=True):
        ends = batch[search(torch.rand(len(batch), 1), 2, batch, **options)]
    assert ends.min() == lowest and torch.equal(*ends) == (not options or not warning)


@pytest.fixture
def as_with_pyg_lib(monkeypatch):
    pyg = real("torch_geometric", "2.8")
    monkeypatch.setattr("gnnguard.patches.pyg.point_ops._provided", set())
    return pyg.nn


@pytest.mark.parametrize("ids,count", [([0, 0, 5, 5], 2), ([0, 0, 1, 1], 1)])
def test_pyg_gets_no_graph_id_past_its_pointers(ids, count, as_with_pyg_lib):
    with refused("batch"):
        as_with_pyg_lib.knn_graph(torch.rand(4, 1), 1, torch.tensor(ids), batch_size=count)


def test_pyg_gets_no_graph_id_before_its_pointers(as_with_pyg_lib):
    edges = as_with_pyg_lib.knn_graph(torch.rand(4, 1), 1, torch.tensor([-3, -3, 1, 1]))
    assert edges.tolist() == [[1, 0, 3, 2], [0, 1, 2, 3]]


DECLINED = {
    "two dtypes": lambda lib: lib.radius(X, X.double(), 0.5),
    "a whole float for k": lambda lib: lib.knn(X, X, 2.0),
    "one batch of two": lambda lib: lib.knn(X, X[:9], 2, BATCH),
    "cosine": lambda lib: lib.knn(X, X, 2, cosine=True),
    "an int32 batch": lambda lib: lib.fps(X, BATCH.int(), 0.5, False),
    "an integer ratio": lambda lib: lib.fps(X, None, 1, False),
    "int32 starts": lambda lib: lib.random_walk(*EDGES, IDS.int(), 2),
    "int32 edges": lambda lib: lib.graclus_cluster(*EDGES.int()[:, :1]),
}


@pytest.mark.parametrize("name", DECLINED)
def test_what_the_extension_declines_is_done_with_a_reason(name):
    site.reasons.clear()
    found = DECLINED[name](cluster())
    assert len(site.reasons) == 1
    with gnnguard.enable(kernels="always"):
        assert torch.equal(found, DECLINED[name](cluster()))


@pytest.mark.parametrize("batch,shape", [(None, [2]), (BATCH, [2, 1]), (BATCH, [3])])
def test_fps_with_ratios_that_upstream_would_broadcast(batch, shape):
    found = require("torch_cluster").fps(X, batch, torch.full(shape, 0.5), False)
    assert torch.equal(found, gnnguard.ops.fps(X, batch, 0.5, False))


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_segments_without_pointers(reduce):
    assert require("torch_scatter").segment_csr(X, IDS[:0], reduce=reduce).shape == (0, 3)


def test_voxels_record_their_reasons():
    site.reasons.clear()
    cluster().grid_cluster(X, X[0])
    assert not site.reasons
    with gnnguard.enable(kernels="always"):
        cluster().grid_cluster(X, X[0])
    assert list(site.reasons) == [("grid_cluster", 'kernels="always" is set')]
