"""Upstream on newer torch, NumPy and SciPy than it was written for."""

import io
import pickle

import pytest
import torch
from support import require


def reloaded(value):
    require("torch", "2.6")
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def test_pyg_data_and_batches_load():
    data = require("torch_geometric.data", "2.4")
    plain, typed = (
        data.Data(x=torch.rand(2, 1), edge_index=torch.tensor([[0], [1]])),
        data.HeteroData(),
    )
    typed["a"].x, typed["a", "r", "a"].edge_index = plain.x, plain.edge_index
    for graph in (plain, typed):
        assert str(reloaded(graph).to_dict()) == str(graph.to_dict())
        assert str(reloaded(data.Batch.from_data_list([graph] * 2))[1].to_dict()) == str(
            graph.to_dict()
        )


def test_pyg_data_loads_after_a_transform_has_looked_at_it():
    pyg = require("torch_geometric", "2.4")
    ring = torch.stack([torch.arange(20), torch.arange(20).roll(1)])
    data = pyg.transforms.ToUndirected()(pyg.data.Data(x=torch.ones(20, 1), edge_index=ring))
    for part in (data, *pyg.transforms.RandomLinkSplit()(data)):
        assert reloaded(part).node_attrs() == ["x"] and reloaded(part).num_edges == part.num_edges


def test_dgl_graphs_load():
    dgl = require("dgl", "1.1.3")
    plain = dgl.graph(([0, 1], [1, 2]))
    plain.ndata["x"] = torch.rand(3, 2)
    plain.add_nodes(1)
    typed = dgl.heterograph({("a", "r", "b"): ([0], [1]), ("b", "s", "a"): ([0], [0])})
    for graph in (
        plain,
        typed,
        dgl.batch([plain] * 2),
        dgl.to_block(plain),
        plain.subgraph([0, 1]),
    ):
        assert str(reloaded(graph)) == str(graph) and reloaded(graph).batch_size == graph.batch_size
    assert torch.equal(reloaded(plain).ndata["x"], plain.ndata["x"])


class Reaches:
    def __reduce__(self):
        return getattr, (torch.ones(1), "numpy")


@pytest.mark.parametrize("value", [Reaches(), io.StringIO("text")])
def test_the_protection_stays_on(value):
    require("dgl", "1.1.3")
    with pytest.raises(pickle.UnpicklingError):
        reloaded(value)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_scipy_arrays(layout):
    dgl, scipy = require("dgl", "1.1.3"), require("scipy.sparse")
    graph = dgl.bipartite_from_scipy(
        getattr(scipy, f"{layout}_array")([[0, 5.0, 0], [7, 0, 0]]), "a", "r", "b", "w"
    )
    assert sorted(zip(*(t.tolist() for t in (*graph.edges(), graph.edata["w"])))) == [
        (0, 1, 5),
        (1, 0, 7),
    ]


def test_networkx_edge_ids_in_arrays():
    dgl, networkx, numpy = require("dgl", "1.1.3"), require("networkx"), require("numpy")
    graph = networkx.DiGraph([(0, 1, {"id": numpy.array([1])}), (1, 2, {"id": numpy.array([0])})])
    assert dgl.from_networkx(graph, edge_id_attr_name="id").edges()[0].tolist() == [1, 0]
