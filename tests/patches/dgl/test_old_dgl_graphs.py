"""Old calls on graphs. On a stack with an old DGL no patch applies, so that release is the oracle."""

import collections.abc
import copy
import pickle
import warnings

import numpy
import pytest
import torch
from support import older, refused, require, warned

import gnnguard

dgl = require("dgl")
networkx = require("networkx")
sparse = require("scipy.sparse")
fn = dgl.function
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::gnnguard.GuardWarning")


def of_releases(first, last):
    """Runs with the patches, and on the real releases that had the call."""
    is_other = older("dgl", first) or not older("dgl", f"{last}.99")
    return pytest.mark.skipif(is_other and older("dgl", "1.1.3"), reason=f"DGL {first} to {last}")


of_0_4 = of_releases("0.4", "0.4")
since_0_5 = of_releases("0.5", "0.9")
patched = pytest.mark.skipif(older("dgl", "1.1.3"), reason="needs the patches")


def triangle():
    """0->1, 0->2, 1->2, with h = 1, 2, 4 on the nodes and w = 1, 10, 100 on the edges."""
    graph = dgl.DGLGraph()
    graph.add_nodes(3)
    graph.add_edges([0, 0, 1], [1, 2, 2])
    graph.ndata["h"] = torch.tensor([1.0, 2.0, 4.0])
    graph.edata["w"] = torch.tensor([1.0, 10.0, 100.0])
    return graph


g = pytest.fixture(triangle, name="g")


def pairs(graph, **options):
    return list(zip(*(ids.tolist() for ids in graph.all_edges(order="eid", **options))))


def send_h(edges):
    return {"m": edges.src["h"]}


def add_up(nodes):
    return {"out": nodes.mailbox["m"].sum(1)}


def add_one(nodes):
    return {"out": nodes.data["out"] + 1}


def register(graph):
    graph.register_message_func(send_h)
    graph.register_reduce_func(add_up)
    graph.register_apply_node_func(add_one)
    graph.ndata["out"] = torch.zeros(graph.number_of_nodes())


@pytest.mark.parametrize(
    ("name", "fields", "sums"),
    [
        ("copy_src", {"src": "h"}, [0, 1, 3]),
        ("copy_edge", {"edge": "w"}, [0, 1, 110]),
        ("src_mul_edge", {"src": "h", "edge": "w"}, [0, 1, 210]),
    ],
)
def test_message_functions(g, name, fields, sums):
    g.update_all(getattr(fn, name)(**fields, out="m"), fn.sum("m", "out"))
    assert g.ndata["out"].tolist() == sums


@of_0_4
def test_prod(g):
    g.update_all(fn.copy_e("w", "m"), fn.prod("m", "out"))
    assert g.ndata["out"].tolist()[1:] == [1, 1000]


@of_0_4
def test_lists_of_functions(g):
    messages = [fn.copy_u("h", "a"), fn.copy_e("w", "b")]
    g.update_all(messages, [fn.sum("a", "out"), fn.sum("b", "other")], add_one)
    assert (g.ndata["out"].tolist(), g.ndata["other"].tolist()) == ([1, 2, 4], [0, 1, 110])


@of_0_4
@pytest.mark.parametrize(
    ("call", "out"),
    [
        (lambda g: g.update_all(), [1, 2, 4]),
        (lambda g: g.update_all(fn.copy_e("w", "m"), add_up), [1, 2, 111]),
        (lambda g: g.update_all(send_h, add_up, None), [0, 1, 3]),
        (lambda g: g.pull([2]), [0, 0, 4]),
        (lambda g: g.push([1]), [0, 0, 3]),
        (lambda g: g.send_and_recv([0, 1], inplace=True), [0, 2, 2]),
        (lambda g: g.apply_nodes(v=[1]), [0, 1, 0]),
        (lambda g: g.prop_edges([[0], [2]]), [0, 2, 3]),
        (lambda g: dgl.prop_nodes(g, [[1], [2]]), [0, 2, 4]),
        (lambda g: dgl.prop_nodes_topo(g), [1, 2, 4]),
    ],
)
def test_registered_functions(g, call, out):
    register(g)
    call(g)
    assert g.ndata["out"].tolist() == out


@of_0_4
def test_a_registered_edge_function(g):
    g.register_apply_edge_func(lambda edges: {"w": edges.data["w"] * edges.dst["h"]})
    g.apply_edges()
    assert g.edata["w"].tolist() == [2, 40, 400]


@patched
def test_registered_functions_stay_with_their_graph(g):
    other = g.local_var()
    register(g)
    with pytest.raises(TypeError):
        other.update_all()


