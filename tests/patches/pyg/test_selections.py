"""Slices, streams of events, hops and conversions give the graphs that were asked for."""

import pytest
import torch
from support import assert_frequencies, bare, pairs, refused, require, run_code, warned

pyg = require("torch_geometric", "2.3.1")
U, Data = pyg.utils, pyg.data.Data


def test_slices_and_shuffles_of_a_dataset_on_disk(tmp_path):
    require("torch_geometric", "2.4")
    dataset = pyg.data.OnDiskDataset(str(tmp_path))
    dataset.extend([Data(y=torch.tensor([i]), num_nodes=1) for i in range(9)])
    shuffled, order = dataset.shuffle(return_perm=True)
    for part, labels in ((dataset[5:], [5, 6, 7, 8]), (shuffled[::2], order[::2].tolist())):
        assert [y for batch in pyg.loader.DataLoader(part, 3) for y in batch.y.tolist()] == labels
    dataset.close()


@pytest.mark.parametrize("count", [1, 4, 60])
def test_each_node_keeps_its_latest_events(count):
    loader, events = pyg.nn.models.tgn.LastNeighborLoader(6, size=4), []
    for _ in range(4):
        src, dst = torch.randint(3, (count,)), torch.randint(3, 6, (count,))
        loader.insert(src, dst)
        events += zip(src.tolist(), dst.tolist())
    for node in range(6):
        nodes, edges, ids = loader(torch.tensor([node]))
        latest = [i for i, ends in enumerate(events) if node in ends][-4:]
        assert sorted(zip(ids.tolist(), nodes[edges[0]].tolist())) == [
            (i, sum(events[i]) - node) for i in latest
        ]


def test_a_node_without_messages_gets_zeros():
    messages, index = torch.tensor([[1.0], [2.0], [3.0]]), torch.tensor([0, 0, 0])
    last = pyg.nn.models.tgn.LastAggregator()(messages, index, torch.arange(3), 2)
    assert last.tolist() == [[3], [0]]


def test_unsorted_events_are_split_by_time():
    t = torch.randperm(40)
    with warned("t is not sorted"):
        parts = pyg.data.TemporalData(src=t, dst=t + 1, t=t).train_val_test_split()
    assert torch.cat([part.src for part in parts]).tolist() == list(range(40))


@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
@pytest.mark.parametrize("hops", [1, 2, 3])
def test_directed_hops_keep_the_edges_that_were_walked(hops, flow):
    edges, side = torch.randint(20, (2, 40)), int(flow == "source_to_target")
    reached, walked = {int(edges[side, 0])}, set()
    for _ in range(hops):
        walked |= {edge for edge in pairs(edges) if edge[side] in reached}
        reached |= {edge[1 - side] for edge in walked}
    nodes, local, _, mask = U.k_hop_subgraph(int(edges[side, 0]), hops, edges, True, 20, flow, True)
    assert pairs(nodes[local]) == pairs(edges[:, mask]) == walked


def test_types_with_gaps_keep_their_edges():
    data = Data(x=torch.arange(3.0)[:, None], edge_index=torch.tensor([[0, 2], [2, 1]]))
    typed = data.to_heterogeneous(torch.tensor([0, 0, 4]), torch.tensor([1, 3]))
    assert {key: edges.tolist() for key, edges in typed.edge_index_dict.items()} == {
        ("0", "1", "4"): [[0], [0]],
        ("4", "3", "0"): [[0], [1]],
    }
    with refused("span over multiple node types"):
        data.to_heterogeneous(torch.tensor([0, 0, 4]), torch.tensor([1, 1]))


def test_isolated_nodes_and_edge_features_survive_dgl():
    require("torch_geometric", "2.4")
    dgl, relation = require("dgl", "1.1.3"), ("a", "to", "b")
    graph = dgl.heterograph({relation: ([0], [1])}, {"a": 3, "b": 4})
    graph.edata["edge_attr"] = torch.tensor([7.0])
    back = U.to_dgl(U.from_dgl(graph))
    assert (back.num_nodes("a"), back.num_nodes("b")) == (3, 4)
    assert back.edata["edge_attr"].tolist() == [7]
    assert U.from_dgl(dgl.graph(([0], [1]), num_nodes=4)).num_nodes == 4


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_loader_takes_transposed_edges_and_strided_seeds(is_sorted):
    edges, seeds = torch.tensor([[2, 0], [0, 1], [1, 2]]).t(), torch.arange(3)[::2]
    data = Data(edge_index=edges, num_nodes=3)
    (batch,) = pyg.loader.NeighborLoader(data, [2], seeds, batch_size=2, is_sorted=is_sorted)
    assert pairs(batch.n_id[batch.edge_index]) == {(2, 0), (1, 2)}


