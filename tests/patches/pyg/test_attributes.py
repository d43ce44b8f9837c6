"""Attributes stay with their nodes and edges. Each edge's attributes encode its two ends."""

import copy
import pickle

import pytest
import torch
from support import bare, pairs, refused, require, row, warned

import gnnguard
from gnnguard.core import site

pyg = require("torch_geometric", "2.3.1")
T, U, Data, Batch = pyg.transforms, pyg.utils, pyg.data.Data, pyg.data.Batch
SEEDS = range(8)


def code(edges):
    return 100 * edges[0] + edges[1] + 1


def labelled(seed, nodes=7, count=16):
    """With self-loops and repeated edges, in no order."""
    edges = torch.randint(nodes, (2, count), generator=torch.Generator().manual_seed(seed))
    data = Data(x=torch.arange(nodes)[:, None].float(), edge_index=edges)
    data.edge_type, data.edge_time = code(edges), code(edges).numpy()
    data.edge_name = list(map(str, code(edges).tolist()))
    return data


def assert_in_step(data, added=()):
    expected = [0 if (u, v) in added else 100 * u + v + 1 for u, v in data.edge_index.t().tolist()]
    assert data.edge_type.tolist() == data.edge_time.tolist() == expected
    assert list(map(int, data.edge_name)) == expected


def transform(name, *arguments):
    if not hasattr(T, name):
        pytest.skip("this PyG lacks it")
    return getattr(T, name)(*arguments)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["RemoveSelfLoops", "RemoveDuplicatedEdges", "coalesce"])
def test_edges_that_are_dropped_or_merged(name, seed):
    data = labelled(seed)
    assert_in_step(data.coalesce() if name == "coalesce" else transform(name)(data))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["AddRemainingSelfLoops", "GCNNorm", "TwoHop"])
def test_added_edges_get_zeros(name, seed):
    data = labelled(seed, count=9).coalesce()
    before, change = pairs(data.edge_index), transform(name)
    with warned("has no rows for the added edges"):
        data = change(data)
    assert_in_step(data, pairs(data.edge_index) - before)


def test_copies_that_differ_keep_the_first_and_weights_add_up():
    data = Data(edge_index=torch.tensor([[1, 0, 1], [0, 1, 0]]), num_nodes=2)
    data.edge_type, data.edge_weight = torch.tensor([5, 6, 7]), torch.tensor([1.0, 2, 4])
    with warned("edge_type differs between copies"):
        data = data.coalesce()
    assert (data.edge_type.tolist(), data.edge_weight.tolist()) == ([6, 5], [2, 5])


@pytest.mark.parametrize("name,argument", [("KNNGraph", 3), ("RadiusGraph", 2.5)])
def test_replaced_edges_take_their_attributes_along(name, argument):
    data = labelled(0)
    data.pos = data.x
    with warned("edge_type describes the edges that are replaced"):
        data = transform(name, argument)(data)
    assert sorted(data.to_dict()) == ["edge_index", "pos", "x"]


def test_labels_that_are_as_long_as_the_edges_stay():
    edges = torch.tensor([[0, 1, 2], [1, 2, 3]])
    data = Data(edge_index=edges, edge_label_index=edges.flip(1), num_nodes=5)
    data.edge_label = torch.arange(3)
    out = T.ToUndirected()(data)
    assert out.edge_label.tolist() == [0, 1, 2] and torch.equal(out.edge_label_index, edges.flip(1))
    one = Data(x=torch.ones(2, 1), edge_index=edges[:, :1], y=torch.tensor([4]))
    assert T.ToUndirected()(one).y.tolist() == [4]


def test_a_conversion_remembers_what_describes_edges():
    graph = require("networkx").DiGraph()
    graph.add_weighted_edges_from([(0, 1, 10.0), (1, 2, 20.0), (2, 0, 30.0)])
    data = U.from_networkx(graph)
    for twin in (data, copy.copy(data), data.clone(), pickle.loads(pickle.dumps(data))):
        assert twin.subgraph(torch.tensor([1, 2])).weight.tolist() == [20]


