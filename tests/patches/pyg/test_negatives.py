import collections
import random

import pytest
import torch
from support import assert_frequencies, bare, pairs, refused, require

import gnnguard

require("torch_geometric", "2.3.1")
from torch_geometric import seed_everything, utils  # noqa: E402
from torch_geometric.data import Data  # noqa: E402
from torch_geometric.transforms import RandomLinkSplit  # noqa: E402


@pytest.fixture(autouse=True, params=["auto", "always"])
def kernels(request):
    gnnguard.enable(kernels=request.param)
    return request.param


def unordered(edges):
    return pairs(edges.sort(0)[0])


@pytest.mark.parametrize("seed", range(24))
def test_negatives_match_brute_force(seed):
    seed_everything(seed)
    n, undirected, bipartite = random.randint(1, 9), seed % 3 == 1, seed % 3 == 2
    edges, wanted = torch.randint(n, (2, random.choice([0, 5, 60]))), random.choice([0, 4, 200])
    found = utils.negative_sampling(
        edges.int() if seed % 2 else edges,
        (n, n) if bipartite else n,
        wanted,
        force_undirected=undirected,
    )
    real = pairs(edges) | (pairs(edges.flip(0)) if undirected else set())
    free = {(i, j) for i in range(n) for j in range(n) if bipartite or i != j} - real
    assert found.dtype == torch.long and pairs(found) <= free
    assert found.size(1) == len(pairs(found)) == min(wanted, len(free))


@pytest.mark.parametrize("wanted", [1, 8])
def test_negatives_and_their_order_are_uniform(wanted):
    edges = torch.tensor([[0, 1, 2], [1, 2, 3]])
    firsts = collections.Counter(
        tuple(utils.negative_sampling(edges, 4, wanted)[:, 0].tolist()) for _ in range(900)
    )
    assert_frequencies(list(firsts.values()), [1 / 9] * 9, 900)


def test_only_upstreams_wrong_negatives_are_replaced(kernels):
    edges = torch.randint(30, (2, 150))

    def sample():
        random.seed(1)
        return unordered(utils.negative_sampling(edges, 30, 100, force_undirected=True))

    ours, right = sample(), bare(sample) - unordered(edges)
    assert len(ours) == 50 > len(right) and (right < ours) == (kernels == "auto")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore::gnnguard.GuardWarning")
def test_batched_and_structured_in_any_order(seed):
    seed_everything(seed)
    batch = (torch.randperm(24) if seed % 2 else torch.arange(24)) // 6
    edges = (
        ((batch[:, None] == batch) & (torch.rand(24, 24) < 0.4) & (batch % 2 == 0)).nonzero().t()
    )
    edges = edges[:, torch.randperm(edges.size(1))]
    found = utils.batched_negative_sampling(edges, batch, 3)
    assert (
        torch.equal(batch[found[0]], batch[found[1]])
        and batch[found[0]].bincount().tolist() == [3] * 4
    )
    assert not pairs(found) & pairs(edges)
    source, _, negative = utils.structured_negative_sampling(edges, 24, False)
    assert not pairs(torch.stack([source, negative])) & pairs(edges) and (source != negative).all()


def test_structured_sampling_of_a_crowded_node_ends_and_is_uniform():
    star = torch.stack([torch.zeros(59_997, dtype=torch.long), torch.arange(2, 59_999)])
    negatives, counts = utils.structured_negative_sampling(star, 60_000, False)[2].unique(
        return_counts=True
    )
    assert negatives.tolist() == [1, 59_999]
    assert_frequencies(counts, [0.5, 0.5], 59_997)
    with refused("edge_index links node 0 to all 3 nodes"):
        utils.structured_negative_sampling(torch.tensor([[0, 0], [1, 2]]), 3, False)


@pytest.mark.parametrize("odd", [-1, 10**11])
@pytest.mark.filterwarnings("ignore::gnnguard.GuardWarning")
def test_structured_sampling_only_compares_the_sources(odd):
    edges = torch.tensor([[0, 0, odd, odd], [0, 1, 1, 2]])
    assert utils.structured_negative_sampling(edges, 3)[2].tolist() == [2, 2, 0, 0]
    with refused("links node 0 to all 3 nodes"):
        utils.structured_negative_sampling(torch.tensor([[0, 0, 0, odd], [0, 1, 2, 0]]), 3)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.filterwarnings("ignore")
def test_no_pair_is_in_two_splits_and_no_edge_is_lost(seed):
    seed_everything(seed)
    edges = torch.randint(25, (2, 90))  # with repeats, and mostly in one direction
    edges = utils.to_undirected(edges) if seed % 3 == 0 else edges
    split = RandomLinkSplit(
        0.2, 0.2, True, split_labels=seed % 2 == 1, neg_sampling_ratio=[1.0, 4.0][seed // 6]
    )
    splits = split(Data(edge_index=edges, num_nodes=25))
    positives = [
        unordered(s.pos_edge_label_index if seed % 2 else s.edge_label_index[:, s.edge_label == 1])
        for s in splits
    ]
    negatives = [
        unordered(s.neg_edge_label_index if seed % 2 else s.edge_label_index[:, s.edge_label == 0])
        for s in splits
    ]
    assert set.union(*positives) == unordered(edges)
    assert sum(map(len, positives + negatives)) == len(set.union(*positives, *negatives))
    assert gnnguard.check_split(*splits) == []
