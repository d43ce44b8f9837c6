"""Old loaders, layers and datasets. On a stack with an old DGL, that release is the oracle."""

import json
import os
import pickle

import numpy
import pytest
import torch
from support import older, require, warned
from test_old_dgl_graphs import of_releases, pairs, patched, triangle

dgl = require("dgl", "0.6")
require("dgl.nn")
require("dgl.data")
sparse = require("scipy.sparse")
loading = dgl.dataloading
of_0_6 = of_releases("0.6", "0.6")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::gnnguard.GuardWarning")
g = pytest.fixture(triangle, name="g")


def weights(block):
    return sorted(block.edata["w"].tolist())


def test_node_loader_keeps_the_order_of_all_neighbours():
    star = dgl.graph((list(range(1, 9)), [0] * 8))
    sampler = loading.MultiLayerFullNeighborSampler(1)
    ((inputs, outputs, _),) = loading.NodeDataLoader(star, [0], sampler, "cpu")
    assert (inputs.tolist(), outputs.tolist()) == (list(range(9)), [0])


@of_0_6
@pytest.mark.parametrize(
    ("make", "edges"),
    [
        (lambda: loading.MultiLayerNeighborSampler([None], return_eids=True), 2),
        (lambda: loading.MultiLayerNeighborSampler([5], True, True), 5),
        (lambda: loading.MultiLayerFullNeighborSampler(1, True), 2),
        (lambda: loading.MultiLayerFullNeighborSampler(n_layers=1, return_eids=True), 2),
    ],
)
def test_the_samplers_arguments(g, make, edges):
    sampler = make()
    ((_, _, blocks),) = loading.NodeDataLoader(g=g, nids=[2], block_sampler=sampler)
    assert (sampler.num_layers, blocks[0].num_edges()) == (1, edges)


@of_0_6
@pytest.mark.parametrize("kind", [list, numpy.array])
def test_node_loader_on_32_bit_ids(g, kind):
    sampler = loading.MultiLayerFullNeighborSampler(1)
    ((inputs, _, _),) = loading.NodeDataLoader(g.int(), kind([1]), sampler)
    assert inputs.tolist() == [1, 0]


@patched
def test_node_loader_shuffles_anew_in_each_epoch():
    sampler = loading.NeighborSampler([1])
    options = {"batch_size": 30, "shuffle": True}
    loader = loading.NodeDataLoader(dgl.rand_graph(30, 30), list(range(30)), sampler, **options)
    orders = []
    for epoch in range(2):
        loader.set_epoch(epoch)
        orders += [seeds.tolist() for _, seeds, _ in loader]
    assert orders[0] != orders[1] and sorted(orders[0]) == sorted(orders[1])


@of_0_6
def test_a_sampler_that_returns_blocks_alone(g):
    class OneLayer(loading.BlockSampler):
        def sample_blocks(self, g, seed_nodes, exclude_eids=None):
            return [dgl.to_block(dgl.in_subgraph(g, seed_nodes), seed_nodes)]

    ((inputs, outputs, _),) = loading.NodeDataLoader(g, [2], OneLayer(1), pin_memory=False)
    assert (inputs.tolist(), outputs.tolist()) == ([2, 0, 1], [2])


def test_edge_loader_excludes_and_draws_negatives(g):
    ((_, positive, negative, blocks),) = loading.EdgeDataLoader(
        g,
        torch.tensor([2]),
        loading.MultiLayerFullNeighborSampler(1),
        exclude="reverse_id",
        reverse_eids=torch.arange(3),
        negative_sampler=loading.negative_sampler.Uniform(3),
    )
    assert (weights(positive), negative.num_edges(), weights(blocks[0])) == ([100], 3, [1, 10])


@of_0_6
def test_edge_loader_samples_from_another_graph(g):
    other = dgl.graph(([2], [1]), num_nodes=3)
    sampler = loading.MultiLayerFullNeighborSampler(1)
    ((inputs, positive, blocks),) = loading.EdgeDataLoader(g, [0], sampler, g_sampling=other)
    assert (weights(positive), blocks[0].num_edges(), inputs.tolist()) == ([1], 1, [0, 1, 2])


