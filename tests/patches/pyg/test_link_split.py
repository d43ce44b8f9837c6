import importlib
import random

import pytest
import torch
from support import bare, older, pairs, refused, require, warned

import gnnguard
from gnnguard.core import matrix

pyg = require("torch_geometric", "2.0")
from torch_geometric.data import Data, HeteroData  # noqa: E402
from torch_geometric.transforms import RandomLinkSplit  # noqa: E402
from torch_geometric.utils import negative_sampling  # noqa: E402

hetero = pytest.mark.skipif(older("torch_geometric", "2.0.2"), reason="no HeteroData splits yet")


def path(length, device="cpu"):
    return torch.stack([torch.arange(length), torch.arange(1, length + 1)]).to(device)


def positives(store):
    return pairs(store.edge_label_index[:, store.edge_label > 0].sort(0)[0])


def assert_partition(stores, edge_count):
    train, val, test = map(positives, stores)
    assert len(train) + len(val) + len(test) == len(train | val | test) == edge_count
    assert not (val | test) & pairs(stores[0].edge_index.sort(0)[0])


def test_link_prediction_on_pubmed(dataset, device):
    edges = torch.from_numpy(dataset("pubmed")["edge_index"]).long()
    splits = RandomLinkSplit(0.05, 0.1, is_undirected=True)(
        Data(edge_index=edges, num_nodes=19717).to(device)
    )
    assert_partition(splits, edges.size(1) // 2)

    train, test = splits[0], splits[2]
    nodes = torch.nn.Parameter(torch.randn(19717, 16, device=device) * 0.1)
    conv = require("torch_geometric.nn").GCNConv(16, 16).to(device)
    optimizer = torch.optim.Adam([nodes, *conv.parameters()], 0.03)

    def scores(split):
        source, target = conv(nodes, split.edge_index)[split.edge_label_index]
        return (source * target).sum(1)

    for _ in range(20):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            scores(train), train.edge_label
        ).backward()
        optimizer.step()
    real, fake = (scores(test).detach()[test.edge_label == label] for label in (1, 0))
    assert 0.65 < (real[:, None] > fake).float().mean() < 0.95  # a leak would score higher


@pytest.mark.parametrize("seed", range(5))
def test_undirected_split_is_a_partition_and_keeps_attributes(seed):
    torch.manual_seed(seed)
    edges = torch.cat([path(60), path(60).flip(0)], 1)[:, torch.randperm(120)]
    data = Data(edge_index=edges, edge_attr=edges.sum(0), num_nodes=61)
    splits = RandomLinkSplit(is_undirected=True)(data)
    assert_partition(splits, 60)
    assert all(torch.equal(split.edge_attr, split.edge_index.sum(0)) for split in splits)


@hetero
def test_hetero_split():
    data = HeteroData()
    data["a"].num_nodes, data["b"].num_nodes = 41, 50
    data["a", "near", "a"].edge_index = torch.cat([path(40), path(40).flip(0)], 1)
    data["a", "buys", "b"].edge_index = path(40)
    data["b", "sold", "a"].edge_index = path(40).flip(0)
    types = [("a", "buys", "b"), ("a", "near", "a")]
    split = RandomLinkSplit(
        is_undirected=True, edge_types=types, rev_edge_types=[("b", "sold", "a"), None]
    )
    for edge_type in types:
        assert_partition([part[edge_type] for part in split(data)], 40)

    data["a", "buys", "b"].edge_index[:, 3] = torch.tensor([45, 45])
    with refused(r"'buys', 'b'\)\].edge_index\[0, 3\] is 45.*\[0, 41\)"):
        split(data)


@pytest.mark.parametrize("undirected", [False, True])
def test_seeded_splits_that_were_right_stay_identical(undirected):
    if undirected and older("torch_geometric", "2.0.3"):
        pytest.skip("these were wrong")
    data = Data(edge_index=torch.cat([path(500), path(500).flip(0)], 1), num_nodes=501)

    def split():
        torch.manual_seed(1)
        random.seed(1)
        parts = RandomLinkSplit(is_undirected=undirected, add_negative_train_samples=False)(data)
        return (
            [(p.edge_index.tolist(), p.edge_label_index.tolist()) for p in parts],
            torch.rand(1),
            random.random(),
        )

    assert split() == bare(split)


def test_bad_edges_are_refused():
    with refused(r"RandomLinkSplit: edge_index\[1, 19\] is 20"):
        RandomLinkSplit()(Data(x=torch.ones(20, 1), edge_index=path(20)))
    with refused(r"edge_index\[0, 0\] is -1"):
        RandomLinkSplit()(Data(edge_index=path(20) - 1))
    with refused("Transpose"):
        RandomLinkSplit()(Data(edge_index=path(20).t(), num_nodes=21))
    with warned(r"negative_sampling: .*edge_index\[1, 2\] is 9"):
        assert negative_sampling(path(9)[:, 6:], 9).shape == (2, 3)


def test_without_negatives_the_node_count_is_not_read():
    splits = RandomLinkSplit(neg_sampling_ratio=0.0)(Data(x=torch.ones(15, 1), edge_index=path(20)))
    assert_partition(splits, 20)


def test_the_broken_randperm_is_never_called(monkeypatch):
    """Fault injection: the matrix is told that this build is affected, with the CPU as device."""
    patches, patch_id = matrix.load().patches, "pyg.link_split_randperm"
    monkeypatch.setitem(
        patches, patch_id, patches[patch_id]._replace(when=matrix.Condition({}, ("cpu",)))
    )
    broken_calls, real = [], torch.randperm

    def randperm(n, device=None):
        # Upstream passes its tensor's torch.device; a shuffle that stays on the host does not.
        if isinstance(device, torch.device) and n >= 30_000:
            broken_calls.append(n)
            return torch.zeros(n, dtype=torch.long)
        return real(n)

    monkeypatch.setattr(torch, "randperm", randperm)
    transform = RandomLinkSplit(neg_sampling_ratio=0.01)
    data = Data(edge_index=path(40_000), num_nodes=40_001)
    assert len(positives(bare(lambda: transform(data))[0])) == 1 and broken_calls == [40_000]
    gnnguard.disable()
    gnnguard.enable()
    assert_partition(transform(data), 40_000)
    assert broken_calls == [40_000]
    gnnguard.disable()
    assert importlib.import_module(RandomLinkSplit.__module__).torch is torch


@pytest.mark.parametrize("dtype", ["complex64", "bool", "float16", "bfloat16"])
def test_a_repeated_edge_with_attributes_of_any_dtype(dtype):
    require("torch", "2.1")
    edges = torch.cat([path(30), path(1)], 1)
    data = Data(
        edge_index=edges, edge_attr=torch.ones(31, dtype=getattr(torch, dtype)), num_nodes=31
    )
    assert RandomLinkSplit()(data)[2].edge_attr.dtype == data.edge_attr.dtype