def test_a_weight_that_fits_nodes_and_edges_warns_until_it_is_renamed():
    ring, kept = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.tensor([1, 2])
    with warned("Call it edge_weight"):
        Data(edge_index=ring, weight=torch.ones(3), num_nodes=3).subgraph(kept)
    data = Data(edge_index=ring, edge_weight=torch.arange(3.0), num_nodes=3)
    assert data.subgraph(kept).edge_weight.tolist() == [1]


def test_old_node_ids_are_pointed_out():
    data = Data(pos=torch.rand(4, 3), face=torch.tensor([[1], [2], [3]]))
    data.edge_index = torch.tensor([[1, 2], [2, 3]])
    for change in (lambda d: d.subgraph(torch.tensor([1, 2, 3])), T.RemoveIsolatedNodes()):
        with warned("face keeps the old ids"):
            change(data.clone())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_directed_line_graph_joins_edges_that_meet(seed):
    edges = labelled(seed).edge_index.unique(dim=1)
    edges = edges[:, torch.randperm(edges.size(1))]
    data = Data(edge_index=edges, edge_attr=edges.t(), edge_type=code(edges), num_nodes=7)
    line = T.LineGraph(True)(data)
    assert torch.equal(line.edge_type, code(line.x.t()))
    found = {(*line.x[a].tolist(), *line.x[b].tolist()) for a, b in pairs(line.edge_index)}
    assert found == {(*a, *b) for a in pairs(edges) for b in pairs(edges) if a[1] == b[0]}


@pytest.mark.parametrize("seed", SEEDS)
def test_undirected_dropout_keeps_a_loop_once(seed):
    edges = U.to_undirected(labelled(seed).edge_index)
    kept, ids = U.dropout_edge(edges, 0.3, force_undirected=True)
    assert len(pairs(kept)) == kept.size(1) and pairs(kept) == pairs(kept.flip(0)) <= pairs(edges)
    assert torch.equal(edges[:, ids].sort(0)[0], kept.sort(0)[0])


def test_an_undirected_split_keeps_a_loop_once_with_its_attribute():
    edges = U.add_self_loops(U.to_undirected(U.grid(4, 4)[0]))[0].unique(dim=1)
    data = Data(edge_index=edges, edge_attr=edges.sum(0), num_nodes=16)
    for part in T.RandomLinkSplit(is_undirected=True, neg_sampling_ratio=0.0)(data):
        assert len(pairs(part.edge_index)) == part.num_edges
        assert torch.equal(part.edge_attr, part.edge_index.sum(0))


