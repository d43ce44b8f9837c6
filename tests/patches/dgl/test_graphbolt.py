import itertools
import random

import pytest
import torch
from support import bare, refused, require, row

import gnnguard

gb = require("dgl.graphbolt")
dgl = require("dgl")
METHODS = ["sample_neighbors", "sample_layer_neighbors"]


def random_graph(rng, dtype=torch.int64, shuffled=True):
    """A GraphBolt heterograph, its node counts, and its edges as (target, relation, source, p)."""
    sizes = {name: rng.randint(1, 5) for name in "abc"[: rng.randint(1, 3)]}
    starts = dict(zip(sizes, itertools.accumulate([0, *sizes.values()])))
    relations = [
        f"{rng.choice(list(sizes))}:r{i}:{rng.choice(list(sizes))}"
        for i in range(rng.randint(2, 4))
    ]
    edges = sorted(
        (
            starts[r[-1]] + rng.randrange(sizes[r[-1]]),
            i,
            starts[r[0]] + rng.randrange(sizes[r[0]]),
            rng.choice([0.0, 1.0, 3.0]),
        )
        for i, r in enumerate(relations)
        for _ in range(rng.choice([0, 3, 20]) if i else 5)
    )
    targets, types, sources, weights = map(torch.tensor, zip(*edges))
    total = sum(sizes.values())

    def ids(names):
        items = [(name, i) for i, name in enumerate(names)]
        return dict(rng.sample(items, len(items)) if shuffled else items)

    graph = gb.fused_csc_sampling_graph(
        torch.searchsorted(targets, torch.arange(total + 1)).to(dtype),
        sources.to(dtype),
        node_type_offset=torch.tensor([*starts.values(), total], dtype=dtype),
        type_per_edge=types.to(torch.uint8),
        node_type_to_id=ids(sizes),
        edge_type_to_id=ids(relations),
        edge_attributes={"p": weights, gb.ORIGINAL_EDGE_ID: torch.arange(len(edges), dtype=dtype)},
    )
    return graph, sizes, starts, edges


