import numpy
import pytest
from oracles import distances, random_clouds
from support import refused, require

import gnnguard

torch = require("torch", "1.8")
from gnnguard.ops import nearest, radius  # noqa: E402


@pytest.fixture
def entry_point(library):
    return library.nearest


@pytest.mark.parametrize("seed", range(16))
def test_matches_brute_force(backend, seed):
    x, y, batch_x, batch_y = random_clouds(seed, backend)
    table = numpy.pad(distances(x, y, batch_x, batch_y), ((0, 0), (1, 0)), constant_values=1e300)
    assert nearest(x, y, batch_x, batch_y, True).tolist() == (table.argmin(1) - 1).tolist()


@pytest.fixture
def exact(backend):
    if backend.type == "mps":
        pytest.skip("MPS has only float32")


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_distances_beyond_float32(backend, exact, scale):
    x, y = (torch.rand(2, 70, 3) * scale).to(backend)
    assert nearest(x, y).tolist() == distances(x, y).argmin(1).tolist()


def test_a_difference_that_float32_rounds_away(backend, exact):
    y = torch.tensor([[1.0, 2e-5], [1.0, 1e-5]], device=backend)
    assert nearest(y.new_zeros(1, 2), y).tolist() == [1]


@pytest.mark.parametrize("backend", ["numba", "trees"], indirect=True)
@pytest.mark.parametrize("dims", [3, 64])
def test_the_shortlist_keeps_a_point_that_float32_ranks_too_far(backend, dims):
    """On a sphere, rounding alone decides the order of the rough distances."""
    directions = torch.nn.functional.normalize(
        torch.randn(40, 300, dims, dtype=torch.float64), dim=2
    )
    x, batch = torch.zeros(40, dims), torch.arange(40)
    y, batch_y = directions.flatten(0, 1).float(), batch.repeat_interleave(300)
    table = distances(x, y, batch, batch_y)
    inputs = [tensor.to(backend) for tensor in (x, y, batch, batch_y)]
    assert nearest(*inputs).tolist() == table.argmin(1).tolist()
    within = radius(inputs[1], inputs[0], 1.0, inputs[3], inputs[2], 300)
    assert within.t().tolist() == numpy.argwhere(table < 1).tolist()


def test_street_scan_far_from_the_origin(dataset, entry_point, device):
    scan = torch.from_numpy(dataset("pcl_street")["pos"]).to(device) + 5000
    assert entry_point(scan, scan[::9]).tolist() == distances(scan, scan[::9]).argmin(1).tolist()


def test_a_mass_of_identical_points():
    assert not nearest(torch.ones(200_000, 3), torch.ones(200_000, 3)).any()


def test_legal_input_that_upstream_refuses(entry_point):
    x, y = torch.tensor([[0.9], [5.0]]), torch.tensor([[0.0], [1.0], [5.0], [7.0]])
    batch_y = torch.tensor([0, 0, 1, 10**12])
    assert entry_point(x, y, torch.tensor([0, 10**12]), batch_y).tolist() == [1, 3]
    assert entry_point(x, y, None, batch_y).tolist() == [1, 1]
    assert entry_point(x[:0], y).tolist() == []
    assert entry_point(x.requires_grad_(), y.double()).tolist() == [1, 2]


def test_errors_name_the_cause(entry_point):
    x = torch.rand(3, 2)
    with refused(r"graph 17 has points in x, first x\[2\], and none in y"):
        entry_point(x, x[:2], torch.tensor([0, 1, 17]), torch.tensor([0, 1]))
    with refused("y is empty"):
        entry_point(x, x[:0])
    with refused(r"y\[1, 0\] is nan"):
        entry_point(x, torch.tensor([[0.0, 0.0], [float("nan"), 0.0]]))
    with refused("x has 2 coordinates per point and y has 1"):
        entry_point(x, x[:, :1])
    with refused(r"batch_x has shape \[2\], but there are 3 points"):
        entry_point(x, x, torch.tensor([0, 0]))
    with refused(r"batch_y\[0\] is -1"):
        nearest(x, x, None, torch.tensor([-1, 0, 0]))


def test_unsorted_batches_are_repaired_with_one_warning_each(entry_point):
    x, y = torch.rand(40, 2), torch.rand(30, 2).round()
    batches = torch.arange(40) % 3, torch.arange(30) % 3
    with pytest.warns(gnnguard.GuardWarning, match="is not sorted") as warned:
        results = [entry_point(x, y, *batches).tolist() for _ in range(2)]
    assert results[0] == results[1] == distances(x, y, *batches).argmin(1).tolist()
    assert [warning.filename for warning in warned] == [__file__] * 2
    with gnnguard.enable(strict=True), refused("'batch_x' is not sorted"):
        entry_point(x, y, *batches)
