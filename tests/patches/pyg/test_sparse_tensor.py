"""PyG's features that need torch_sparse, with the real package or without it."""

import copy
import pickle

import pytest
from support import pairs, python, refused, require, run_code, warned, write

from gnnguard.core.hooks import is_installed

torch = require("torch", "2.1")
pyg = require("torch_geometric", "2.3.1")
from torch_geometric import loader, nn, transforms  # noqa: E402
from torch_geometric.data import Batch, Data, HeteroData  # noqa: E402

without_the_real_one = pytest.mark.skipif(
    is_installed("torch_sparse"), reason="the real package is installed"
)


def graph(nodes=30):
    edges = pyg.utils.to_undirected(torch.randint(nodes, (2, 2 * nodes)), num_nodes=nodes)
    edges = pyg.utils.remove_self_loops(edges)[0]
    return Data(x=torch.rand(nodes, 4), edge_index=edges, ids=torch.arange(nodes), num_nodes=nodes)


def adjacency(data):
    sizes = data.num_nodes, data.num_nodes
    return pyg.typing.SparseTensor.from_edge_index(data.edge_index, sparse_sizes=sizes).t()


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.GCNConv(4, 3),
        lambda: nn.SAGEConv(4, 3, aggr="max"),
        lambda: nn.GATConv(4, 3),
        lambda: nn.APPNP(2, 0.1),
        lambda: nn.ClusterGCNConv(4, 3),
    ],
)
def test_a_layer_gives_the_same_for_a_sparse_tensor(make, device):
    data, layer = graph().to(device), make().to(device)
    found, expected = (layer(data.x, edges).cpu() for edges in (adjacency(data), data.edge_index))
    torch.testing.assert_close(found, expected)


def test_matrices_are_collated_and_taken_apart():
    graphs = [Data(adj_t=adjacency(graph(n)), num_nodes=n) for n in (5, 9)]
    batch = Batch.from_data_list(graphs)
    assert batch.adj_t.sizes() == [14, 14] and batch[1].adj_t == graphs[1].adj_t


def among(data, ids):
    return {(a, b) for a, b in pairs(data.edge_index) if a in ids and b in ids}


@pytest.mark.parametrize("name", ["Node", "Edge", "RandomWalk"])
def test_graph_saint_gives_induced_subgraphs(name):
    data = graph()
    options = {"walk_length": 2} if name == "RandomWalk" else {}
    sampler = getattr(loader, f"GraphSAINT{name}Sampler")
    for batch in sampler(data, batch_size=5, num_steps=3, sample_coverage=2, log=False, **options):
        assert pairs(batch.ids[batch.edge_index]) == among(data, batch.ids.tolist())


def test_shadow_gives_each_root_its_own_subgraph():
    data = graph()
    batch = next(iter(loader.ShaDowKHopSampler(data, depth=2, num_neighbors=2, batch_size=4)))
    assert batch.ids[batch.root_n_id].tolist() == [0, 1, 2, 3]
    for root in range(4):
        ids = batch.ids[batch.batch == root].tolist()
        edges = batch.edge_index[:, batch.batch[batch.edge_index[0]] == root]
        assert len(ids) <= 7 and pairs(batch.ids[edges]) == among(data, ids)


def test_the_layerwise_sampler_in_workers():
    data = graph()
    for _, ids, hops in loader.NeighborSampler(
        data.edge_index, [2, 3], batch_size=16, num_workers=1
    ):
        for edges, positions, _ in hops:
            assert torch.equal(ids[edges], data.edge_index[:, positions])


def test_hgt_loader_gives_real_edges():
    data = HeteroData()
    for name in ("a", "b"):
        data[name].ids, data[name].num_nodes = torch.arange(20), 20
    data["a", "to", "b"].edge_index, data["b", "to", "a"].edge_index = torch.randint(20, (2, 2, 90))
    batch = next(iter(loader.HGTLoader(data, [3, 3], input_nodes="b", batch_size=2)))
    assert batch["a"].num_nodes <= 6 and batch["b"].ids[:2].tolist() == [0, 1]
    row, col = batch["a", "to", "b"].edge_index
    found = pairs(torch.stack([batch["a"].ids[row], batch["b"].ids[col]]))
    assert found and found <= pairs(data["a", "to", "b"].edge_index)


