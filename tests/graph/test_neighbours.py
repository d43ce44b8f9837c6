import numpy
import pytest
from oracles import distances, random_clouds
from support import older, pairs, refused, require, warned

import gnnguard
from gnnguard.core.hooks import is_stand_in

torch = require("torch", "1.8")
from gnnguard import ops  # noqa: E402


def brute_knn(table, k):
    order = table.argsort(1, kind="stable")[:, :k]
    return [[q, p] for q, row in enumerate(order.tolist()) for p in row if table[q, p] < numpy.inf]


def brute_radius(table, r, most):
    return [[q, p] for q, row in enumerate(table) for p in numpy.flatnonzero(row < r * r)[:most]]


def without_diagonal(table):
    numpy.fill_diagonal(table, numpy.inf)
    return table


@pytest.mark.parametrize("seed", range(12))
def test_knn_matches_brute_force(backend, seed):
    x, y, batch_x, batch_y = random_clouds(seed, backend)
    k = [1, 3, 20, 2, 70][seed % (4 if older("torch", "1.9") else 5)]
    assert ops.knn(x, y, k, batch_x, batch_y).t().tolist() == brute_knn(
        distances(y, x, batch_y, batch_x), k
    )
    own = without_diagonal(distances(x, x, batch_x, batch_x))
    assert ops.knn_graph(x, k, batch_x).flip(0).t().tolist() == brute_knn(own, k)


@pytest.mark.parametrize("seed", range(12))
def test_radius_matches_brute_force(backend, seed):
    x, y, batch_x, batch_y = random_clouds(seed, backend)
    r, most = [1.0, 0.3, 2.0, float("inf"), 0.0][seed % 5], [4, 10**9][seed % 2]
    expected = brute_radius(distances(y, x, batch_y, batch_x), r, most)
    assert ops.radius(x, y, r, batch_x, batch_y, most).t().tolist() == expected
    expected = brute_radius(without_diagonal(distances(x, x, batch_x, batch_x)), r, most)
    assert ops.radius_graph(x, r, batch_x, False, most, "target_to_source").t().tolist() == expected


@pytest.mark.parametrize("backend", ["numba", "trees"], indirect=True)
@pytest.mark.parametrize("grid", [False, True])
def test_deep_trees_and_many_tiles_on_any_thread_count(dataset, backend, grid):
    x = torch.from_numpy(dataset("pcl_street")["pos"])[::3]
    x, threads = (x * 2).round() if grid else x, torch.get_num_threads()
    table = without_diagonal(distances(x, x))
    for count in (1, threads):
        torch.set_num_threads(count)
        assert ops.knn_graph(x, 9).flip(0).t().tolist() == brute_knn(table, 9)
        assert ops.radius_graph(x, 1.0).flip(0).t().tolist() == brute_radius(table, 1.0, 32)


def test_cosine(library):
    x, y = torch.randn(50, 5), torch.randn(9, 5)
    x[0] = 0
    similarity = (
        torch.nn.functional.normalize(y.double()) @ torch.nn.functional.normalize(x.double()).t()
    )
    assert library.knn(x, y, 30, cosine=True).t().tolist() == brute_knn(-similarity.numpy(), 30)


@pytest.mark.parametrize("seed", range(12))
def test_awkward_input_through_every_library(library, seed):
    x, y, batch_x, batch_y = random_clouds(seed)
    if x.element_size() == 2:  # upstream computes in the points' own precision
        gnnguard.enable(kernels="always")
    table = distances(y, x, batch_y, batch_x)
    found = library.knn(x, y, 3, batch_x, batch_y).tolist()
    assert numpy.allclose(
        [table[q, p] for q, p in zip(*found)], [table[q, p] for q, p in brute_knn(table, 3)]
    )
    found = library.radius(x, y, 0.45, batch_x, batch_y, 99)
    assert pairs(found) == set(map(tuple, brute_radius(table, 0.45, 99)))


