import random

import pytest
import torch
from support import assert_frequencies, bare, older, refused, require

import gnnguard

require("torch_geometric", "2.3.1")
from torch_geometric.data import Data, HeteroData  # noqa: E402
from torch_geometric.loader import LinkNeighborLoader, NeighborLoader  # noqa: E402

OLD = older("torch_geometric", "2.4")  # has no weights, and its e_id counts in CSC order
TYPES = [("a", "r", "a"), ("b", "s", "a"), ("a", "t", "b")]


@pytest.fixture(autouse=True)
def own_kernel():
    gnnguard.enable(kernels="always")


def random_graph(rng):
    data = HeteroData()
    for name in "ab":
        data[name].num_nodes, data[name].born = 12, torch.randint(9, (12,))
    for edge_type in TYPES:
        count = rng.choice([0, 15, 70])
        data[edge_type].edge_index = torch.randint(12, (2, count))
        data[edge_type].time, data[edge_type].w = (
            torch.randint(9, (count,)),
            torch.randint(3, (count,)).float(),
        )
    return data


@pytest.mark.parametrize("seed", range(48))
def test_hetero_samples_match_brute_force(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    data, k, replace = random_graph(rng), rng.choice([-1, 1, 3]), rng.random() < 0.3
    time = rng.choice([None, "born"] if older("torch_geometric", "2.5") else [None, "born", "time"])
    weighted, disjoint = rng.random() < 0.4 and not OLD, bool(time) or rng.random() < 0.5
    last = bool(time) and not weighted and not replace and rng.random() < 0.5
    deadlines = torch.tensor([4, 8, 2])
    loader = NeighborLoader(
        data,
        [k, k],
        ("a", torch.tensor([3, 3, 7])),
        deadlines if time else None,
        replace,
        disjoint=disjoint,
        time_attr=time,
        temporal_strategy="last" if last else "uniform",
        batch_size=3,
        **({"weight_attr": "w"} if weighted else {}),
    )
    (batch,) = loader

    assert batch["a"].n_id[:3].tolist() == [3, 3, 7]
    for edge_type in TYPES:
        source, target, whole, part = (
            batch[edge_type[0]],
            batch[edge_type[2]],
            data[edge_type],
            batch[edge_type],
        )
        row, col = part.edge_index
        if OLD:
            part.e_id = loader.node_sampler.edge_permutation[edge_type][part.e_id]
        assert torch.equal(
            torch.stack([source.n_id[row], target.n_id[col]]), whole.edge_index[:, part.e_id]
        )
        assert not disjoint or torch.equal(source.batch[row], target.batch[col])
        times = whole.time if time == "time" else data[edge_type[0]].born[whole.edge_index[0]]
        for local in range(sum(target.num_sampled_nodes[:2])):
            usable = whole.edge_index[1] == target.n_id[local]
            usable &= (whole.w > 0) if weighted else True
            usable &= (times <= deadlines[target.batch[local]]) if time else True
            found, count = part.e_id[col == local], int(usable.sum())
            assert usable[found].all()
            assert len(found) == (count if k < 0 else k * (count > 0) if replace else min(k, count))
            assert replace or len(found.unique()) == len(found)
            if last and len(found) > 0:
                assert (
                    sorted(times[found].tolist()) == sorted(times[usable].tolist())[-len(found) :]
                )


@pytest.mark.parametrize("subgraph_type", ["directional", "bidirectional", "induced"])
def test_full_fanout_equals_upstream(subgraph_type):
    require("torch_geometric", "2.4")
    data = Data(edge_index=torch.randint(60, (2, 150)), num_nodes=60)

    def sample():
        (batch,) = NeighborLoader(
            data, [-1, -1], torch.arange(4), subgraph_type=subgraph_type, batch_size=4
        )
        return batch.n_id.tolist(), batch.edge_index.tolist()

    nodes, edges = sample()
    if subgraph_type == "induced":
        assert len(edges[0]) == torch.isin(data.edge_index, torch.tensor(nodes)).all(0).sum()
    try:
        assert (nodes, edges) == bare(sample)
    except ImportError:
        assert nodes[:4] == [0, 1, 2, 3]


def star(leaves):
    return Data(
        edge_index=torch.stack(
            [torch.arange(1, leaves + 1), torch.zeros(leaves, dtype=torch.long)]
        ),
        num_nodes=leaves + 1,
    )


def test_distribution_seed_and_workers():
    def picks(seed, workers):
        torch.manual_seed(seed)
        seeds = torch.zeros(8000, dtype=torch.long)
        loader = NeighborLoader(
            star(4), [1], seeds, disjoint=True, batch_size=4000, num_workers=workers
        )
        return [batch.e_id.tolist() for batch in loader]

    first, second = picks(1, 2)
    assert [first, second] == picks(1, 2) != picks(2, 2) and first != second
    assert picks(1, 0) == picks(1, 0)
    assert_frequencies(torch.tensor(first + second).bincount(), [0.25] * 4, 8000)


@pytest.mark.parametrize("options", [{}, {"weight_attr": "w"}, {"time_attr": "born"}])
def test_data_on_a_device_gives_the_same_samples(device, options):
    if "weight_attr" in options:
        require("torch_geometric", "2.4")
    data = random_graph(random.Random(5))

    def sample(graph):
        torch.manual_seed(0)
        return next(iter(NeighborLoader(graph, [2, 2], "a", batch_size=4, **options)))

    expected, found = sample(data), sample(data.clone().to(device))
    assert found.num_edges > 0
    for edge_type in TYPES:
        assert found[edge_type].w.device.type == device.type
        assert found[edge_type].w.tolist() == expected[edge_type].w.tolist()
        assert found[edge_type].edge_index.tolist() == expected[edge_type].edge_index.tolist()


def test_link_loader():
    require("torch_geometric", "2.4")
    data = Data(edge_index=torch.randint(50, (2, 200)), num_nodes=50)
    for batch in LinkNeighborLoader(data, [3], neg_sampling_ratio=1.0, batch_size=64):
        positives = batch.n_id[batch.edge_label_index[:, batch.edge_label == 1]]
        assert torch.equal(positives, data.edge_index[:, batch.input_id])
        assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])


@pytest.mark.parametrize("kernels", ["auto", "always"])
def test_bad_seeds_and_weights(kernels):
    gnnguard.enable(kernels=kernels)
    data = star(3)
    with refused(r"input_nodes\[0\] is 4"):
        list(NeighborLoader(data, [1], torch.tensor([4])))
    require("torch_geometric", "2.4")
    data.w = torch.tensor([1.0, -1.0, 1.0])
    by_pyg_lib = kernels == "auto" and require("torch_geometric.typing").WITH_PYG_LIB
    with gnnguard.enable(kernels=kernels, strict=by_pyg_lib), refused("weight_attr.* is -1"):
        list(NeighborLoader(data, [1], weight_attr="w"))
