"""Faults that only the CUDA kernels of the real torch_cluster have."""

import pytest
from support import bare, pairs, require

from gnnguard.core.hooks import is_stand_in

torch, cluster = require("torch", "1.8"), require("torch_cluster")
from gnnguard import ops  # noqa: E402

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(is_stand_in("torch_cluster"), reason="needs the real torch_cluster"),
]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_fps_on_a_wide_cloud(dtype):
    x = torch.randint(2000, (500, 3)).to("cuda", dtype)
    right = ops.fps(x, None, 0.02, False)
    assert not torch.equal(bare(lambda: cluster.fps(x, None, 0.02, False)), right)
    assert torch.equal(cluster.fps(x, None, 0.02, False), right)


def test_fps_keeps_upstreams_samples_on_small_clouds_that_lie_far_apart():
    batch = torch.arange(900, device="cuda") // 300
    x = torch.rand(900, 3, device="cuda") + 1000 * batch[:, None]

    def seeded():
        torch.manual_seed(3)
        return cluster.fps(x, batch)

    assert torch.equal(seeded(), bare(seeded))


@pytest.mark.parametrize("dtype,spacing", [(torch.float32, 2.0**17), (torch.float16, 64.0)])
def test_knn_finds_far_neighbours(dtype, spacing):
    x = (torch.tensor([0, 1, 3, 7, 15]) * spacing).to("cuda", dtype)[:, None]
    assert bare(lambda: cluster.knn(x, x, 3)).size(1) < 15
    assert torch.equal(cluster.knn(x, x, 3), ops.knn(x, x, 3))
    assert torch.equal(cluster.knn_graph(x, 2), ops.knn_graph(x, 2))


def test_biased_walks_differ_and_follow_edges():
    edges = torch.randint(200, (2, 2000), device="cuda")
    edges = torch.cat([edges, edges.flip(0)], 1)

    def distinct_walks_and_false_steps():
        same = cluster.random_walk(*edges, edges.new_zeros(99), 20, 0.5, 2.0)
        walks = cluster.random_walk(*edges, edges[0], 20, 0.5, 2.0)
        steps = torch.stack([walks[:, :-1].flatten(), walks[:, 1:].flatten()])
        return len(same.unique(dim=0)), len(pairs(steps) - pairs(edges))

    distinct, false = bare(distinct_walks_and_false_steps)
    assert distinct == 1 and false > 0
    assert distinct_walks_and_false_steps() == (99, 0)