def test_dimenet_lists_every_triplet():
    data = graph(8)
    i, j, k = nn.models.dimenet.triplets(data.edge_index, 8)[2:5]
    edges = pairs(data.edge_index)
    expected = [(a, b, d) for a, b in edges for c, d in edges if b == c and a != d]
    assert sorted(zip(k.tolist(), j.tolist(), i.tolist())) == sorted(expected)


@without_the_real_one
def test_cluster_data_cuts_between_cliques():
    require("pymetis")
    side = torch.randperm(40) % 2
    edges = (side[:, None] == side).fill_diagonal_(False).nonzero().t()
    parts = loader.ClusterData(Data(y=side, edge_index=edges, num_nodes=40), 2, log=False)
    assert sorted(int(parts[i].y.sum()) for i in range(2)) == [0, 20]
    with refused("is 40"):
        loader.ClusterData(Data(edge_index=edges + 1, num_nodes=40), 2, log=False)


def test_parts_without_edges_or_nodes_are_loaded():
    require("pymetis")
    data = Data(ids=torch.arange(6), edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=6)
    parts = list(loader.ClusterLoader(loader.ClusterData(data, 8, log=False)))
    assert sorted(torch.cat([part.ids for part in parts]).tolist()) == list(range(6))
    assert all(set(part.ids[part.edge_index].flatten().tolist()) <= {0, 1} for part in parts)


