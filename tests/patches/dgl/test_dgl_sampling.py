import pickle

import pytest
import torch
from support import bare, refused, require, warned

import gnnguard

dgl = require("dgl")
sample_neighbors = dgl.sampling.sample_neighbors


@pytest.fixture
def graph():
    graph = dgl.graph(([1, 2, 3, 0], [0, 0, 0, 1]))
    graph.edata["p"] = torch.tensor([1.0, 2.0, 3.0, float("nan")])
    return graph


@pytest.mark.parametrize("seeds", [[4], [-1], torch.tensor([0, 10**9]), 7])
def test_seeds_out_of_range(graph, seeds):
    with pytest.raises(IndexError, match=r"nodes.* is .*\[0, 4\)") as caught:
        sample_neighbors(graph, seeds, 2)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), dgl.DGLError)


def test_seeds_are_checked_against_their_own_type():
    graph = dgl.heterograph({("a", "r", "b"): ([0, 5], [0, 1]), ("b", "s", "a"): ([0], [0])})
    with refused(r"nodes\['b'\]\[0\] is 2"):
        sample_neighbors(graph, {"b": [2]}, 1)
    with refused(r"fanout\['s'\] is -3"):
        sample_neighbors(graph, {"b": [1]}, {"r": 1, "s": -3})


def test_a_bad_probability_matters_only_where_it_is_read(graph):
    assert sample_neighbors(graph, [0], 2, prob="p").number_of_edges() == 2
    with refused(r"data\['p'\]\[3\] is nan"):
        sample_neighbors(graph, [1], 2, prob="p")
    with refused("is nan"):
        sample_neighbors(graph, [0], 2, edge_dir="out", prob="p")


def test_the_weights_of_an_unused_relation_are_not_read():
    graph = dgl.heterograph({("a", "knows", "a"): ([0], [1]), ("a", "rates", "b"): ([0], [0])})
    graph.edges["knows"].data["w"], graph.edges["rates"].data["w"] = torch.ones(1), -torch.ones(1)
    assert dgl.sampling.random_walk(graph, [0], metapath=["knows"], prob="w")[0].tolist() == [
        [0, 1]
    ]
    fanouts = {"knows": 1, "rates": 0}
    assert sample_neighbors(graph, {"a": [1], "b": [0]}, fanouts, prob="w").number_of_edges() == 1


def test_a_walk_is_refused_only_if_it_can_reach_a_bad_weight(graph):
    assert dgl.sampling.random_walk(graph, [2], length=1, prob="p")[0].tolist() == [[2, 0]]
    with refused("is nan"):
        dgl.sampling.random_walk(graph, [2], length=2, prob="p")


@pytest.mark.parametrize("seeds,fanout", [([0, 1], 2), ([], 1), (torch.tensor([0]), -1)])
def test_legal_calls_give_upstreams_sample(graph, seeds, fanout):
    def sample():
        dgl.seed(3)
        return sample_neighbors(graph, seeds, fanout).edata[dgl.EID].tolist()

    assert sample() == bare(sample)


@pytest.mark.parametrize(
    "sampler,arguments,message",
    [
        ("random_walk", {"nodes": [9], "length": 2}, r"nodes\[0\] is 9"),
        ("random_walk", {"nodes": [0], "length": 2, "prob": "p"}, "is nan"),
        ("node2vec_random_walk", {"nodes": [0], "p": 0, "q": 1, "walk_length": 2}, "p is 0"),
        ("select_topk", {"k": -2, "weight": "p"}, "k is -2"),
        ("sample_labors", {"nodes": [-1], "fanout": 1}, r"nodes\[0\] is -1"),
        ("global_uniform_negative_sampling", {"num_samples": -1}, "num_samples is -1"),
    ],
)
def test_the_other_samplers(graph, sampler, arguments, message):
    if not hasattr(dgl.sampling, sampler):
        pytest.skip("not in this DGL")
    with refused(message):
        getattr(dgl.sampling, sampler)(graph, **arguments)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("sampler", ["NeighborSampler", "LaborSampler"])