def heavy_edges_sampler(*args, **kwargs):
    class Heavy(loading.BlockSampler):
        def sample_frontier(self, block_id, g, seed_nodes):
            frontier = dgl.in_subgraph(g, seed_nodes)
            light = (frontier.edata["w"] < 5 * block_id).nonzero()[:, 0]
            return dgl.remove_edges(frontier, light)

    return Heavy(*args, **kwargs)


@of_0_6
def test_a_block_sampler_with_the_old_hook(g):
    seeds = torch.tensor([1, 2])
    for sampler in (heavy_edges_sampler(2, True), heavy_edges_sampler(num_layers=2)):
        loader = loading.NodeDataLoader(g, seeds, sampler, batch_size=2)
        collator = loading.NodeCollator(g, seeds, block_sampler=sampler)
        for blocks in (
            sampler.sample_blocks(g, seeds),
            next(iter(loader))[2],
            collator.collate([1, 2])[2],
        ):
            assert [weights(block) for block in blocks] == [[1, 10, 100], [10, 100]]
    sampler = heavy_edges_sampler(2, True)
    last = sampler.sample_blocks(g, seeds, torch.tensor([1]))[1]
    assert last.edata[dgl.EID].tolist() == [2]
    assert weights(loading.EdgeCollator(g, [2], sampler).collate([2])[2][1]) == [10, 100]


@of_0_6
def test_a_neighbor_sampler_with_the_old_hook(g):
    class OnlyFirst(loading.MultiLayerNeighborSampler):
        def sample_frontier(self, block_id, g, seed_nodes):
            frontier = super().sample_frontier(block_id, g, seed_nodes)
            return dgl.remove_edges(frontier, (frontier.edata[dgl.EID] > 1).nonzero()[:, 0])

    ((inputs, _, _),) = loading.NodeDataLoader(g, [2], OnlyFirst([9]))
    assert inputs.tolist() == [2, 0]


@of_0_6
def test_rel_graph_conv_takes_ids_and_counts(g):
    # As many outputs as inputs: with other widths DGL 0.6.1 looks up the wrong rows.
    layer = dgl.nn.RelGraphConv(3, 3, 2, num_bases=1, low_mem=False, activation=torch.tanh)
    assert (layer.weight.shape, layer.w_comp.shape) == ((1, 3, 3), (2, 1))
    ids, types, norm = torch.tensor([2, 0, 1]), torch.tensor([0, 1, 1]), torch.rand(3, 1)
    outputs = layer(g, ids, types, norm), layer(g, torch.eye(3)[ids], [1, 2], norm)
    assert torch.allclose(*outputs, atol=1e-6)
    for pair in zip(*(torch.autograd.grad(out.sum(), list(layer.parameters())) for out in outputs)):
        assert torch.allclose(*pair, atol=1e-6)


@of_0_6
def test_rel_graph_conv_arguments():
    layer = dgl.nn.RelGraphConv(3, 2, 4, "basis", -1, True, None, False, True, 0.25, False)
    assert (layer.weight.shape, layer.dropout.p) == ((4, 3, 2), 0.25)
    assert dgl.nn.RelGraphConv(4, 4, 2, "bdd", 100).weight.shape == (2, 8)


def test_attention_by_position(g):
    out, attention = dgl.nn.GATConv(1, 2, 1)(dgl.add_self_loop(g), torch.ones(3, 1), True)
    assert (out.shape, attention.shape) == ((3, 1, 2), (6, 1, 1))


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_attention_trains_on_a_graph_from_a_compressed_matrix(layout):
    layer, x = dgl.nn.GATConv(2, 2, 1), torch.rand(3, 2, requires_grad=True)
    matrix = sparse.coo_matrix(numpy.tri(3))
    outputs = (layer(dgl.from_scipy(each), x) for each in (matrix, matrix.asformat(layout)))
    assert torch.allclose(*(torch.autograd.grad(out.sum(), x)[0] for out in outputs), atol=1e-6)