def torchs(data):
    """`ToSparseTensor` in a program that has not imported torch_sparse."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pyg.typing, "WITH_TORCH_SPARSE", False)
        data = transforms.ToSparseTensor()(data)
    assert torch.is_tensor(data.adj_t)
    return data


@without_the_real_one
@pytest.mark.parametrize("form", ["as it is", "transposed", "pickled", "wide", "unweighted"])
def test_a_loader_samples_the_torch_tensor_of_a_transformed_graph(form):
    data = graph()
    source, target = data.edge_index
    weights = torch.rand(data.num_edges, *[2] * (form == "wide"))
    if form != "unweighted":
        data.edge_weight = weights
    dense = torch.zeros(30, 30, *weights.shape[1:]).index_put_((target, source), weights)
    data = torchs(data)
    if form == "transposed":
        data.adj_t, dense = data.adj_t.t(), dense.t()
    elif form == "pickled":
        data = pickle.loads(pickle.dumps(data))
    elif form == "unweighted":
        dense = dense.ceil()
    for batch in loader.NeighborLoader(data, [-1], batch_size=7):
        seeds = batch.batch_size
        assert torch.equal(batch.adj_t.to_dense()[:seeds], dense[batch.ids[:seeds]][:, batch.ids])
        assert batch.adj_t.has_value() == (form != "unweighted")


@without_the_real_one
def test_the_layer_wise_sampler_takes_that_tensor():
    data = torchs(Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 1]]), num_nodes=4))
    assert loader.NeighborSampler(data.adj_t, [-1]).sample([0])[1].tolist() == [0, 1, 2]


@without_the_real_one
@pytest.mark.parametrize(
    "sampler",
    [
        lambda data: loader.NeighborLoader(data, [-1]),
        lambda data: loader.ShaDowKHopSampler(data, 1, 2),
    ],
)
def test_attributes_of_edges_that_were_merged_are_not_sampled(sampler):
    edges = torch.tensor([[1, 1, 2, 0, 0], [0, 0, 1, 2, 1]])
    with warned("repeated edges merge"):
        data = torchs(Data(edge_index=edges, num_nodes=3, edge_attr=torch.arange(5)))
    with refused("edge_attr has 5 rows.*imports torch_sparse"):
        sampler(data)


@without_the_real_one
@pytest.mark.parametrize(
    "use",
    [
        lambda adj: adj.coalesce(),
        lambda adj: adj.index_select(0, torch.tensor([2, 0])),
        lambda adj: adj.masked_select(0, torch.arange(30) % 2 == 0),
        lambda adj: adj.narrow(0, 1, 3),
        lambda adj: adj.permute(torch.arange(30).flip(0)),
        lambda adj: adj + adj.t(),
    ],
)
def test_that_tensor_selects_and_adds_like_a_matrix(use):
    data = graph()
    data.edge_weight = torch.ones(data.num_edges)
    expected = use(adjacency(data).fill_value(1.0)).to_dense()
    assert torch.equal(use(torchs(data).adj_t).to_dense(), expected)


@without_the_real_one
def test_a_call_that_neither_can_answer_keeps_torchs_error():
    with pytest.raises(RuntimeError):
        torchs(graph()).adj_t.permute((1, 0))


@pytest.fixture
def transformed(monkeypatch):
    """As in a program that has not imported torch_sparse."""
    monkeypatch.setattr(pyg.typing, "WITH_TORCH_SPARSE", False)

    def transform(attr="edge_weight", **attributes):
        data = Data(edge_index=torch.tensor([[0, 1, 0], [1, 0, 2]]), num_nodes=3, **attributes)
        return transforms.ToSparseTensor(attr)(data).adj_t

    return transform


@without_the_real_one
def test_to_sparse_tensor_still_gives_torchs_tensor(transformed):
    adj = transformed()
    assert isinstance(adj, torch.Tensor) and adj.layout == torch.sparse_csr
    assert repr(adj).startswith("tensor(crow") and adj.sum() == 3
    assert type(adj @ torch.ones(3, 1)) is torch.Tensor and not hasattr(adj.to_dense(), "coo")
    saved = pickle.dumps(adj)
    assert b"gnnguard" not in saved and torch.equal(pickle.loads(saved).to_dense(), adj.to_dense())
    assert torch.nn.Parameter(adj).requires_grad and not adj.requires_grad


@without_the_real_one
def test_it_answers_sparse_tensors_methods(transformed):
    adj = transformed().to("cpu", torch.float64).clone()
    assert adj.to_symmetric().set_diag().sum(dim=1).tolist() == [3, 2, 2]
    assert adj.sum(dim=1).tolist() == [1, 1, 1] and adj.sparse_size(0) == 3
    assert adj.storage.row().tolist() == [0, 1, 2]
    with pytest.raises(RuntimeError):
        adj.matmul(torch.ones(7, 1, dtype=torch.float64))
    assert adj.coo()[1].tolist() == [1, 0, 0] and adj.coo()[2] is None
    assert adj.matmul(torch.arange(3.0)[:, None], reduce="mean").tolist() == [[1], [0], [0]]
    weighted = transformed(edge_weight=torch.ones(3))
    assert weighted.to_symmetric().to_dense()[0].tolist() == [0, 2, 1]
    scale = torch.tensor([1.0, 2.0, 3.0])
    assert (scale.view(-1, 1) * weighted * scale.view(1, -1)).to_dense().sum() == 7


@without_the_real_one
def test_edge_features_are_averaged_and_dropped_in_place(transformed):
    require("torch", "2.3")
    adj = transformed("edge_attr", edge_attr=torch.tensor([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]))
    assert copy.deepcopy(adj).mean(dim=1).tolist() == [[3, 4], [1, 2], [5, 6]]
    adj.set_value_(None)
    assert adj.shape == (3, 3) and adj.layout == torch.sparse_csr and not adj.has_value()


@without_the_real_one
@pytest.mark.parametrize(
    "imports",
    [
        "gnnguard, torch_sparse, torch_geometric",
        "gnnguard, torch_geometric, torch_sparse",
        "torch_geometric, gnnguard, torch_sparse",
    ],
)
def test_once_torch_sparse_is_imported_pyg_uses_it_and_keeps_our_sampler(imports, tmp_path):
    code = f"""
        import {imports}, torch
        from torch_geometric import data, loader, nn, transforms
        graph = data.Data(x=torch.rand(3, 2), edge_index=torch.tensor([[0, 1], [1, 2]]), num_nodes=3)
        graph.chance = torch.ones(2)
        weights = {{}} if torch_geometric.__version__ < "2.4" else {{"weight_attr": "chance"}}
        print(next(iter(loader.NeighborLoader(graph, [1], batch_size=3, **weights))).num_edges)
        adj = transforms.ToSparseTensor()(graph).adj_t
        conv = nn.GCNConv(2, 2, cached=True)
        scripted = torch.jit.script(conv if torch_geometric.__version__ >= "2.5" else
                                    conv.jittable("(Tensor, SparseTensor, OptTensor) -> Tensor"))
        print(type(adj) is torch_sparse.SparseTensor, torch.allclose(scripted(graph.x, adj), conv(graph.x, adj)))
    """
    assert python(write(tmp_path / "script.py", code)).stdout.split() == ["2", "True", "True"]


def test_a_layer_takes_a_matrix_after_gnnguard_was_switched_off_and_on():
    code = """
        import gnnguard, torch, torch_geometric.nn as nn, torch_sparse
        gnnguard.disable()
        gnnguard.enable()
        print(len(nn.GCNConv(2, 2)(torch.rand(3, 2), torch_sparse.SparseTensor.eye(3))))
    """
    assert run_code(code).stdout == "3\n"


@without_the_real_one
def test_a_program_that_imports_pygs_flag_has_asked_for_torch_sparse():
    code = """
        import copy, gnnguard, torch
        from torch_geometric import data, transforms, typing
        graph = data.Data(edge_index=torch.tensor([[0], [1]]), num_nodes=2)
        assert not typing.WITH_TORCH_SPARSE and copy.deepcopy(typing.SparseTensor.eye(2)).nnz() == 2
        print(torch.is_tensor(transforms.ToSparseTensor()(graph.clone()).adj_t))
        exec("from torch_geometric.typing import WITH_TORCH_SPARSE as found")
        print(found, type(transforms.ToSparseTensor()(graph).adj_t).__name__)
    """
    assert run_code(code).stdout.split() == ["True", "True", "SparseTensor"]


@pytest.mark.tooling
@without_the_real_one
def test_scripting_goes_on_as_gnnguard_comes_and_goes_and_pickles_name_the_real_package(tmp_path):
    require("torch_geometric", "2.5")
    code = """
        import sys, torch
        from torch_geometric import nn, typing
        x, edges = torch.rand(3, 2), torch.tensor([[0, 1], [1, 2]])

        def scripts(name):
            conv = nn.SAGEConv(2, 2)
            torch.jit.script(conv).save(name)
            return torch.equal(torch.jit.load(name)(x, edges), conv(x, edges))

        placeholder = typing.SparseTensor
        print(scripts("before.pt"))
        import gnnguard
        print(scripts("guarded.pt"), "torch_sparse" not in sys.modules)
        gnnguard.disable()
        print(scripts("disabled.pt"), typing.SparseTensor is placeholder)
        gnnguard.enable()
        torch.save(typing.SparseTensor.eye(2), "eye.pt")
    """
    assert python(write(tmp_path / "script.py", code), cwd=tmp_path).stdout.split() == ["True"] * 5
    assert b"torch_sparse.tensor\nSparseTensor" in (tmp_path / "eye.pt").read_bytes()
    load = """
        import torch
        torch.jit.load("guarded.pt")
        import gnnguard, torch_geometric
        print(torch.load("eye.pt", weights_only=True).nnz())
    """
    assert run_code(load, cwd=tmp_path).stdout == "2\n"


@pytest.mark.tooling
@without_the_real_one
@pytest.mark.parametrize("early", ["import gnnguard; gnnguard.disable()", "gcn()", "pass"])
def test_overloaded_functions_and_aliased_annotations_still_script(early, tmp_path):
    require("torch_geometric", "2.5")
    code = f"""
        import torch
        from torch_geometric import nn
        from torch_geometric.typing import Adj as Edges

        class Model(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.conv = nn.GCNConv(2, 2)

            def forward(self, x: torch.Tensor, edges: Edges):
                return self.conv(x, edges)

        def gcn():
            return len(torch.jit.script(Model())(torch.ones(2, 2), torch.tensor([[0], [1]])))

        {early}
        import gnnguard
        for switch in (gnnguard.enable, gnnguard.disable, gnnguard.enable):
            switch()
            print(gcn())
        from torch_sparse import SparseTensor
        print(len(Model()(torch.ones(2, 2), SparseTensor.eye(2))))
    """
    assert python(write(tmp_path / "script.py", code)).stdout.split() == ["2"] * 4


def test_graph_unet_squares_the_adjacency_with_any_torch():
    data = graph(8)
    weight = torch.rand(data.num_edges)
    edges, found = nn.GraphUNet(1, 1, 1, depth=1).augment_adj(data.edge_index, weight, 8)
    dense, squared = (
        pyg.utils.to_dense_adj(index, None, value, 8)[0]
        for index, value in ((data.edge_index, weight), (edges, found))
    )
    dense = dense + torch.eye(8)
    torch.testing.assert_close(squared, (dense @ dense).fill_diagonal_(0))
    assert pairs(transforms.TwoHop()(data).edge_index) == pairs(edges)