def test_blocks_of_repeated_seeds_with_exclusions_match_brute_force(seed, sampler):
    require("dgl", "1.1.3")
    torch.manual_seed(seed)
    types = [("a", "r", "a"), ("b", "s", "a"), ("a", "t", "b")]
    edges = {
        etype: tuple(torch.randint(6, (2, 14 * ((seed + i) % 3)))) for i, etype in enumerate(types)
    }
    graph = dgl.heterograph(edges, {"a": 6, "b": 6})
    excluded = {etype[1]: torch.arange(len(u))[::3].contiguous() for etype, (u, _) in edges.items()}
    seeds = {"a": torch.randint(6, (7,)), "b": torch.randint(6, (seed % 3,))}

    inputs, _, blocks = getattr(dgl.dataloading, sampler)([-1, -1]).sample_blocks(
        graph, seeds, excluded
    )

    assert all(torch.equal(blocks[1].dstdata[dgl.NID][t], ids) for t, ids in seeds.items())
    assert all(torch.equal(blocks[0].srcdata[dgl.NID][t], ids) for t, ids in inputs.items())
    assert all(
        torch.equal(blocks[0].dstdata[dgl.NID][t], ids)
        for t, ids in blocks[1].srcdata[dgl.NID].items()
    )
    for block in blocks:
        for etype, (u, v) in edges.items():
            sources, targets = block.edges(etype=etype)
            ids = block.edges[etype].data[dgl.EID]
            assert torch.equal(block.srcdata[dgl.NID][etype[0]][sources], u[ids])
            for local, node in enumerate(block.dstdata[dgl.NID][etype[2]]):
                assert sorted(ids[targets == local].tolist()) == [
                    e for e in range(len(v)) if v[e] == node and e % 3
                ]


def test_seeds_and_exclusions_of_a_larger_graph():
    graph = dgl.heterograph({("a", "t", "a"): ([0], [1])})
    with warned(r"nodes\['b'\] is of no type"):
        assert sample_neighbors(graph, {"a": [1], "b": [0]}, 2).number_of_edges() == 1
    require("dgl", "0.8")
    excluded = {"r": torch.tensor([0])}
    assert sample_neighbors(graph, {"a": [1]}, 2, exclude_edges=excluded).number_of_edges() == 1


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("sampler", ["sample_neighbors", "sample_labors", "afterwards"])
def test_exclusions_under_both_names_of_a_relation_add_up(sampler, step):
    require("dgl", "1.0")
    graph = dgl.heterograph({("a", "r", "a"): ([1, 2, 3], [0, 0, 0]), ("a", "s", "a"): ([0], [1])})
    excluded = dict([(("a", "r", "a"), torch.tensor([0])), ("r", torch.tensor([1]))][::step])
    if sampler == "afterwards":
        sample = dgl.sampling.utils.EidExcluder(excluded)(sample_neighbors(graph, [0], -1))
    else:
        sample = getattr(dgl.sampling, sampler)(graph, {"a": [0]}, -1, exclude_edges=excluded)
    sample = sample[0] if sampler == "sample_labors" else sample
    assert sample.edges["r"].data[dgl.EID].tolist() == [2]


def test_exclusions_under_a_name_that_two_relations_share():
    require("dgl", "0.8")
    graph = dgl.heterograph({("a", "to", "b"): ([0], [0]), ("b", "to", "b"): ([1], [0])})

    def sampled(ids):
        excluded = {"to": torch.tensor(ids, dtype=torch.long)}
        return sample_neighbors(graph, {"b": [0]}, -1, exclude_edges=excluded).number_of_edges()

    with gnnguard.enable(strict=True):
        assert sampled([]) == 2
    with warned("names several relations"):
        assert sampled([0]) == bare(lambda: sampled([0])) == 2


def test_a_metapath_may_be_an_iterator_and_overrides_the_length():
    graph = dgl.heterograph({("a", "r", "b"): ([0], [1]), ("b", "s", "a"): ([1], [2])})
    walks = dgl.sampling.random_walk(graph, [0], metapath=iter("rs"), length=-1)[0]
    assert walks.tolist() == [[0, 1, 2]]
