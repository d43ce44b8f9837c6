"""Walks and samplers at dead ends, and the distribution of negative pairs."""

import pytest
import torch
from support import assert_frequencies, bare, refused, require, run_code, warned

require("dgl", "1.1.3")
dgl, nn = require("dgl"), require("dgl.nn")


def weighted(sources, targets, weights):
    graph = dgl.graph((sources, targets))
    graph.edata["p"] = torch.tensor(weights)
    return graph


def test_walks_stop_where_no_edge_has_a_weight():
    """In a process of its own, since upstream crashes on each."""
    run_code("""
        import gnnguard, dgl, torch
        from dgl.sampling import node2vec_random_walk, random_walk

        for size in (0, 5000):  # a large graph's dead ends are remembered
            loops = [3] * size
            graph = dgl.graph(([0, 0, 1, *loops], [1, 2, 0, *loops]))
            graph.edata["p"] = torch.tensor([0.0, 0.0, 1.0, *loops])
            for _ in range(2):
                for found in (
                    random_walk(graph, [0, 1], length=2, prob="p", return_eids=True),
                    node2vec_random_walk(graph, [0, 1], 1, 2, 2, "p", return_eids=True),
                ):
                    assert found[0].tolist() == [[0, -1, -1], [1, 0, -1]]
                    assert found[1].tolist() == [[-1, -1], [2, -1]]
            graph.edata["p"][1:3] = torch.tensor([1.0, 0.0])
            assert random_walk(graph, [0, 1], length=1, prob="p")[0].tolist() == [[0, 2], [1, -1]]

        typed = dgl.heterograph({("u", "r", "i"): ([0], [1]), ("i", "s", "u"): ([1], [0])})
        typed.edges["s"].data["p"] = torch.zeros(1)
        traces, types = random_walk(typed, [0], metapath=["r", "s"], prob="p")
        assert traces.tolist() == [[0, 1, -1]] and types.tolist() == [1, 0, 1]
        assert random_walk(graph, [2, 1], length=0)[0].tolist() == [[2], [1]]
    """)


def test_a_dead_end_that_no_walk_reaches_changes_no_walk():
    graph = weighted([0, 1, 0, 1, 2, 0], [1, 0, 0, 1, 0, 1], [1.0, 2, 3, 0, 0, 1])

    def walk():
        dgl.seed(0)
        found = dgl.sampling.random_walk(graph, [0], length=50, prob="p", return_eids=True)
        return [each.tolist() for each in found]

    assert walk() == bare(walk)


def test_a_walk_on_a_device_stops_too(device):
    graph = weighted([0, 1], [1, 0], [1.0, 0.0]).to(device)
    seeds = torch.tensor([0]).to(device)
    assert dgl.sampling.random_walk(graph, seeds, length=2, prob="p")[0].tolist() == [[0, 1, -1]]


@pytest.mark.parametrize("copy_edata", [True, False])
def test_labor_leaves_out_a_seed_without_weights(copy_edata):
    graph = weighted([2, 3, 2, 3], [0, 0, 1, 1], [0.0, 0, 1, 1])
    frontier, (importances,) = dgl.sampling.sample_labors(
        graph, [0, 1], 2, prob="p", copy_edata=copy_edata
    )
    assert frontier.edges()[1].tolist() == [1, 1] and importances.tolist() == [1, 1]
    assert not copy_edata or frontier.edata[dgl.EID].tolist() == [2, 3]


@pytest.mark.parametrize("rounds", [0, 1])
@pytest.mark.parametrize("seeds", [[1, 0], [0, 1]])
def test_a_seed_without_weights_does_not_spoil_the_others(seeds, rounds, device):
    graph = weighted([0, 0, 1, 3], [1, 2, 0, 0], [0.0, 0, 1, 1]).to(device)
    frontier, (importances,) = dgl.sampling.sample_labors(
        graph, torch.tensor(seeds).to(device), 2, prob="p", importance_sampling=rounds
    )
    assert frontier.edata[dgl.EID].tolist() == [2, 3] and importances.tolist() == [1, 1]
    assert graph.edata["p"].tolist() == [0, 0, 1, 1]


