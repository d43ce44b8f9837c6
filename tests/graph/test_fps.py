import math

import numpy
import pytest
from oracles import distances, random_clouds
from support import assert_frequencies, refused, require

import gnnguard

torch = require("torch", "1.8")
from gnnguard import ops  # noqa: E402


def brute_fps(x, batch, ratio):
    picked = []
    for graph in batch.unique().tolist():
        rows = (batch == graph).nonzero()[:, 0].tolist()
        table, gaps, newest = distances(x[rows], x[rows]), numpy.full(len(rows), numpy.inf), 0
        for _ in range(math.ceil(len(rows) * ratio)):
            picked.append(rows[newest])
            gaps = numpy.minimum(gaps, table[newest])
            gaps[newest] = -1
            newest = gaps.argmax()
    return picked


@pytest.mark.parametrize("seed", range(12))
def test_matches_brute_force(backend, seed):
    x, _, batch, _ = random_clouds(seed, backend)
    ratio = [0.25, 1.0][seed % 2]
    assert ops.fps(x, batch, ratio, False).tolist() == brute_fps(x, batch, ratio)


@pytest.mark.parametrize("grid", [False, True])
def test_lamppost_scan(dataset, backend, grid):
    x = torch.from_numpy(dataset("pcl_lamppost")["pos"]).to(backend)
    x, batch = (x * 4).round() if grid else x, torch.zeros(len(x), dtype=torch.long)
    assert ops.fps(x, None, 0.0625, False).tolist() == brute_fps(x, batch, 0.0625)


@pytest.mark.parametrize("seed", range(8))
def test_awkward_input_through_every_library(library, seed):
    gnnguard.enable(kernels="always")  # upstream's repeats points that coincide
    x, _, batch, _ = random_clouds(seed * 3)  # on a grid, where float32 is exact too
    assert library.fps(x, batch, 0.5, False).tolist() == brute_fps(x, batch, 0.5)


def test_starts_are_uniform_and_follow_the_seed():
    x, batch, runs = torch.rand(20_000, 1), torch.arange(20_000) // 5, []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        runs.append(ops.fps(x, batch, 0.2))
    assert torch.equal(runs[0], runs[1]) and not torch.equal(runs[0], runs[2])
    assert_frequencies((runs[0] % 5).bincount(), [0.2] * 5, 4000)


def test_ratio_per_graph_pointers_and_rounding():
    x = torch.rand(104, 2)
    assert len(ops.fps(x[:100], ratio=0.07)) == 7
    assert len(ops.fps(x, ratio=torch.tensor([0.5, 0.9, 0.1]), ptr=[0, 4, 4, 104])) == 12
    with refused(r"ptr\[2\] is 3"):
        ops.fps(x, ptr=[0, 4, 3])


def test_a_ratio_above_one_pads(library):
    samples = library.fps(torch.rand(4, 3), None, 2.0, False).tolist()
    assert sorted(samples[:4]) == [0, 1, 2, 3] and samples[4:] == [0] * 4


def test_unsorted_batch_and_errors(library):
    x, batch = torch.rand(30, 2), torch.arange(30) % 3
    with pytest.warns(gnnguard.GuardWarning, match="not sorted"):
        assert library.fps(x, batch, 0.5, False).tolist() == brute_fps(x, batch, 0.5)
    for ratio in (0.0, -1.5, float("nan")):
        with refused(f"ratio is {ratio}"):
            library.fps(x, None, ratio)
