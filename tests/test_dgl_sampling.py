import pickle

import pytest
import torch
from support import bare, refused, require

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


@pytest.mark.parametrize("seeds,fanout", [([0, 1], 2), ([], 1), (torch.tensor([0]), -1)])
def test_legal_calls_give_upstreams_sample(graph, seeds, fanout):
    def sample():
        dgl.seed(3)
        return sample_neighbors(graph, seeds, fanout).edata[dgl.EID].tolist()

    assert sample() == bare(sample)