@of_0_4
def test_registered_functions_stay_out_of_layers(g):
    layer, h = require("dgl.nn.pytorch").GINConv(torch.nn.Identity(), "sum"), g.ndata["h"]
    g.register_apply_node_func(lambda nodes: {name: -nodes.data[name] for name in nodes.data})
    assert layer(g, h).tolist() == [1, 3, 7]
    local = g.local_var()
    local.update_all(send_h, add_up)
    assert local.ndata["out"].tolist() == [0, 1, 3]
    with g.local_scope():
        g.update_all(send_h, add_up)
        assert g.ndata["out"].tolist() == [0, -1, -3]


@of_0_4
def test_messages_wait_until_they_are_received(g):
    g.send([0, 2], send_h)
    g.send(([0], [2]), lambda edges: {"m": edges.data["w"]})
    g.send([2], lambda edges: {"m": edges.data["w"]})  # replaces the first along that edge
    g.recv([2], add_up)
    assert g.ndata["out"].tolist() == [0, 0, 110]
    g.recv([2], add_up, add_one)  # nothing is left for this node
    g.recv(1, fn.sum("m", "out"))
    assert g.ndata["out"].tolist() == [0, 1, 111]


@of_0_4
def test_gradients_flow_through_send_and_recv(g):
    register(g)
    h = g.ndata["h"].requires_grad_()
    g.send(g.edges())
    g.recv(g.nodes())
    g.ndata["out"].sum().backward()
    assert (g.ndata["out"].tolist(), h.grad.tolist()) == ([1, 2, 4], [2, 1, 0])


@of_0_4
@pytest.mark.parametrize(("side", "totals"), [("src", [11, 11, 100]), ("dst", [1, 110, 110])])
def test_group_apply_edges(g, side, totals):
    def total(edges):
        return {"t": edges.data["w"].sum(1, keepdim=True) + 0 * edges.src["h"]}

    g.group_apply_edges(side, total)
    assert g.edata["t"].tolist() == totals


def test_single_nodes_and_edges(g):
    g.add_edge(2, 0)
    assert (g.in_degree(2), g.out_degree(0), g.edge_id(2, 0)) == (2, 2, 3)
    assert g.has_node(2) and g.has_edge_between(0, 1) and not g.has_edge_between(1, 0)
    assert not g.is_readonly


@of_0_4
def test_parallel_edges(g):
    g.add_edge(0, 1)
    assert g.edge_id(0, 1, return_array=True).tolist() == [0, 3]
    assert g.edge_ids([0], [1], force_multi=True)[2].tolist() == [0, 3]


@patched
def test_the_id_of_an_absent_edge(g):
    with warned("no edge from 2 to 0"):
        assert g.edge_id(2, 0).tolist() == []
    with pytest.raises(dgl.DGLError):
        g.edge_id(2, 0)


@of_0_4
def test_fields_by_method(g):
    g.init_ndata("a", (3, 2), "float32")
    g.init_edata("b", (3,), "int64")
    g.set_n_repr({"h": torch.tensor([7.0])}, [1])
    g.set_e_repr({"w": torch.tensor([8.0])}, [2])
    assert (g.get_n_repr([1])["h"].tolist(), g.get_e_repr()["w"].tolist()) == ([7], [1, 10, 8])
    assert (g.pop_n_repr("a").shape, g.pop_e_repr("b").tolist()) == ((3, 2), [0, 0, 0])
    assert (list(g.ndata), list(g.edata)) == (["h"], ["w"])


@of_0_4
def test_arrays_as_fields_and_float_arrays_as_ids(g):
    g.add_edges(numpy.array([2.0]), numpy.array([0.0]))
    g.ndata["x"] = numpy.arange(3)
    g.edata["y"] = numpy.arange(4.0)
    assert (pairs(g)[3], g.ndata["x"].tolist(), g.edata["y"][3]) == ((2, 0), [0, 1, 2], 3)


@of_0_4
def test_lists_of_floats_as_ids(g):
    g.add_edges(*zip(*numpy.array([[2.0, 0.0], [2.0, 1.0]])))
    g.add_edges([1.0], [0.0])
    assert pairs(g)[3:] == [(2, 0), (2, 1), (1, 0)]


@patched
def test_fractions_are_no_ids(g):
    def add():  # in a function, where the handler around its call is not taken for a probe
        g.add_edges(numpy.array([1.5]), [0])

    with pytest.raises(dgl.DGLError, match="int32 or int64"):
        add()


