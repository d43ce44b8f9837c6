"""GraphBolt beyond neighbour sampling, on whichever library this stack has and on gnnguard's."""

import gc
import os
import pickle

import pytest
import torch
from support import ROOT, older, refused, require, run_code

import gnnguard

gb = require("dgl.graphbolt")
from gnnguard.standins.graphbolt.graph import Graph  # noqa: E402
from gnnguard.standins.graphbolt.ops import OPS  # noqa: E402


def typed_graph():
    return gb.FusedCSCSamplingGraph(
        Graph(
            torch.tensor([0, 0, 0, 2, 3]),
            torch.tensor([0, 1, 1]),
            torch.tensor([0, 2, 4]),
            torch.zeros(3, dtype=torch.uint8),
            {"a": 0, "b": 1},
            {"a:r:b": 0},
            {"none": torch.ones(4, 0)},
            {"w": torch.tensor([1, 2, 3], dtype=torch.bfloat16)},
        )
    )


def assert_is_typed_graph(graph):
    assert (graph.csc_indptr.tolist(), graph.indices.tolist()) == ([0, 0, 0, 2, 3], [0, 1, 1])
    assert (graph.num_nodes, graph.num_edges) == ({"a": 2, "b": 2}, {"a:r:b": 3})
    assert graph.edge_attributes["w"].tolist() == [1, 2, 3]
    assert graph.node_attributes["none"].shape == (4, 0)


def test_pickles_including_one_of_format_1():
    assert_is_typed_graph(pickle.loads(pickle.dumps(typed_graph())))
    assert_is_typed_graph(torch.load(ROOT / "tests" / "stored" / "graphbolt_graph_v1.pt"))
    with refused("newer gnnguard"):
        Graph.__new__(Graph).__setstate__({"version": 2})


def test_shared_memory_is_shared_and_cleaned_up():
    name = f"test/{os.getpid()}"
    shared = typed_graph().copy_to_shared_memory(name)
    gc.collect()
    assert_is_typed_graph(gb.FusedCSCSamplingGraph(OPS["load_from_shared_memory"](name)))
    run_code(
        f"from gnnguard.standins.graphbolt import shared_memory as s; s.load({name!r})['indices'][0] = 1"
    )
    assert shared.indices[0] == 1
    del shared
    gc.collect()
    with refused("no graph named"):
        OPS["load_from_shared_memory"](name)


@pytest.mark.parametrize("kernels", ["auto", "always"])
@pytest.mark.parametrize("seed", range(6))
def test_temporal_sampling_and_in_subgraph(kernels, seed):
    gnnguard.enable(kernels=kernels)
    torch.manual_seed(seed)
    indices, born, made = torch.randint(10, (60,)), torch.randint(9, (10,)), torch.randint(9, (60,))
    attributes = {"made": made, gb.ORIGINAL_EDGE_ID: torch.arange(60)}
    graph = gb.fused_csc_sampling_graph(
        torch.arange(11) * 6, indices, None, None, None, None, {"born": born}, attributes
    )
    seeds, times = torch.randint(10, (8,)), torch.randint(12, (8,))
    sample = graph.temporal_sample_neighbors(
        seeds,
        times - int(older("dgl", "2.1")),
        torch.tensor([2]),
        node_timestamp_attr_name="born",
        edge_timestamp_attr_name="made",
    )
    for seed_id, time, found in zip(
        seeds, times, sample.original_edge_ids.split(sample.sampled_csc.indptr.diff().tolist())
    ):
        early = {
            e for e in range(6 * seed_id, 6 * seed_id + 6) if max(made[e], born[indices[e]]) < time
        }
        assert set(found.tolist()) <= early and len(found.unique()) == min(2, len(early))
    assert graph.in_subgraph(torch.tensor([3, 1])).original_edge_ids.tolist() == [
        *range(18, 24),
        *range(6, 12),
    ]


def test_compaction_and_lookups():
    unique, sources, targets = OPS["unique_and_compact"](
        torch.tensor([9, 4, 7, 9]), torch.tensor([4]), torch.tensor([2, 4])
    )
    assert (unique.tolist(), sources.tolist(), targets.tolist()) == (
        [2, 4, 9, 7],
        [2, 1, 3, 2],
        [1],
    )
    assert OPS["expand_indptr"](torch.tensor([0, 2, 2, 3]), torch.int32, None, None).tolist() == [
        0,
        0,
        2,
    ]
    with pytest.raises(IndexError):
        OPS["index_select"](torch.ones(2, 2), torch.tensor([2]))
    with pytest.raises(NotImplementedError, match="GPUCachedFeature needs the native library"):
        OPS["gpu_cache"]((1,), torch.float)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("sampler", ["sample_neighbor", "sample_layer_neighbor"])
def test_link_prediction_pipeline(workers, sampler):
    gnnguard.enable(kernels="always")
    graph = gb.fused_csc_sampling_graph(torch.arange(41) * 5, torch.randint(40, (200,)))
    links = torch.stack([graph.indices, torch.arange(200) // 5], 1)
    store = gb.BasicFeatureStore(
        {("node", None, "x"): gb.TorchBasedFeature(torch.arange(40.0)[:, None])}
    )
    pipe = gb.ItemSampler(
        gb.ItemSet(links, names="node_pairs" if older("dgl", "2.2") else "seeds"), 50
    )
    pipe = getattr(pipe.sample_uniform_negative(graph, 1), sampler)(graph, [2, 2])
    batches = list(
        gb.DataLoader(pipe.fetch_feature(store, node_feature_keys=["x"]).copy_to("cpu"), workers)
    )
    assert len(batches) == 4
    for batch in batches:
        block, ids = batch.blocks[0], batch.node_features["x"][:, 0].long()
        assert (block.in_degrees() == 2).all()
        found = ids[torch.stack(block.edges(), 1).long()]
        assert (found[:, None] == links).all(2).any(1).all()


def test_asynchronous_ops_hand_over_their_results():
    rows, ids = torch.arange(6).view(3, 2), torch.tensor([2, 0], dtype=torch.int32)
    assert OPS["index_select_async"](rows, ids).wait().tolist() == [[4, 5], [0, 1]]
    assert OPS["is_not_in_index_async"](rows[:, 0], ids.long()).wait().tolist() == [2]
    (compacted,) = OPS["unique_and_compact_batched_async"]([ids], [ids[:0]], [ids[1:]]).wait()
    assert [part.tolist() for part in compacted] == [[0, 2], [1, 0], []]
    scattered = OPS["scatter_async"](rows.clone(), ids, -rows[1:]).wait()
    assert scattered.tolist() == [[-4, -5], [2, 3], [-2, -3]]
    with refused("is 3"):
        OPS["scatter_async"](rows, ids + 1, rows[1:])