def test_subgraph_samplers_where_nodes_and_edges_are_equally_many():
    ring = torch.stack([torch.arange(9), torch.arange(9).roll(1)])
    data = Data(torch.arange(9), ring, edge_attr=ring.t())
    saint = pyg.loader.GraphSAINTNodeSampler(data, 5, 4, log=False)
    for batch in saint:
        assert torch.equal(batch.x[batch.edge_index].t(), batch.edge_attr)
    for batch in pyg.loader.ShaDowKHopSampler(data, 2, 5, batch_size=2):
        assert torch.equal(batch.x[batch.edge_index].t(), batch.edge_attr)


STAR = torch.tensor([[1, 2, 3], [0, 0, 0]])


def _plain():
    loader = pyg.loader.NeighborLoader(Data(edge_index=STAR, num_nodes=4), [2])
    return lambda: next(iter(loader)).n_id[1:]


def _typed():
    data = pyg.data.HeteroData({"a": {"num_nodes": 4}, ("a", "to", "a"): {"edge_index": STAR}})
    loader = pyg.loader.NeighborLoader(data, [2], "a")
    return lambda: next(iter(loader))["a"].n_id[1:]


def _layer_wise():
    loader = pyg.loader.NeighborSampler(STAR, [2], num_nodes=4)
    return lambda: loader.sample([0])[1][1:]


def _shadow():
    loader = pyg.loader.ShaDowKHopSampler(Data(torch.arange(4), STAR), 1, 2)
    return lambda: loader.collate_fn([0]).x[1:]


@pytest.mark.parametrize("sampler", [_plain, _typed, _layer_wise, _shadow])
def test_every_neighbour_is_drawn_equally_often(sampler):
    require("torch_sparse")
    draw = sampler()
    counts = torch.cat([draw() for _ in range(400)]).bincount(minlength=4)[1:]
    assert_frequencies(counts, [2 / 3] * 3, 400)


def test_a_sampler_of_torch_sparse_still_scripts():
    extension = require("torch_sparse")
    matrix = extension.SparseTensor.from_edge_index(STAR.flip(0), sparse_sizes=(4, 4))
    ids = torch.jit.script(extension.sample_adj)(matrix, torch.tensor([0]), 3)[1]
    assert sorted(ids.tolist()) == [0, 1, 2, 3]


def test_no_function_is_scripted_as_a_sampler_once_gnnguard_is_off():
    require("torch_sparse")
    code = """
        import gc, gnnguard, torch, torch_sparse
        gnnguard.disable()
        gc.collect()
        functions = [lambda: None for _ in range(200_000)]  # they fill every freed place
        print(set(map(torch.jit._builtins._find_builtin, functions)))
    """
    assert run_code(code).stdout.strip() == "{None}"


@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000_000])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.filterwarnings("ignore:.*not sorted")
def test_timestamps_are_split_as_their_offsets_are(start, shuffled):
    ids = torch.randperm(100) if shuffled else torch.arange(100)
    parts = pyg.data.TemporalData(src=ids, dst=ids, t=start + ids).train_val_test_split()
    assert [len(part.t) for part in parts] == [70, 15, 15]
    assert torch.cat([part.t for part in parts]).tolist() == list(range(start, start + 100))


def test_a_long_stream_keeps_the_borders_that_upstream_has_rounded():
    ids = torch.arange(100_000)
    events = pyg.data.TemporalData(src=ids, dst=ids, t=1_700_000_000 + ids)
    sizes = [len(part.t) for part in events.train_val_test_split()]
    assert sizes == [len(part.t) for part in bare(events.train_val_test_split)]
    assert sizes != [70_000, 15_000, 15_000]