@patched
@pytest.mark.cuda
def test_a_graph_follows_its_features_to_the_gpu(g):
    try:
        g.to("cuda")
    except dgl.DGLError:
        pytest.skip("this DGL was built without CUDA")
    with warned("moved in place"):
        g.ndata["x"] = torch.ones(3, device="cuda")
    g.update_all(fn.u_mul_e("x", "w", "m"), fn.sum("m", "out"))
    assert (g.device.type, g.ndata["out"].tolist()) == ("cuda", [0, 1, 110])


@of_0_4
def test_filling_a_graph_in_place(g):
    g.from_networkx(networkx.Graph([(0, 1, {"t": 7})]), edge_attrs=["t"])
    assert (pairs(g), g.edata["t"].tolist(), list(g.ndata)) == ([(0, 1), (1, 0)], [7, 7], [])
    g.from_networkx(networkx.DiGraph([(0, 1, {"id": 1}), (1, 2, {"id": 0})]))
    assert pairs(g) == [(1, 2), (0, 1)]
    g.from_scipy_sparse_matrix(sparse.coo_matrix(([1], ([3], [1])), (5, 5)))
    assert (pairs(g), g.number_of_nodes()) == ([(3, 1)], 5)
    g.clear()
    g.clear_cache()
    g.readonly()
    assert g.number_of_nodes() == 0 and g.is_homograph() and g.to(ctx=torch.device("cpu")) is g


@of_0_4
def test_what_the_constructor_took(g):
    twin = dgl.DGLGraph(g)
    assert (pairs(twin), list(twin.ndata)) == (pairs(g), [])
    assert dgl.DGLGraph(None).number_of_nodes() == 0
    assert pairs(dgl.DGLGraph(numpy.array([[0, 1], [0, 0]]))) == [(0, 1)]


@of_0_4
@pytest.mark.parametrize("kind", [numpy.array, sparse.coo_matrix, networkx.DiGraph])
def test_the_constructors_source_by_name(kind):
    source = kind(numpy.array([[0, 1], [0, 0]]))
    assert pairs(dgl.DGLGraph(graph_data=source, readonly=True)) == [(0, 1)]
    assert dgl.DGLGraph(graph_data=None).number_of_nodes() == 0


@of_0_4
def test_a_subclass_with_its_own_constructor():
    class Ring(dgl.DGLGraph):
        def __init__(self, size):
            super().__init__()
            self.add_nodes(size)
            self.add_edges(list(range(size)), [*range(1, size), 0])

    ring = Ring(3)
    ring.ndata["h"] = torch.arange(3.0)
    ring.update_all(send_h, add_up)
    assert ring.ndata["out"].tolist() == [2, 0, 1]


@of_0_4
def test_relations():
    follows = dgl.graph([(0, 1)], "user", "follows", card=3)
    plays = dgl.bipartite(sparse.coo_matrix(([1], ([2], [0])), (3, 2)), "user", "plays", "game")
    plays.nodes["game"].data["x"] = torch.tensor([5, 6])
    plays.edata["w"] = torch.tensor([7])
    whole = dgl.hetero_from_relations([follows, plays])
    assert (whole.number_of_nodes("user"), pairs(whole, etype="plays")) == (3, [(2, 0)])
    assert whole.nodes["game"].data["x"].tolist() == [5, 6]
    assert whole.edges["plays"].data["w"].tolist() == [7]


@of_0_4
def test_relations_from_other_libraries():
    two_sides = networkx.DiGraph([("u0", "v1")])
    two_sides.add_node("u0", bipartite=0)
    two_sides.add_nodes_from(["v0", "v1"], bipartite=1)
    assert pairs(dgl.bipartite(two_sides)) == [(0, 1)]
    assert pairs(dgl.graph(networkx.path_graph(2))) == [(0, 1), (1, 0)]
    matrix = sparse.coo_matrix(([1], ([0], [1])), (4, 5))
    whole = dgl.heterograph({("a", "r", "b"): matrix, ("b", "s", "a"): [(1, 0)]})
    assert [whole.number_of_nodes(each) for each in "ab"] == [4, 5]
    assert pairs(whole, etype="r") == [(0, 1)]


def typed():
    graph = dgl.heterograph({("a", "r", "b"): ([0], [1]), ("a", "s", "a"): ([0], [0])})
    graph.nodes["a"].data["x"], graph.nodes["b"].data["x"] = torch.ones(1), torch.zeros(2)
    graph.nodes["a"].data["y"] = torch.ones(1)
    return graph


@of_0_4
def test_to_homo_keeps_shared_fields():
    plain = dgl.to_homo(typed())
    assert plain.ndata["x"].tolist() == [1, 0, 0] and "y" not in plain.ndata
    assert dgl.to_hetero(plain, ["a", "b"], typed().etypes).number_of_nodes("b") == 2


