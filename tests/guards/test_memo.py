"""A check that was passed is skipped only while torch knows the tensors to be unchanged."""

import gc

import pytest
from support import refused, require

import gnnguard

torch = require("torch", "1.8")
from gnnguard.guards import memo  # noqa: E402

LARGE = 2**16 + 1


def is_checked(*tensors, question="sound", passes=True):
    runs = []
    assert memo.passes_once(list(tensors), question, lambda: runs.append(1) or passes) == passes
    return bool(runs)


@pytest.mark.parametrize(
    "write",
    [
        lambda ids: ids.add_(1),
        lambda ids: ids[5:].zero_(),
        lambda ids: ids.detach().fill_(2),
        lambda ids: ids.resize_(LARGE + 1),
        lambda ids: setattr(ids, "data", ids + 1),
        lambda ids: setattr(ids, "data", ids[:-1]),
    ],
)
@pytest.mark.parametrize("written", [0, 1])
def test_a_write_to_any_of_the_tensors_is_noticed(write, written):
    tensors = [torch.arange(LARGE + 9), torch.arange(LARGE + 9)]
    assert is_checked(*tensors) and not is_checked(*tensors)
    write(tensors[written])
    assert is_checked(*tensors) and not is_checked(*tensors)


def test_what_is_never_remembered():
    ids = torch.arange(LARGE)
    assert is_checked(ids, passes=False) and is_checked(ids)
    assert is_checked(ids, question="another") and is_checked(ids, ids.clone())
    with gnnguard.enable(strict=True):
        assert is_checked(ids, question="another")
    small = torch.arange(9)
    assert is_checked(small) and is_checked(small)
    if hasattr(torch, "inference_mode"):
        with torch.inference_mode():
            unwatched = torch.arange(LARGE)
        assert is_checked(unwatched) and is_checked(unwatched)


def test_it_dies_with_its_tensor():
    ids = torch.arange(LARGE)
    key = id(ids)
    assert is_checked(ids) and key in memo._answers
    del ids
    gc.collect()
    assert key not in memo._answers


@pytest.mark.parametrize("through", [lambda ptr: ptr, lambda ptr: ptr.numpy()])
def test_a_walk_refuses_pointers_that_were_written_later(through):
    nn, nodes = require("torch_geometric.nn", "2.4"), torch.arange(LARGE)
    gnnguard.enable(kernels="always")
    model = nn.Node2Vec(torch.stack([nodes, nodes.roll(1)]), 2, 3, 2)
    model.pos_sample(nodes[:1])
    through(model.rowptr)[2:] = 2**40
    with refused("pointer"):
        model.pos_sample(nodes[1:2])


def test_a_loader_refuses_too_few_weights():
    pyg = require("torch_geometric", "2.4")
    data = pyg.data.Data(
        edge_index=torch.tensor([[1, 2, 0], [0, 1, 2]]), num_nodes=3, w=torch.ones(1)
    )
    with refused("weight_attr has 1 values for 3 edges"):
        list(pyg.loader.NeighborLoader(data, [1], weight_attr="w", is_sorted=True))