@pytest.mark.parametrize("kernels", ["auto", "always"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(40))
def test_samples_match_brute_force(device, kernels, method, seed):
    rng, dtype = random.Random(seed), torch.int32 if seed % 4 == 0 else torch.int64
    graph, sizes, starts, edges = random_graph(rng, dtype)
    seeds = {t: [rng.randrange(n) for _ in range(rng.choice([0, 1, 6]))] for t, n in sizes.items()}
    fanouts = [
        rng.choice([-1, 0, 1, 2, 30]) for _ in range(rng.choice([1, len(graph.edge_type_to_id)]))
    ]
    replace, weighted = rng.random() < 0.3 and device.type == "cpu", rng.random() < 0.5
    with gnnguard.enable(kernels=kernels):
        given = {t: torch.tensor(ids, dtype=dtype, device=device) for t, ids in seeds.items()}
        sample = getattr(graph.to(device), method)(
            given, torch.tensor(fanouts), replace, "p" if weighted else None
        )

    picked = {}  # (type, position among its seeds, fanout's position) -> edge ids
    for etype, relation in graph.edge_type_to_id.items():
        csc, ids = sample.sampled_csc[etype], sample.original_edge_ids[etype].tolist()
        indptr, ntype = csc.indptr.tolist(), etype[-1]
        assert (len(indptr), indptr[0], indptr[-1]) == (len(seeds[ntype]) + 1, 0, len(ids))
        assert [edges[e][1:3] for e in ids] == [
            (relation, s + starts[etype[0]]) for s in csc.indices.tolist()
        ]
        for i, (begin, end) in enumerate(zip(indptr, indptr[1:])):
            picked.setdefault((ntype, i, relation % len(fanouts)), []).extend(ids[begin:end])
    for (ntype, i, slot), found in picked.items():
        node, k = starts[ntype] + seeds[ntype][i], fanouts[slot]
        usable = [
            e
            for e, (t, r, _, p) in enumerate(edges)
            if t == node and r % len(fanouts) == slot and (p or not weighted)
        ]
        assert set(found) <= set(usable)
        if replace and k >= 0:
            assert len(found) == (k if usable else 0)
        else:
            assert len(found) == len(set(found)) == (len(usable) if k < 0 else min(k, len(usable)))


@pytest.mark.parametrize("method", METHODS)
def test_codex_with_one_fanout(dataset, method):
    codex = dataset("codex_s")
    ends, edge_index = codex["edge_ptr"].tolist(), torch.from_numpy(codex["edge_index"]).long()
    edges = {
        tuple(map(str, t)): edge_index[:, a:b]
        for t, a, b in zip(codex["edge_types"], ends, ends[1:])
    }
    sizes = dict(zip(map(str, codex["node_types"]), codex["num_nodes"].tolist()))
    graph = gb.from_dglgraph(dgl.heterograph({t: tuple(e) for t, e in edges.items()}, sizes))
    seeds = {ntype: torch.randperm(size) for ntype, size in sizes.items()}

    sample = getattr(graph, method)(seeds, torch.tensor([10]))

    for etype, real in edges.items():
        csc = sample.sampled_csc[":".join(etype)]
        targets = seeds[etype[2]].repeat_interleave(csc.indptr.diff())
        assert torch.isin(csc.indices * 10_000 + targets, real[0] * 10_000 + real[1]).all()
    total = sum(len(csc.indices) for csc in sample.sampled_csc.values())
    assert total == graph.csc_indptr.diff().clamp(max=10).sum()


def listed(sample):
    return {
        etype: (csc.indptr.tolist(), csc.indices.tolist())
        for etype, csc in sample.sampled_csc.items()
    }


@pytest.mark.parametrize("kernels", ["auto", "always"])
def test_seeds_are_followed_and_right_samples_stay_identical(kernels, monkeypatch):
    monkeypatch.setattr("gnnguard.standins.graphbolt.sampling.generator", None)
    graph, sizes, _, _ = random_graph(random.Random(5), shuffled=False)
    seeds = {ntype: torch.arange(size).repeat(4) for ntype, size in sizes.items()}

    def sample(seed):
        gb.seed(seed)
        return listed(graph.sample_neighbors(seeds, torch.tensor([2] * len(graph.edge_type_to_id))))

    require("dgl", "2.1")  # before that, seed() misses a generator that is in use
    if not isinstance(graph._c_csc_graph, torch.ScriptObject):
        assert sample(1) == sample(1) != sample(2)
        return
    before = row("dgl.graphbolt_sampler").stepped_in
    with gnnguard.enable(kernels=kernels):
        assert sample(1) == sample(1) != sample(2)
    if kernels == "always":
        assert row("dgl.graphbolt_sampler").stepped_in == before + 3
    elif row("dgl.graphbolt_sampler").stepped_in == before:
        assert sample(1) == bare(lambda: sample(1))


@pytest.mark.parametrize("method", METHODS)
def test_bad_arguments_are_named(method):
    graph, sizes, _, _ = random_graph(random.Random(5))
    sample, one = getattr(graph, method), torch.tensor([1])
    everyone = {ntype: torch.arange(size) for ntype, size in sizes.items()}
    with refused(rf"\['a'\]\[0\] is {sizes['a']}"):
        sample({"a": torch.tensor([sizes["a"]])}, one)
    with refused(r"\['z'\] is of no type"):
        sample({"z": one}, one)
    with refused(r"fanouts\[0\] is -2"):
        sample(everyone, -2 * one)
    with refused("fanouts has 9 entries"):
        sample(everyone, one.repeat(9))
    with refused("probs_name is 'q'"):
        sample(everyone, one, probs_name="q")
    graph.edge_attributes["p"][2] = -1.0
    with refused(r"\['p'\]\[2\] is -1.0"):
        sample(everyone, one, probs_name="p")


@pytest.mark.parametrize("idtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("edge_count", [0, 30])
def test_edge_attributes_follow_their_edges(idtype, edge_count):
    require("dgl", "2.1")  # 2.0 does not convert features
    sources, targets = torch.randint(9, (2, edge_count))
    graph = dgl.graph((sources, targets), num_nodes=9, idtype=idtype)
    graph.edata["source"] = sources
    converted = gb.from_dglgraph(graph, is_homogeneous=True, include_original_edge_id=True)
    attributes = converted.edge_attributes
    assert (
        attributes["source"].tolist()
        == converted.indices.tolist()
        == sources[attributes[gb.ORIGINAL_EDGE_ID]].tolist()
    )
    sample = converted.sample_neighbors(torch.arange(18, dtype=idtype)[:9:2], torch.tensor([-1]))
    assert sample.sampled_csc.indptr.diff().tolist() == targets.bincount(minlength=9)[::2].tolist()


@pytest.mark.parametrize(
    "change,message",
    [
        ({"csc_indptr": [0, 3, 2]}, r"csc_indptr\[1\] is 3"),
        ({"indices": [0, 2]}, r"indices\[1\] is 2"),
        ({"node_type_offset": [0, 1]}, r"node_type_offset\[1\] is 1"),
        ({"type_per_edge": [0, 2]}, r"type_per_edge\[1\] is 2"),
    ],
)
def test_malformed_structure_is_refused(change, message):
    with refused(message):
        two_edges(change)


def test_unsorted_types_are_refused_only_where_they_are_searched():
    graph = two_edges({"type_per_edge": [1, 0]})
    assert graph.total_num_edges == 2
    with refused("Sort each node's edges by type"):
        graph.sample_neighbors({"n": torch.tensor([0])}, torch.tensor([1, 1]))


def two_edges(change):
    fields = {
        "csc_indptr": [0, 2, 2],
        "indices": [0, 1],
        "node_type_offset": [0, 2],
        "type_per_edge": [0, 1],
        **change,
    }
    tensors = {name: torch.tensor(value) for name, value in fields.items()}
    return gb.fused_csc_sampling_graph(
        **tensors, node_type_to_id={"n": 0}, edge_type_to_id={"n:r:n": 0, "n:s:n": 1}
    )