@of_0_4
def test_batch_hetero_with_fields_by_type():
    both = dgl.batch_hetero([typed(), typed()], node_attrs={"a": "y", "b": "x"}, edge_attrs=None)
    assert [list(both.nodes[each].data) for each in "ab"] == [["y"], ["x"]]
    assert len(dgl.unbatch_hetero(both)) == 2


@of_0_4
def test_batches(g):
    g.ndata["other"] = torch.ones(3)
    both = dgl.batch(graph_list=[g, g], node_attrs="h", edge_attrs=None)
    assert (list(both.ndata), list(both.edata)) == (["h"], [])
    by_position = dgl.batch([g, g], "other", "w")
    assert (list(by_position.ndata), list(by_position.edata)) == (["other"], ["w"])
    sizes = both.batch_num_nodes
    assert (len(sizes), sizes[1], list(both.batch_num_edges)) == (2, 3, [3, 3])
    assert numpy.cumsum([0] + sizes + [1]).tolist() == [0, 3, 6, 7]  # noqa: RUF005
    assert sizes + [1] == [3, 3, 1] and torch.tensor(sizes).tolist() == [3, 3]  # noqa: RUF005
    both.flatten()
    assert both.batch_size == 1


@of_0_4
def test_splitting_by_the_sizes_of_a_batch(g):
    both = dgl.batch([g, g.subgraph([2])], node_attrs=None, edge_attrs=None)
    x, sizes = torch.arange(4), both.batch_num_nodes
    assert sizes == [3, 1] and sizes != [1, 3] and (sizes.index(1), sizes.count(3)) == (1, 1)
    for make in (torch.LongTensor, torch.Tensor, torch.as_tensor, x.new_tensor):
        assert make(sizes).tolist() == [3, 1]
    if older("torch", "2.13") and not older("dgl", "0.5"):
        pytest.skip("this torch does not ask an argument that should be a list")
    for parts in (torch.split(x, sizes), x.split(sizes), torch.split(x, sizes, dim=0)):
        assert [part.tolist() for part in parts] == [[0, 1, 2], [3]]


@since_0_5
def test_the_sizes_of_a_batch_are_still_a_method(g):
    both = pickle.loads(pickle.dumps(copy.deepcopy(dgl.batch([g, g]))))
    assert callable(both.batch_num_nodes) and both.batch_num_nodes().tolist() == [3, 3]
    assert dgl.DGLGraph.batch_num_edges(both).tolist() == [3, 3]
    assert dgl.as_heterograph(both) is both
    with pytest.raises(TypeError):
        list(both.batch_num_nodes)
    method = both.batch_num_nodes
    assert {method: 1}[both.batch_num_nodes] and method != both.batch_num_edges
    assert repr(method).startswith("<bound method") and method.__doc__.startswith("Return")
    assert not isinstance(method, collections.abc.Sequence)


@of_0_4
def test_topk_by_position(g):
    g.ndata["x"] = torch.tensor([[3.0, 0], [1, 5], [2, 9]])
    assert dgl.topk_nodes(g, "x", 1, False, 0)[0].flatten().tolist() == [1, 5]


@of_0_4
def test_subgraphs_know_their_parent(g):
    (part,) = g.subgraphs([[2, 1]])
    g.ndata["late"] = torch.tensor([5, 6, 7])
    part.copy_from_parent()
    assert (part.parent_nid.tolist(), part.ndata["late"].tolist()) == ([2, 1], [7, 6])
    assert part.map_to_subgraph_nid([1, 2, 0]).tolist() == [1, 0, -1]
    assert part.parent is g and g.edge_subgraph([2]).parent_eid.tolist() == [2]
    part = g.subgraph([2, 1])
    part.ndata["h"] = torch.tensor([8.0, 9.0])
    part.copy_to_parent()
    assert g.ndata["h"].tolist() == [1, 9, 8]
    part.detach_parent()
    assert part.parent is None


@of_0_4
def test_copy_to_parent_leaves_the_parents_other_fields(g):
    part = g.subgraph([2, 1])
    g.ndata["h"], g.edata["w"] = -g.ndata["h"], -g.edata["w"]
    part.ndata["own"] = torch.tensor([8.0, 9.0])
    part.copy_to_parent()
    assert (g.ndata["h"].tolist(), g.edata["w"].tolist()) == ([-1, -2, -4], [-1, -10, -100])
    assert g.ndata["own"].tolist() == [0, 9, 8]
    part.copy_from_parent()
    part.nodes[[0]].data["h"] = torch.tensor([5.0])
    part.copy_to_parent()
    assert g.ndata["h"].tolist() == [-1, -2, 5]