CHANGES = {
    "undirected": T.ToUndirected(),
    "loops": T.AddSelfLoops(),
    "fewer edges": lambda data: data.edge_subgraph(data.edge_weight > 0.5),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_batch_splits_into_the_changed_graphs(name, seed):
    def listed(data):
        return data.x.tolist(), sorted(zip(*data.edge_index.tolist(), data.edge_weight.tolist()))

    torch.manual_seed(seed)
    graphs = [
        Data(torch.rand(nodes, 1), torch.randint(nodes, (2, 7)), edge_weight=torch.randperm(7) / 8)
        for nodes in (3, 1, 5)
    ]
    batch = CHANGES[name](Batch.from_data_list(graphs))
    expected = [listed(CHANGES[name](graph)) for graph in graphs]
    assert list(map(listed, batch.to_data_list())) == expected
    assert listed(batch.get_example(-1)) == expected[-1]


def test_an_edge_between_graphs():
    batch = Batch.from_data_list([Data(torch.ones(2, 1), torch.tensor([[0], [1]]))] * 2)
    batch.edge_index = torch.tensor([[0, 0, 2], [1, 3, 3]])
    with warned("from graph 0 to graph 1"):
        assert batch[1].x.shape == (2, 1)
    with refused("from graph 0 to graph 1"):
        U.to_dense_adj(batch.edge_index, batch.batch)


def test_a_changed_batch_is_regrouped_once_until_it_changes_again():
    batch = Batch.from_data_list([Data(torch.ones(2, 1), torch.tensor([[0], [1]]))] * 9)
    batch.edge_index = U.add_self_loops(batch.edge_index)[0]
    batch.x.requires_grad_()
    before = row("pyg.changed_batches").stepped_in
    assert all(batch[i].num_edges == 3 for i in range(9))
    assert row("pyg.changed_batches").stepped_in == before + 1
    batch.edge_index[1, 0] = 0
    assert batch[0].edge_index.tolist() == [[0, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize("needs_gradient_at_first", [False, True])
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_each_graph_of_a_changed_batch_has_its_gradient(mode, needs_gradient_at_first):
    batch = Batch.from_data_list([Data(torch.ones(2, 1), torch.tensor([[0], [1]]))] * 2)
    batch.edge_index = U.add_self_loops(batch.edge_index)[0]
    batch.edge_attr = torch.ones(6, requires_grad=needs_gradient_at_first)
    with mode():
        batch.get_example(0)
    batch.edge_attr.requires_grad_()
    before = row("pyg.changed_batches").stepped_in
    for index, graph in enumerate(batch.to_data_list()):
        (graph.edge_attr * (index + 1)).sum().backward()
    assert batch.edge_attr.grad.tolist() == [1, 2, 1, 1, 2, 2]
    assert row("pyg.changed_batches").stepped_in <= before + 1


def test_a_changed_batch_can_be_trained_on_after_inference():
    batch = Batch.from_data_list([Data(torch.ones(2, 1), torch.tensor([[0], [1]]))] * 2)
    batch.edge_index = U.add_self_loops(batch.edge_index)[0]
    with torch.inference_mode():
        batch.get_example(0)
    assert not batch[1].edge_index.is_inference()


def test_labels_of_a_graph_that_has_as_many_edges_are_never_moved():
    def molecule():
        edges = torch.tensor([[2, 1, 0], [0, 2, 1]])
        return Data(edge_index=edges, y=torch.arange(3), u=torch.ones(1, 2), num_nodes=4)

    assert T.AddSelfLoops()(molecule()).y.tolist() == [0, 1, 2]
    with warned("Call it edge_y"):
        assert molecule().coalesce().y.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["VirtualNode", "ToDense", "Pad", "RemoveIsolatedNodes"])
def test_the_label_of_a_graph_with_one_node(name):
    def graph(nodes, labels):
        edges = torch.zeros(2, int(name != "RemoveIsolatedNodes"), dtype=torch.long)
        return Data(torch.ones(nodes, 1), edges, y=torch.full((labels,), 5))

    change = transform(name, *[4] * (name in ("ToDense", "Pad")))
    as_of_a_node = bare(lambda: change(graph(1, 1))).y.tolist()
    for _ in ("as the first graph", "after a larger one with one label"):
        site._warned.clear()
        with warned("y gains or loses rows"):
            assert change(graph(1, 1)).y.tolist() == as_of_a_node != [5]
        change(graph(3, 1))
    change(graph(3, 3))
    with gnnguard.enable(strict=True):
        assert change(graph(1, 1)).y.tolist() == as_of_a_node


def unsorted(count=3, **attributes):
    edges = torch.tensor([[2, 1, 0], [0, 2, 1]])[:, :count]
    return Data(edge_index=edges, num_nodes=4, **attributes)


@pytest.mark.parametrize("change", [T.AddSelfLoops(), T.LineGraph()])
@pytest.mark.parametrize("name", ["lengths", "weights"])
def test_what_may_describe_the_whole_graph_stays_with_a_warning(name, change):
    expected = bare(lambda: change(unsorted(**{name: torch.arange(3)})))
    with warned(f"Call it edge_{name}"):
        found = change(unsorted(**{name: torch.arange(3)}))
    assert found[name].tolist() == [0, 1, 2] and torch.equal(found.edge_index, expected.edge_index)


def test_a_single_time_is_the_graphs_and_bonds_are_edges():
    assert T.AddSelfLoops()(unsorted(1, time=torch.tensor([7]))).time.tolist() == [7]
    assert unsorted(bond_type=torch.arange(3)).coalesce().bond_type.tolist() == [2, 1, 0]


def test_a_label_that_pad_leaves_out_is_in_no_doubt():
    data = Data(torch.ones(1, 1), torch.zeros(2, 0, dtype=torch.long), y=torch.ones(1))
    with gnnguard.enable(strict=True):
        assert T.Pad(4, exclude_keys=["y"])(data).y is None


def test_three_labels_of_a_graph_with_three_nodes():
    class Unhashable(T.VirtualNode):
        def __hash__(self):
            return hash([])

    def labels(nodes):
        data = Data(torch.ones(nodes, 1), torch.tensor([[0], [1]]), y=torch.arange(3))
        return change(data).y.tolist()

    change = Unhashable()
    assert (labels(3), labels(5)) == ([0, 1, 2, 0], [0, 1, 2])
    with warned("y gains or loses rows in a graph of 3"):
        assert labels(3) == [0, 1, 2, 0]


def test_old_ids_of_typed_nodes_are_pointed_out():
    edges = {"edge_index": torch.tensor([[0], [1]]), "edge_label_index": torch.tensor([[0], [0]])}
    data = pyg.data.HeteroData(
        {"a": {"num_nodes": 1}, "b": {"num_nodes": 2}, ("a", "r", "b"): edges}
    )
    data.subgraph({"a": torch.tensor([0])})
    for change in (lambda d: d.subgraph({"b": torch.tensor([1])}), T.RemoveIsolatedNodes()):
        with warned("edge_label_index keeps the old ids"):
            change(data.clone())


@pytest.mark.filterwarnings("error::gnnguard.GuardWarning")
@pytest.mark.parametrize("aside", [lambda edges: edges, torch.clone])
def test_weights_stay_with_edges_that_were_put_aside(aside):
    data = unsorted(pos=torch.rand(4, 2), edge_weight=torch.arange(3.0))
    data.bonds = aside(data.edge_index)
    assert T.KNNGraph(2)(data).edge_weight.tolist() == [0, 1, 2]


def test_weights_are_not_dropped_in_silence():
    with warned("edge_weight describes the edges that are replaced"):
        data = T.KNNGraph(2)(unsorted(pos=torch.rand(4, 2), edge_weight=torch.ones(3)))
    assert data.edge_weight is None


def test_attributes_of_edges_that_a_matrix_merges():
    data = Data(edge_index=torch.tensor([[0, 0, 2], [1, 1, 0]]), num_nodes=4)
    data.edge_type = torch.tensor([1, 1, 3])
    change = T.ToSparseTensor(layout=torch.sparse_csr)
    with warned("edge_type has 3 rows, and the repeated edges merge into 2"):
        change(data.clone())
    with gnnguard.enable(strict=True):
        assert change(data.coalesce()).edge_type.tolist() == [3, 1]


@pytest.mark.parametrize("name,rows", [("y", 3), ("energy", 1)])
def test_a_graphs_attribute_that_is_doubled_with_its_edges(name, rows):
    change = T.ToUndirected()
    with gnnguard.enable(strict=True):
        assert len(change(unsorted(2, **{name: torch.ones(rows)}))[name]) == rows
        assert len(T.ToUndirected()(unsorted(rows, **{name: torch.ones(rows)}))[name]) == 2 * rows
    with warned(f"{name} is doubled"):
        change(unsorted(rows, **{name: torch.ones(rows)}))


def test_a_rating_stays_with_its_edges_on_the_way_through_one_type():
    edges = {"edge_index": torch.tensor([[0, 1], [1, 1]]), "rating": torch.tensor([3, 4])}
    data = pyg.data.HeteroData({"a": {"x": torch.ones(2, 1)}, ("a", "r", "a"): edges})
    back = data.to_homogeneous().to_heterogeneous()
    assert back["a", "r", "a"].rating.tolist() == [3, 4] and "rating" not in back["a"]


BY_TIME = {"sort_by_time": ((), 0, 9), "up_to": ((5,), 0, 5), "snapshot": ((2, 7), 2, 7)}


@pytest.mark.filterwarnings("ignore:.*old ids of nodes that their times")
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("name", BY_TIME)
def test_edges_follow_nodes_that_are_picked_by_time(name, typed, seed):
    require("torch_geometric", "2.5")
    torch.manual_seed(seed)
    arguments, first, last = BY_TIME[name]
    edges, times = labelled(seed).edge_index, torch.randint(9, (7,))
    data = Data(torch.arange(7), edges, code(edges), time=times)
    found = getattr(data.to_heterogeneous() if typed else data, name)(*arguments)
    nodes, links = found.node_stores[0], found.edge_stores[0]
    stays = ((times >= first) & (times <= last))[edges].all(0)
    assert torch.equal(nodes.x[links.edge_index], edges[:, stays])
    assert torch.equal(links.edge_attr, code(edges)[stays])


@pytest.mark.filterwarnings("ignore:.*old ids of nodes that their times")
def test_each_kind_of_attribute_where_nodes_are_picked_by_time():
    require("torch_geometric", "2.5")
    data = labelled(0)
    data.edge_index, data.y = pyg.EdgeIndex(data.edge_index), torch.arange(16)
    data.time = torch.tensor([0.0, 1, 2, 3, 4, 5, 6])
    with warned("Call it edge_y"):
        found = data.up_to(4)
    assert_in_step(found)
    assert type(found.edge_index) is pyg.EdgeIndex and len(found.y) == 16 > found.num_edges > 0
    data.time, data.y = data.time.masked_fill(data.time == 6, float("nan")), None
    assert data.up_to(4).num_edges == data.up_to(4).num_nodes == 0


def test_labels_that_replace_those_of_typed_edges_are_the_nodes():
    edges = {"edge_index": torch.tensor([[0, 1], [1, 1]]), "y": torch.tensor([3, 4])}
    data = pyg.data.HeteroData({"a": {"x": torch.ones(2, 1)}, ("a", "r", "a"): edges})
    data = data.to_homogeneous()
    data.y = torch.tensor([7, 8])
    assert data.subgraph(torch.tensor([0])).y.tolist() == [7]


def test_times_that_fit_nodes_and_edges():
    require("torch_geometric", "2.5")
    ring = torch.tensor([[0, 1, 2], [1, 2, 0]])
    with warned("time is taken to describe nodes"):
        found = Data(torch.ones(3), ring, time=torch.tensor([3, 2, 1])).up_to(2)
    assert torch.equal(found.edge_index, ring)


class WithOwnIncrement(Data):
    def __inc__(self, key, *others):
        return 50 if key == self.shifted else super().__inc__(key, *others)


def batch_of_own_class(shifted):
    edges = torch.tensor([[0, 1], [1, 2]])
    graph = WithOwnIncrement(torch.ones(3, 1), edges, bond=torch.arange(2), shifted=shifted)
    return Batch.from_data_list([graph, graph])


def test_a_changed_batch_with_an_increment_of_its_own():
    batch = batch_of_own_class("bond")
    batch.edge_index = batch.edge_index[:, 1:]
    found = [(graph.edge_index.tolist(), graph.bond.tolist()) for graph in batch.to_data_list()]
    assert found == [([[1], [2]], [0, 1]), ([[0, 1], [1, 2]], [0, 1])]
    batch.bond = batch.bond[1:]  # whose shifts may have counted the edges
    with warned("bond has 3 rows and had 4"):
        batch.get_example(0)
    assert batch_of_own_class("edge_index")[1].edge_index.tolist() == [[0, 1], [1, 2]]


def test_an_attribute_that_was_shortened_after_collation():
    batch = Batch.from_data_list([Data(torch.ones(2, 1))] * 3)
    batch.x = batch.x[1:]
    with warned("x has 5 rows and had 6"):
        batch.get_example(0)


def test_a_batch_of_pygs_own_edge_type_splits():
    require("torch_geometric", "2.6")
    edges = torch.tensor([[2, 0, 0], [1, 0, 2]])
    graph = Data(torch.ones(3, 1), pyg.EdgeIndex(edges, sparse_size=(3, 3)))
    batch = Batch.from_data_list([graph, graph])
    assert torch.equal(batch[1].edge_index, edges)
    batch.edge_index = batch.edge_index[:, 1:]
    assert torch.equal(batch[0].edge_index, edges[:, 1:])
    assert torch.equal(batch[1].edge_index, edges)