def test_a_seed_keeps_the_relations_in_which_it_has_weights():
    graph = dgl.heterograph({("a", "r", "b"): ([0, 1], [0, 1]), ("a", "s", "b"): ([1], [0])})
    graph.edata["p"] = {"r": torch.tensor([0.0, 1]), "s": torch.ones(1)}
    frontier, importances = dgl.sampling.sample_labors(graph, {"b": [0, 1]}, 2, prob="p")
    assert [ids.tolist() for ids in frontier.edata[dgl.EID].values()] == [[1], [0]]
    assert [each.tolist() for each in importances] == [[1], [1]]


def test_weights_of_another_shape():
    with warned("weights of others"):
        dgl.sampling.sample_neighbors(
            weighted([1, 2], [0, 0], [[1.0, 2], [3, 4]]), [0], 1, prob="p"
        )
    with warned("3 weights for 2 items"):
        dgl.random.choice(2, 1, prob=torch.ones(3))
    with refused("0 positive weights"):
        dgl.random.choice(2, 1, prob=torch.zeros(2))


def test_metapath2vec_pairs_only_nodes_that_a_walk_has_met():
    graph = dgl.heterograph({("u", "r", "i"): ([0, 2], [0, 1]), ("i", "s", "u"): ([1], [2])})
    model = nn.MetaPath2Vec(graph, ["r", "s"], window_size=2, emb_dim=2, sparse=False)
    users, items = (model.local_to_global_nid[ntype] for ntype in "ui")
    centres, contexts, _ = model.sample([0, 1])
    assert sorted(zip(centres.tolist(), contexts.tolist())) == sorted(
        [(users[0], items[0]), (items[0], users[0])]
    )
    assert model.neg_prob[items[1]] == model.neg_prob[items[0]]
    assert model(*model.sample([1])) == 0
    assert model(*(ids[:1] for ids in model.sample([0]))).isfinite()


@pytest.mark.parametrize("fast_neg", [True, False])
def test_deepwalk_trains_on_the_pairs_before_a_dead_end(fast_neg):
    graph = dgl.graph(([0, 1], [1, 2]), num_nodes=4)
    model = nn.DeepWalk(graph, 2, 4, 1, neg_weight=0, fast_neg=fast_neg)
    torch.nn.init.normal_(model.context_embed.weight)
    centres, contexts = torch.tensor([[0, 1, 1, 2, 1, 2], [1, 0, 2, 1, 2, 1]])
    scores = (model.node_embed(centres) * model.context_embed(contexts)).sum(1)
    loss = model(model.sample([0, 2, 1]))
    torch.testing.assert_close(loss, -torch.nn.functional.logsigmoid(scores).mean())
    assert model(model.sample([2])) == 0


@pytest.mark.parametrize("copies", [1, 9])
def test_negative_pairs_are_uniform(copies):
    graph = dgl.graph(([0, 1, 2, 3, 0] * copies, [1, 2, 3, 0, 2] * copies))
    dgl.seed(0)
    counts = torch.zeros(4, 4)
    for _ in range(1000):
        sources, targets = graph.global_uniform_negative_sampling(2)
        assert len((4 * sources + targets).unique()) == len(sources) <= 2
        counts[sources, targets] += 1
    free = ~torch.eye(4, dtype=torch.bool)
    free[graph.edges()] = False
    assert not counts[~free].any()
    assert_frequencies(counts[free].tolist(), [1 / 7] * 7, int(counts.sum()))


@pytest.mark.parametrize(
    "edges, count", [(([0, 0, 1, 1], [0, 1, 0, 1]), 2), (([], []), 2), (([0], [1]), 0)]
)
def test_no_negative_pairs(edges, count):
    assert [len(ids) for ids in dgl.graph(edges).global_uniform_negative_sampling(count)] == [0, 0]