@of_releases("0.4", "0.6")
def test_preserve_nodes(g):
    for part in (g.edge_subgraph([2], preserve_nodes=True), g.edge_subgraph([2], True)):
        assert (part.number_of_nodes(), pairs(part)) == (3, [(1, 2)])
        assert part.ndata[dgl.NID].tolist() == [0, 1, 2] and dgl.NID not in g.ndata


@of_releases("0.6", "0.6")
def test_arguments_that_were_by_position(g):
    assert dgl.NID not in g.subgraph([0], False).ndata
    graph = typed()
    graph.edges["s"].data["w"] = torch.ones(1)
    assert dgl.add_self_loop(graph, "s").edges["s"].data["w"].tolist() == [1, 0]


@of_releases("0.7", "0.9")
def test_adjacency_takes_the_latest_meaning(g):
    rows_are_sources = [[0, 1, 1], [0, 0, 1], [0, 0, 0]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert g.adj(scipy_fmt="coo").toarray().tolist() == rows_are_sources
        assert g.adjacency_matrix_scipy().toarray().tolist() == rows_are_sources
        assert g.adjacency_matrix(transpose=True).to_dense().t().tolist() == rows_are_sources
        assert g.adjacency_matrix(True).to_dense().t().tolist() == rows_are_sources


@patched
def test_adjacency_warns_only_where_the_direction_matters(g):
    with gnnguard.enable(strict=True), warned("rows are the targets"):
        assert g.adj(transpose=True).is_sparse
    both_ways = dgl.to_bidirected(g)
    assert both_ways.adj(transpose=True, ctx="cpu").to_dense().sum() == 6
    with warned("edges' ids"):
        assert both_ways.adjacency_matrix_scipy(return_edge_ids=True).sum() == 6


@since_0_5
def test_adjacency_as_a_torch_matrix(g):
    warnings.filterwarnings("ignore", ".*the rows are the sources")
    matrix, h = g.adj(), g.ndata["h"][:, None]
    for product in (torch.sparse.mm(matrix, h), torch.spmm(matrix, h), matrix.mm(h)):
        assert product.flatten().tolist() == [6, 4, 0]
    assert torch.sparse.mm(matrix.transpose(0, 1), h).flatten().tolist() == [0, 1, 3]
    assert (torch.eye(3) + matrix).sum() == 6 and matrix.size(0) == matrix._nnz() == 3
    assert matrix._indices().tolist() == [[0, 0, 1], [1, 2, 2]]
    assert matrix.coalesce().values().tolist() == [1, 1, 1]


@patched
def test_a_directed_matrix_warns_when_it_is_used_as_a_tensor(g):
    h = g.ndata["h"][:, None]
    assert g.adj()._nnz() == 3
    assert torch.sparse.mm(dgl.to_bidirected(g).adj(), h).flatten().tolist() == [6, 5, 3]
    with warned("in 0.4 the targets"):
        assert torch.sparse.mm(g.adj(), h).flatten().tolist() == [6, 4, 0]
    with warned("in 0.4 the targets"):
        assert g.adj()._indices()[0].tolist() == [0, 0, 1]


@of_0_4
def test_walks_of_contrib():
    ring = dgl.DGLGraph()
    ring.add_nodes(50)
    ring.add_edges(list(range(50)), [*range(1, 50), 0])
    assert dgl.contrib.sampling.random_walk(ring, [3], 2, 2).tolist() == [[[3, 4, 5]] * 2]
    (single,) = dgl.contrib.sampling.random_walk_with_restart(ring, [3], 1, 4)
    assert [walk.tolist() for walk in single] == [[4]] * 4
    (walks,) = dgl.contrib.sampling.random_walk_with_restart(ring, [0], 0.5, 2000)
    assert all(walk.tolist() == list(range(1, len(walk) + 1)) for walk in walks)
    assert sum(map(len, walks[:-1])) < 2000 <= sum(map(len, walks)) and 850 < len(walks) < 1150


@patched
def test_what_is_gone_imports_and_then_refuses(g):
    from dgl.contrib.sampling import NeighborSampler
    from dgl.graph import DGLGraph

    assert DGLGraph is dgl.DGLGraph and callable(dgl.graph)
    with refused("DGL 0.9 was the last release.*dgl.dataloading"):
        NeighborSampler(g, 1)
    with refused("multi_update_all"):
        g.multi_pull([0], {}, "sum")
    assert not hasattr(g, "send") and not hasattr(g, "__len__")