@patched
def test_cheb_conv_resets():
    layer = dgl.nn.ChebConv(2, 2, 2)
    layer.linear.weight.data.zero_()
    layer.reset_parameters()
    assert layer.linear.weight.abs().sum() > 0


@of_0_6
def test_farthest_point_sampler():
    from dgl.geometry.pytorch import FarthestPointSampler

    points = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [5, 0, 0]]])
    assert sorted(FarthestPointSampler(3)(points)[0].tolist()) == [0, 1, 2]


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """`offline(write)` makes each dataset take the files of `write(dataset)` for its download."""
    monkeypatch.setenv("DGL_DOWNLOAD_DIR", str(tmp_path))

    def provide(write):
        def download(self):
            os.makedirs(self.raw_path, exist_ok=True)
            for name, content in write(self).items():
                path = os.path.join(self.raw_path, name)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "wb") as file:
                    if isinstance(content, numpy.ndarray):
                        numpy.save(file, content)
                    else:
                        file.write(content.encode() if isinstance(content, str) else content)

        monkeypatch.setattr(dgl.data.DGLDataset, "_download", download)

    return provide


def ring_of_papers(dataset):
    x, y = sparse.csr_matrix(numpy.ones((520, 2))), numpy.eye(2)[numpy.arange(520) % 2]
    parts = {
        "x": x[:10],
        "y": y[:10],
        "allx": x[:515],
        "ally": y[:515],
        "tx": x[515:],
        "ty": y[515:],
    }
    parts["graph"] = {i: [(i + 1) % 520] for i in range(520)}
    files = {f"ind.{dataset.name}.{key}": pickle.dumps(value) for key, value in parts.items()}
    return {**files, f"ind.{dataset.name}.test.index": "515\n516\n517\n518\n519\n"}


@of_0_6
def test_citation_attributes(offline):
    offline(ring_of_papers)
    data = dgl.data.CoraGraphDataset(verbose=False)
    assert torch.FloatTensor(data.features)[0].tolist() == [0.5, 0.5]
    assert isinstance(data.labels, numpy.ndarray) and data.labels.sum() == 260
    assert [mask.sum() for mask in (data.train_mask, data.val_mask, data.test_mask)] == [10, 500, 5]
    data.graph.add_edge(0, 0)
    assert dgl.DGLGraph(data.graph).num_edges() == 1041


@patched
def test_the_first_cora_class_warns(offline):
    offline(ring_of_papers)
    with warned("today's Cora"):
        assert dgl.data.CoraDataset().num_labels == 2


def test_reddit_attributes(offline):
    def write(dataset):
        sparse.save_npz(f"{dataset.raw_path}/reddit_graph.npz", sparse.coo_matrix(numpy.eye(3)))
        arrays = {"feature": numpy.ones((3, 2)), "label": [4, 4, 4], "node_types": [1, 1, 3]}
        numpy.savez(f"{dataset.raw_path}/reddit_data.npz", **arrays)
        return {}

    offline(write)
    data = dgl.data.RedditDataset()
    assert (data.graph.num_edges(), data.num_labels, data.train_mask.sum()) == (3, 41, 2)
    assert torch.equal(data.labels, torch.tensor([4, 4, 4]))


@patched
def test_triples_of_contrib(offline):
    files = {"entities.dict": "0\ta\n1\tb\n", "relations.dict": "0\tr\n", "train.txt": "a\tr\tb\n"}
    offline(lambda _: {**files, "valid.txt": "b\tr\ta\n", "test.txt": "b\tr\tb\n"})
    from dgl.contrib.data import load_data

    data = load_data("FB15k-237")
    splits = [each.tolist() for each in (data.train, data.valid, data.test)]
    with pytest.raises(ValueError, match="Unknown dataset"):
        load_data("cora")
    assert (data.num_nodes, splits) == (2, [[[0, 0, 1]], [[1, 0, 0]], [[1, 0, 1]]])