def test_coinciding_points_never_exceed_the_limit(library):
    x = torch.zeros(40, 3)
    found = [library.knn_graph(x, 2)]
    with gnnguard.enable(kernels="always"):
        found.append(library.radius_graph(x, 1.0, max_num_neighbors=2))
    for edges in found:
        assert edges[1].bincount().tolist() == [2] * 40 and (edges[0] != edges[1]).all()


@pytest.mark.parametrize("backend", ["numba", "reference"], indirect=True)
def test_a_crowded_radius_graph_looks_at_no_more_than_it_returns(backend):
    """Comparing all pairs of this many points would outlast any test run."""
    edges = ops.radius_graph(torch.rand(300_000, 3), 9.0, max_num_neighbors=2)
    assert edges[0, :8].tolist() == [1, 2, 0, 2, 0, 1, 0, 1] and edges.size(1) == 600_000


def test_unsorted_batch_is_repaired(library):
    x, batch = torch.rand(30, 2), torch.arange(30) % 3
    table = without_diagonal(distances(x, x, batch, batch))
    with pytest.warns(gnnguard.GuardWarning, match="'batch' is not sorted"):
        assert library.knn_graph(x, 4, batch).flip(0).t().tolist() == brute_knn(table, 4)
        assert library.radius_graph(x, 0.4, batch).flip(0).t().tolist() == brute_radius(
            table, 0.4, 32
        )


def test_errors_name_the_cause(library):
    x = torch.rand(4, 2)
    with refused("k is -1"):
        library.knn_graph(x, -1)
    with refused("r is nan"):
        ops.radius(x, x, float("nan"))
    with refused("x has 2 coordinates per point and y has 1"):
        library.knn(x, x[:, :1], 1)
    with refused(r"x\[0, 0\] is nan"):
        ops.radius_graph(x * float("nan"), 1.0)
    with refused("flow is 'up'"):
        library.knn_graph(x, 1, flow="up")


def test_no_neighbours_may_be_asked_for(library):
    assert library.knn_graph(torch.rand(1, 3), 0).shape == (2, 0)


@pytest.mark.parametrize("kernels", ["auto", "always"])
def test_upstreams_names_leave_out_points_that_are_not_finite(kernels):
    knn_graph, x = require("torch_cluster").knn_graph, torch.tensor([0.0, 1.0, 0.0, 3.0])
    gnnguard.enable(kernels=kernels)
    x[2] = float("inf")
    assert pairs(knn_graph(x, 5)) == {(i, j) for i in (0, 1, 3) for j in (0, 1, 3) if i != j}
    x[2] = float("nan")
    with warned(r"x\[2\] is nan"):
        assert 2 not in knn_graph(x, 5)


def test_a_result_that_cannot_fit_is_refused_with_its_size(library):
    x = torch.rand(500_000, 3)
    with refused("250,000,000,000 edges .* GiB"):
        library.knn(x, x, 10**6)
    with refused("GiB"):
        library.radius_graph(x, 2.0, max_num_neighbors=10**9)


def test_scripted_callers_of_torch_cluster_still_compile():
    knn_graph = require("torch_cluster").knn_graph
    if is_stand_in("torch_cluster"):
        require("torch", "2.2")

    def caller(x):
        return knn_graph(x, 2)

    x = torch.rand(9, 2)
    assert torch.equal(torch.jit.script(caller)(x), caller(x))


def test_points_without_coordinates_are_all_in_range(backend):
    x, batch = torch.zeros(4, 0, device=backend), torch.tensor([0, 0, 1, 1], device=backend)
    assert ops.radius_graph(x, 1.0, batch).tolist() == [[1, 0, 3, 2], [0, 1, 2, 3]]


def test_an_infinite_radius_reaches_an_infinite_coordinate(backend):
    x = torch.tensor([[0.0], [float("inf")]], device=backend)
    assert ops.radius(x, x[:1], float("inf")).tolist() == [[0, 0], [0, 1]]
