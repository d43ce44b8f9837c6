"""The program's own wrappers and replacements go on running, whenever they were put in place."""

import functools

import pytest
import torch
from support import refused, require, row

import gnnguard

pyg = require("torch_geometric", "2.3.1")
RING = torch.stack([torch.arange(20), torch.arange(20).roll(1)])


@pytest.fixture(params=["before", "after"])
def replace(request, monkeypatch):
    """Set an attribute before gnnguard is enabled, or after."""

    def put(owner, name, make):
        if request.param == "before":
            gnnguard.disable()
        monkeypatch.setattr(owner, name, make(getattr(owner, name)))
        gnnguard.enable()

    yield put
    gnnguard.disable()


def logging_to(calls, named=True):
    def decorate(function):
        def logged(*args, **kwargs):
            calls.append(function.__name__)
            return function(*args, **kwargs)

        return functools.wraps(function)(logged) if named else logged

    return decorate


def split():
    return pyg.transforms.RandomLinkSplit()(pyg.data.Data(edge_index=RING, num_nodes=20))


@pytest.mark.parametrize("named", [False, True])
def test_a_wrapper_runs_once(replace, named):
    require("torch_geometric", "2.4")
    calls = []
    replace(pyg.transforms.RandomLinkSplit, "forward", logging_to(calls, named))
    split()
    assert calls == ["forward"] and "failed" not in {found.state for found in gnnguard.status()}


def test_a_wrapped_layer_is_still_guarded(replace):
    calls = []
    replace(pyg.nn.SAGEConv, "forward", logging_to(calls))
    with refused("SAGEConv: edge_index"):
        pyg.nn.SAGEConv(1, 1)(torch.ones(3, 1), RING)
    assert calls == ["forward"] and row("pyg.layer_input").state == "applied"


@pytest.mark.parametrize("kernels", ["auto", "always"])
def test_a_split_draws_from_the_programs_own_sampler(replace, kernels):
    def loops(edges, size, num_neg_samples, method):
        return torch.zeros(2, num_neg_samples, dtype=torch.long)

    module = require("torch_geometric.transforms.random_link_split")
    replace(module, "negative_sampling", lambda _: loops)
    data = pyg.data.Data(edge_index=pyg.utils.to_undirected(RING), num_nodes=20)
    with gnnguard.enable(kernels=kernels):
        for part in pyg.transforms.RandomLinkSplit(is_undirected=True)(data):
            assert not part.edge_label_index[:, part.edge_label == 0].any()


def test_node2vec_walks_with_the_programs_own_function():
    require("torch_geometric", "2.4")
    model = pyg.nn.Node2Vec(RING, 2, 3, 3, q=0.5)
    model.random_walk_fn = lambda *_: torch.full((1, 3), 7)
    assert model.pos_sample(torch.tensor([0])).tolist() == [[7, 7, 7]]


def test_pyg_calls_the_programs_own_nearest(monkeypatch):
    if not hasattr(pyg.nn.pool, "torch_cluster"):
        pytest.skip("this PyG does not use torch_cluster")
    monkeypatch.setattr(pyg.nn.pool.torch_cluster, "nearest", lambda *_: "own")
    assert pyg.nn.nearest(torch.ones(1, 1), torch.ones(1, 1)) == "own"


def test_disable_leaves_a_later_replacement(monkeypatch):
    module = require("torch_geometric.transforms.random_link_split")
    monkeypatch.setattr(module, "negative_sampling", print)
    gnnguard.disable()
    assert module.negative_sampling is print