@patched
def test_entities_of_contrib(offline):
    require("rdflib")
    a, b, c = (
        f"http://www.aifb.uni-karlsruhe.de/{x}"
        for x in ("Personen/v/a", "Personen/v/b", "Buch/v/c")
    )
    triples = "".join(f"<{who}> <http://swrc.ontoware.org/wrote> <{c}> .\n" for who in (a, b))
    splits = {"trainingSet.tsv": f"\n{a}\t0\tx\n", "testSet.tsv": f"\n{b}\t1\ty\n"}
    offline(lambda _: {"all.nt": triples, **splits})
    typed = dgl.data.rdf.AIFB()
    assert (typed.labels[typed.train_idx].item(), typed.labels[typed.test_idx].item()) == (0, 1)
    with warned("today's graph"):
        data = dgl.contrib.data.load_data("aifb")
    assert (data.num_nodes, data.num_rels, data.labels[data.test_idx].tolist()) == (3, 3, [1])
    assert sorted(data.edge_norm.tolist()) == [0.5, 0.5, 1, 1, 1, 1, 1]


def test_karate_club_as_a_list():
    assert [graph.num_nodes() for graph in dgl.data.KarateClub().data] == [34]


@pytest.mark.parametrize("name", ["TUDataset", "LegacyTUDataset"])
def test_tu_datasets_load(offline, name):
    files = {"A": "1, 2\n2, 1\n3, 4\n", "graph_indicator": "1\n1\n2\n2\n", "graph_labels": "1\n2\n"}
    offline(lambda _: {f"TOY/TOY_{key}.txt": text for key, text in files.items()})
    data = getattr(dgl.data, name)("TOY")
    assert (data.num_labels, [pairs(graph) for graph, _ in data]) == (
        2,
        [[(0, 1), (1, 0)], [(0, 1)]],
    )


def test_ppi_loads(offline):
    links = [{"source": i, "target": i ^ 1} for i in range(4)]
    graph = {"directed": True, "nodes": [{"id": i} for i in range(4)], "links": links}
    arrays = {"labels": numpy.ones((4, 3)), "feats": numpy.ones((4, 2))}
    arrays["graph_id"] = numpy.array([23, 23, 24, 24])
    files = {f"test_{key}.npy": array for key, array in arrays.items()}
    offline(lambda _: {**files, "test_graph.json": json.dumps(graph)})
    data = dgl.data.PPIDataset("test")
    assert [each.num_edges() for each in data] == [2, 2]
    if not older("dgl", "1.1.3") or older("dgl", "0.7"):
        assert (data.features.shape, data.labels.shape) == ((4, 2), (4, 3))


@pytest.mark.skipif(older("dgl", "1.1"), reason="needs SubgraphX")
def test_subgraphx_finds_the_node_that_decides():
    path = dgl.to_bidirected(dgl.graph(([0, 1, 2], [1, 2, 3])))
    feat = torch.tensor([[3.0, 0], [0, 1], [0, 1], [0, 1]])
    options = {"num_hops": 1, "num_rollouts": 2, "node_min": 1, "shapley_steps": 2}
    first, other = torch.tensor([0]), torch.tensor([2])
    explainer = dgl.nn.SubgraphX(Summing(), **options)
    explainer.explain_graph(path, feat, 0)
    assert explainer.shapley(first) > 0 > explainer.shapley(other)
    typed = dgl.heterograph({("a", "r", "a"): path.edges(), ("a", "s", "b"): ([3], [0])})
    explainer = dgl.nn.HeteroSubgraphX(Summing(), **options)
    explainer.explain_graph(typed, {"a": feat, "b": torch.zeros(1, 2)}, 0)
    assert abs(explainer.shapley({"a": first})) > 0.1


class Summing(torch.nn.Module):
    def forward(self, graph, feat):
        return (feat["a"] if isinstance(feat, dict) else feat).sum(0, keepdim=True)
