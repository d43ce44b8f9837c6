"""DGL's transforms and batches: features stay in step, and graphs stay apart."""

import math
import warnings

import pytest
import torch
from support import require, warned

import gnnguard

require("dgl", "1.1.3")
dgl, nn = require("dgl"), require("dgl.nn")


def labelled(nodes, edges):
    """Each node knows its id, and each edge its ends."""
    ends = torch.randperm(nodes * nodes)[:edges]
    ends = torch.stack([ends // max(nodes, 1), ends % max(nodes, 1)], 1)
    graph = dgl.graph(ends.unbind(1), num_nodes=nodes)
    graph.ndata.update({"id": graph.nodes(), "feat": torch.rand(nodes, 2)})
    graph.edata.update({"ends": ends, "w": torch.rand(edges) / 9 + 0.01})
    return graph


def quietly(call):
    with warnings.catch_warnings():
        warnings.simplefilter("error", gnnguard.GuardWarning)
        return call()


def through_networkx(graph):
    fields = ["id"], ["ends"]
    return dgl.from_networkx(dgl.to_networkx(graph, *fields), *fields, "id")


TRANSFORMS = {
    "rcmk": lambda g: dgl.reorder_graph(g, "rcmk"),
    "sort_csr_by_tag": lambda g: dgl.sort_csr_by_tag(g, g.nodes() % 2),
    "sort_csc_by_tag": lambda g: dgl.sort_csc_by_tag(g, g.nodes() % 2),
    "networkx": through_networkx,
    "compact_graphs": dgl.compact_graphs,
    "khop_in_subgraph": lambda g: dgl.khop_in_subgraph(g, g.nodes()[:1], 2)[0],
    "khop_out_subgraph": lambda g: dgl.khop_out_subgraph(g, g.nodes()[:1], 2)[0],
    "laplacian_lambda_max": lambda g: torch.tensor(dgl.laplacian_lambda_max(g)),
    "shortest_dist": lambda g: dgl.shortest_dist(g, return_paths=True)[1],
    "AddEdge": lambda g: dgl.AddEdge()(g).edata["w"],
    "RowFeatNormalizer": dgl.RowFeatNormalizer(True, ["feat"], ["w"]),
    "RandomWalkPE": dgl.RandomWalkPE(2, eweight_name="w"),
    "LapPE": dgl.LapPE(2, padding=True),
    "SVDPE": dgl.SVDPE(2, padding=True),
    "KHopGraph": dgl.KHopGraph(2),
    "GDC": dgl.GDC([0.5, 0.5]),
    **{
        name: getattr(dgl, name)()
        for name in ("ToLevi", "ToSimple", "LineGraph", "GCNNorm", "PPR", "DropNode", "DropEdge")
    },
    **{
        f"SIGNDiffusion {op}": dgl.SIGNDiffusion(2, eweight_name="w", diffuse_op=op)
        for op in ("raw", "rw", "gcn", "ppr")
    },
}


@pytest.mark.parametrize("size", [(0, 0), (1, 0), (1, 1), (2, 1), (3, 0), (9, 3), (6, 14)], ids=str)
@pytest.mark.parametrize("name", TRANSFORMS)
def test_features_are_finite_and_in_step(name, size):
    graph = quietly(lambda: TRANSFORMS[name](labelled(*size)))
    if isinstance(graph, torch.Tensor):
        assert graph.isfinite().all()
        return
    for kind, names in (("nodes", graph.ntypes), ("edges", graph.canonical_etypes)):
        for each in names:
            for rows in dict(getattr(graph, kind)[each].data).values():
                assert len(rows) == getattr(graph, f"num_{kind}")(each) and rows.isfinite().all()
    if graph.is_homogeneous and "ends" in graph.edata:
        ends = graph.ndata["id"][torch.stack(graph.edges(), 1)]
        assert torch.equal(ends, graph.edata["ends"])


def test_the_values_on_tiny_graphs():
    assert dgl.laplacian_lambda_max(dgl.graph(([0, 1], [1, 0]))) == pytest.approx([2])
    loop = labelled(1, 1)
    assert dgl.random_walk_pe(loop, 2, "w").tolist() == [[1, 1]]


def test_metis_takes_a_graph_without_nodes():
    assert dgl.reorder_graph(labelled(0, 0), "metis", permute_config={"k": 2}).num_nodes() == 0


@pytest.mark.parametrize("size", [(0, 0), (1, 0), (1, 1), (5, 9)], ids=str)
def test_dense_cheb_conv_finds_its_largest_eigenvalue(size):
    graph = dgl.to_bidirected(labelled(*size))
    adjacency = torch.zeros(size[0], size[0]).index_put_(graph.edges(), torch.ones(()))
    layer, x = nn.DenseChebConv(2, 2, 3), torch.rand(size[0], 2)
    expected = layer(adjacency, x, dgl.laplacian_lambda_max(graph)[0])
    torch.testing.assert_close(layer(adjacency, x), expected, atol=1e-4, rtol=1e-4)


def test_the_deep_set_of_eigenvectors_trains():
    layer, vectors = nn.LapPosEncoder("DeepSet", 2, 3, 8), torch.rand(5, 3)
    layer(torch.rand(5, 3), vectors).sum().backward()
    assert layer.linear.weight.grad.any()


def test_a_node_type_without_a_relation_survives_a_transform():
    graph = dgl.add_self_loop(dgl.heterograph({("a", "r", "a"): ([0], [1])}, {"a": 2, "z": 3}))
    assert (graph.num_nodes("z"), graph.num_edges()) == (3, 3)


@pytest.mark.parametrize(
    "change",
    [
        lambda g, rows: dgl.add_nodes(g, 3, {"feat": torch.ones(rows, 2)}),
        lambda g, rows: dgl.add_edges(g, 0, [0, 1, 2], {"w": torch.ones(rows)}),
        lambda g, rows: g.subgraph(torch.ones(rows, dtype=torch.bool)),
        lambda g, rows: g.edge_subgraph({"_E": torch.ones(rows, dtype=torch.bool)}),
    ],
)
def test_too_few_rows(change):
    quietly(lambda: change(labelled(3, 3), 3))
    with warned(r"shape \[2"):
        change(labelled(3, 3), 2)


@pytest.mark.parametrize("graphs", [1, 2])
def test_removing_nodes_keeps_stored_ids(graphs):
    graph = dgl.batch([labelled(4, 6).subgraph([3, 1, 0]) for _ in range(graphs)])
    graph.edata["old"] = graph.edata[dgl.EID]
    graph.remove_nodes([0])
    assert torch.equal(graph.ndata[dgl.NID], graph.ndata["id"])
    assert torch.equal(graph.edata[dgl.EID], graph.edata["old"])
    assert graph.batch_num_nodes().tolist() == [2, 3][:graphs]


@pytest.mark.parametrize("asked", ["batch_num_nodes", "batch_num_edges"])
def test_asking_for_sizes_does_not_spoil_a_removal(asked):
    graph = dgl.graph(([0, 1], [1, 2]))
    getattr(graph, asked)()
    graph.remove_nodes([0])
    assert (graph.batch_num_nodes().item(), graph.batch_num_edges().item()) == (2, 1)


@pytest.mark.parametrize("name", ["SortPooling", "SetTransformerEncoder", "SetTransformerDecoder"])
def test_empty_graphs_do_not_shift_the_others(name, device):
    arguments = {"SortPooling": (2,), "SetTransformerEncoder": (2, 1, 2, 2)}
    layer = getattr(nn, name)(*arguments.get(name, (2, 1, 2, 2, 1, 2))).to(device)
    x = torch.rand(5, 2).to(device)
    with_gaps, without = (
        layer(dgl.batch([labelled(n, 0) for n in sizes]).to(device), x).cpu()
        for sizes in ([0, 2, 0, 0, 3, 0], [2, 3])
    )
    torch.testing.assert_close(with_gaps if "Encoder" in name else with_gaps[[1, 4]], without)


MERGING = [
    *(dgl.add_self_loop, dgl.to_bidirected, dgl.reverse, dgl.reorder_graph, dgl.to_homogeneous),
    *(dgl.AddSelfLoop(), dgl.AddReverse(), dgl.AddEdge(0.5), dgl.ToSimple(), dgl.KHopGraph(2)),
    lambda graph: dgl.add_self_loop(dgl.reverse(graph)).int().local_var(),
    lambda graph: dgl.edge_subgraph(graph, [0, 1], relabel_nodes=False),
    lambda graph: graph.subgraph(graph.nodes()),
    lambda graph: dgl.out_subgraph(dgl.in_subgraph(graph, [0, 4]), [0, 3]),
]


@pytest.mark.parametrize("transform", MERGING)
def test_a_readout_of_a_merged_batch_warns_until_the_sizes_are_set(transform):
    graph = quietly(lambda: transform(dgl.batch([labelled(3, 4), labelled(2, 2)])))
    x = torch.ones(5, 1)
    with warned("was a batch of 2 graphs"):
        assert nn.SumPooling()(graph, x).tolist() == [[5]]
    with warned("SetTransformerEncoder: graph was a batch"):
        nn.SetTransformerEncoder(1, 1, 1, 1)(graph, x)
    graph.set_batch_num_nodes(torch.tensor([3, 2], dtype=graph.idtype))
    with gnnguard.enable(strict=True):
        assert nn.SumPooling()(graph, x).tolist() == [[3], [2]]
        assert nn.SumPooling()(transform(labelled(5, 4)), x).tolist() == [[5]]


def test_restored_sizes_do_not_put_new_edges_in_their_graphs():
    graph = dgl.add_self_loop(dgl.batch([labelled(2, 1)] * 2))
    graph.set_batch_num_nodes(torch.tensor([2, 2]))
    graph.set_batch_num_edges(torch.tensor([3, 3]))
    with warned("out of the order"):
        dgl.sum_edges(graph, "w")
    ordered = dgl.reorder_graph(graph)
    ordered.set_batch_num_nodes(torch.tensor([2, 2]))
    ordered.set_batch_num_edges(torch.tensor([3, 3]))
    quietly(lambda: dgl.sum_edges(ordered, "w"))


@pytest.mark.parametrize(
    "transform", [dgl.PPR(), dgl.GDC([0.0, 1.0]), dgl.RandomWalkPE(2, eweight_name="w")]
)
def test_parallel_weights_warn_until_they_are_merged(transform):
    graph = dgl.graph(([0, 0, 0, 1], [1, 1, 0, 0]))
    graph.edata["w"] = torch.full((4,), 0.25)
    with warned("parallel edges"):
        transform(graph.clone())
    graph = dgl.ToSimple(return_counts=None, aggregator="sum")(graph)
    quietly(lambda: transform(graph))


def test_the_remedy_for_the_heat_kernel_gives_the_exponential():
    graph = dgl.graph(([0, 1], [1, 0]))
    graph.edata["w"] = torch.tensor([1.0, 0.5])
    exact = torch.matrix_exp(2 * (torch.tensor([[0, 0.5], [1, 0]]) - torch.eye(2))).flatten()
    with warned("its reverse"):
        assert not torch.allclose(dgl.HeatKernel(2.0)(graph).edata["w"], exact, atol=0.05)
    remedy = dgl.GDC([math.exp(-2) * 2**k / math.factorial(k) for k in range(20)])
    torch.testing.assert_close(quietly(lambda: remedy(graph)).edata["w"], exact)


def test_types_that_are_not_presorted():
    graph, x, types = labelled(4, 6), torch.rand(4, 2), torch.tensor([1, 0, 2, 0, 1, 0])
    layer = nn.RelGraphConv(2, 2, 3)
    with warned("x_type is not sorted"):
        assert torch.equal(layer(graph, x, types, presorted=True), layer(graph, x, types))


def test_arguments_under_a_triple():
    graph, x = labelled(3, 9), {"_N": torch.rand(3, 2)}
    layer = nn.HeteroGraphConv({"_E": nn.GraphConv(2, 2)})
    given = {("_N", "_E", "_N"): {"edge_weight": graph.edata["w"]}}
    with warned("is ignored"):
        assert torch.equal(layer(graph, x, mod_kwargs=given)["_N"], layer(graph, x)["_N"])


def test_dropout_in_a_reversible_layer():
    layer = nn.GroupRevRes(nn.SAGEConv(1, 1, "mean", feat_drop=0.5))
    with warned("feat_drop draws another mask"):
        layer(labelled(3, 3), torch.rand(3, 2))
    quietly(lambda: layer.eval()(labelled(3, 3), torch.rand(3, 2)))
