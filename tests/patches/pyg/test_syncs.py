"""On a GPU a warm call makes the host wait no more often than it does bare."""

import pytest
from support import bare, older, refused, require

torch = require("torch", "2.7")
nn, utils = require("torch_geometric.nn"), require("torch_geometric.utils")
from torch_geometric.data import Batch, Data, HeteroData  # noqa: E402

from gnnguard import ops  # noqa: E402
from gnnguard.core.hooks import is_stand_in  # noqa: E402
from gnnguard.standins.graphbolt import sampling  # noqa: E402


class Tutorial(nn.MessagePassing):
    """A user's own layer."""

    def forward(self, x, edge_index):
        edge_index, _ = utils.add_self_loops(edge_index, num_nodes=len(x))
        return self.propagate(edge_index, x=x / utils.degree(edge_index[1], len(x))[:, None])


LAYERS = {
    "GCN": lambda: nn.GCNConv(4, 4),
    "SAGE with max": lambda: nn.SAGEConv(4, 4, aggr="max"),
    "GAT": lambda: nn.GATConv(4, 2, heads=2),
    "Transformer": lambda: nn.TransformerConv(4, 2, heads=2),
    "EdgeConv": lambda: nn.EdgeConv(torch.nn.Linear(8, 4)),
    "a user's": Tutorial,
}


@pytest.mark.parametrize(
    "name,targets", [*((name, None) for name in LAYERS), ("SAGE with max", 5), ("GAT", 5)]
)
def test_a_training_step_has_no_added_sync(card, name, targets):
    layer, x = LAYERS[name]().cuda(), torch.rand(9, 4).cuda().requires_grad_()
    edges = torch.stack([torch.arange(30) % 9, torch.randint(targets or 9, (30,))]).cuda()

    def step():
        layer((x, x[:targets]) if targets else x, edges).sum().backward()

    step()
    assert card.syncs(step) == bare(lambda: card.syncs(step))
    edges = edges.clone()
    assert card.syncs(step) == bare(lambda: card.syncs(step)) + (2 if targets else 1)


def added(card, step):
    step()
    return card.syncs(step) - bare(lambda: card.syncs(step))


@pytest.mark.parametrize(
    "make,rest",
    [
        (lambda: nn.RGCNConv(4, 4, 2), lambda edges: [edges[0] % 2]),
        (lambda: nn.HypergraphConv(4, 4), lambda edges: []),
        (lambda: nn.DirGNNConv(nn.GCNConv(4, 4)), lambda edges: []),
        (lambda: nn.SAGEConv(4, 4, aggr="median"), lambda edges: []),
        (lambda: nn.EdgePooling(4), lambda edges: [edges.new_zeros(9)]),
        (lambda: nn.SAGPooling(4), lambda edges: []),
    ],
)
def test_the_ids_that_a_layer_derives_are_not_read(card, make, rest):
    require("torch_geometric", "2.4")
    layer, x = make().cuda(), torch.rand(9, 4).cuda()
    edges = torch.stack([torch.arange(30) % 9, torch.arange(30) // 4]).cuda()
    others = rest(edges)
    assert added(card, lambda: layer(x, edges, *others)) == 0


def test_other_ids_inside_a_layer_are_still_checked(card):
    require("torch_geometric", "2.4")

    class Regrouped(torch.nn.Module):
        def forward(self, rows):
            return utils.scatter(rows, torch.tensor([0, 1, 7]).cuda(), dim_size=3)

    x, edges = torch.rand(3, 4).cuda(), torch.tensor([[0], [2]]).cuda()
    with refused("is 7"):
        nn.GINConv(Regrouped()).cuda()(x, edges)
    with refused("is -1"):
        nn.SAGPooling(4).cuda()(x, edges, batch=torch.tensor([-1, 0, 0]).cuda())
    heat = nn.HEATConv(4, 4, 2, 1, 1, 4, 1).cuda()
    with refused("is 7"):
        heat(x, edges, torch.tensor([7, 0, 1]).cuda(), edges[0], x[:1])
    cached = nn.DirGNNConv(nn.GCNConv(4, 4, cached=True)).cuda()
    cached(x, edges)
    with refused("is 2"):
        cached(x[:2], edges * 0)


def regroup(rows):
    return utils.scatter(rows, torch.tensor([0, 1, 7]).cuda(), dim_size=3)


def hooked(module, register, hook):
    getattr(module, register)(hook)
    return module


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.GINConv(regroup),
        lambda: nn.GINConv(nn.Sequential("rows", [(regroup, "rows -> rows")])),
        lambda: nn.GINConv(
            hooked(torch.nn.ReLU(), "register_forward_hook", lambda _, __, out: regroup(out))
        ),
        lambda: hooked(
            nn.SAGEConv(4, 4),
            "register_aggregate_forward_pre_hook",
            lambda _, given: ({**given[0], "index": given[0]["index"] + 5},),
        ),
    ],
)
def test_the_ids_that_users_code_makes_inside_a_layer_are_checked(card, make):
    with refused("is 7"):
        make().cuda()(torch.rand(3, 4).cuda(), torch.tensor([[0], [2]]).cuda())


def test_a_subclass_or_a_users_part_adds_no_sync(card):
    class Relational(nn.RGCNConv):
        pass

    class Part(torch.nn.ReLU):
        pass

    layer, x = Relational(4, 4, 2).cuda(), torch.rand(9, 4).cuda()
    layer.part, edges = Part(), torch.randint(9, (2, 30)).cuda()
    types = edges[0] % 2
    assert added(card, lambda: layer(x, edges, types)) == 0


def test_ids_are_trusted_only_for_the_side_that_they_were_checked_against(card):
    require("torch_geometric", "2.4")
    x, edges = torch.rand(9, 4).cuda(), torch.tensor([[0, 1], [8, 2]]).cuda()
    with refused("is 8"):
        nn.DirGNNConv(nn.SAGEConv(4, 4)).cuda()((x[:3], x), edges)
    layer = nn.SAGEConv(4, 4).cuda()
    with torch.inference_mode(), refused("is 8"):
        layer(torch.rand(16, 8, 4).cuda(), torch.tensor([[0, 8, 1], [1, 2, 1]]).cuda()[:, :2])


def test_tensors_without_an_address(card):
    edge_index = require("torch_geometric", "2.6").EdgeIndex
    layer, x = nn.SAGEConv(4, 4).cuda(), torch.rand(9, 4).cuda()
    edges = torch.tensor([[0, 1], [8, 2]]).cuda()
    wrapped = edge_index(edges)
    assert added(card, lambda: layer(x, wrapped)) == 0
    with refused("is 8"):
        layer((x[:3], x[:4]), edge_index(edges))
    directed = nn.DirGNNConv(nn.GCNConv(4, 4), root_weight=False).cuda()
    with torch.inference_mode():
        torch.testing.assert_close(layer(x, edge_index(edges.clone())), layer(x, edges))
        torch.testing.assert_close(directed(x.to_sparse(), edges), directed(x, edges))


def test_a_walk_on_new_ids_can_be_captured(card):
    require("triton")
    ids = torch.arange(4).cuda()

    def call():
        return ops.random_walk(ids + 0, (ids + 1) % 4, ids[:1] + 0, 3, num_nodes=4)

    call()
    assert card.captured(call)().tolist() == [[0, 1, 2, 3]]


@pytest.mark.parametrize("name", [name for name in LAYERS if name != "a user's"])
def test_under_inference_mode_each_call_of_a_layer_looks_once(card, name):
    layer = LAYERS[name]().cuda()
    with torch.inference_mode():
        x, edges = torch.rand(9, 4).cuda(), torch.randint(9, (2, 30)).cuda()
        assert added(card, lambda: layer(x, edges)) == 1
        edges.copy_(edges + 9)
        with refused("out of range"):
            layer(x, edges.clamp_(max=9).index_fill_(0, edges.new_zeros(1), 0))


def molecule(nodes):
    edges = torch.randint(nodes, (2, 9))
    return Data(x=torch.rand(nodes, 4), edge_index=edges, edge_weight=torch.rand(9))


@pytest.mark.parametrize("move", [lambda batch: batch.to("cuda"), lambda batch: batch.cuda()])
def test_a_batch_from_the_host_is_not_read_again(card, move):
    layer, samples = nn.GCNConv(4, 4).cuda(), [molecule(3), molecule(5)]

    def step():
        batch = move(Batch.from_data_list(samples))
        rows = layer(batch.x, batch.edge_index, batch.edge_weight)
        utils.to_dense_batch(rows, batch.batch)
        nn.global_mean_pool(rows, batch.batch)

    assert added(card, step) == 0


@pytest.mark.parametrize("bad", [8, -1])
def test_a_write_after_collation_is_not_missed(card, bad):
    batch = Batch.from_data_list([molecule(3), molecule(5)])
    batch.edge_index.numpy()[:, 0] = bad, 0
    batch = batch.to("cuda")
    with refused(f"is {bad}"):
        nn.SAGEConv(4, 4).cuda()(batch.x, batch.edge_index)


def test_each_side_of_a_moved_bipartite_graph_keeps_its_own_bound(card):
    layer, x = nn.SAGEConv(4, 4).cuda(), torch.rand(9, 4).cuda()
    graph = HeteroData({("a", "to", "b"): {"edge_index": torch.tensor([[8, 0], [0, 1]])}})
    edges = graph.to("cuda")["a", "b"].edge_index
    assert card.syncs(lambda: layer((x, x[:2]), edges)) == 0
    with refused("is 8"):
        layer((x[:2], x), edges)


def test_samples_on_the_card_are_collated_with_one_look(card):
    layer, samples = nn.SAGEConv(4, 4).cuda(), [molecule(n).cuda() for n in (3, 2, 5)]
    samples[1].edge_index = samples[1].edge_index[:, :0]

    def step():
        batch = Batch.from_data_list(samples)
        layer(batch.x, batch.edge_index)

    assert added(card, step) == 1
    samples[0].edge_index[1, 8] = 3
    with refused(r"edge_index\[1, 8\] is 3"):
        step()


def test_learned_edge_weights_are_not_read(card):
    layer, x, edges = (
        nn.GCNConv(4, 4).cuda(),
        torch.rand(3, 4).cuda(),
        torch.randint(3, (2, 5)).cuda(),
    )
    logits = torch.rand(5).cuda().requires_grad_()

    def step():
        layer(x, edges, logits.sigmoid())

    step()
    assert card.syncs(step) == bare(lambda: card.syncs(step))


@pytest.mark.parametrize("name", LAYERS)
def test_what_was_checked_hides_no_bad_id(card, name):
    layer, x = LAYERS[name]().cuda(), torch.rand(9, 4).cuda()
    edges = torch.tensor([[0, 8], [8, 1]]).cuda()
    layer(x, edges)
    with refused("is 8"):
        layer(x[:8], edges)
    edges[1].add_(1)
    with refused("is 9"):
        layer(x, edges)


def test_added_self_loops_count_among_the_ids(card):
    edges = utils.add_self_loops(torch.tensor([[0], [1]]).cuda(), num_nodes=5)[0]
    with refused("is 4"):
        utils.degree(edges[0], 4)
    edges = utils.remove_self_loops(torch.tensor([[7, 0], [7, 1]]).cuda())[0]
    assert utils.degree(edges[1], 2).tolist() == [0, 1]


@pytest.mark.parametrize(
    "name", ["scatter_max", "scatter_softmax", "segment_max_csr", "segment_sum_csr"]
)
def test_reductions_need_no_sync_and_can_be_captured(card, name):
    src, edges = torch.rand(4, 2).cuda(), torch.tensor([[0, 1, 1, 4], [2, 0, 1, 0]]).cuda()

    def call():
        reduce = getattr(ops, name)
        out = reduce(src, edges[0]) if "csr" in name else reduce(src, edges[1], 0, dim_size=3)
        return out[0] if isinstance(out, tuple) else out

    call()
    assert card.syncs(call) == 0
    replay = card.captured(call)
    src.neg_()
    torch.testing.assert_close(replay().cpu(), call().cpu())


def sampled(seeds, weights=None, by_layer=False):
    ptr = torch.arange(3, device="cuda") * 6
    return sampling.sample(sampling.Fields(ptr, seeds), seeds, [2], False, weights, by_layer)


# Ours, and those that torch_cluster 1.6.3 and torch_scatter 2.1.2 have by their source.
SYNCS = {
    "knn": (1, 2, lambda x, ids: ops.knn(x, x + 1, 3, ids, ids + 0, batch_size=2)),
    "knn_graph": (1, 6, lambda x, ids: ops.knn_graph(x, 3, ids)),
    "radius": (2, 2, lambda x, ids: ops.radius(x, x + 1, 2.0)),
    "fps": (1, 2, lambda x, ids: ops.fps(x, ids, x[0, 0] * 0 + 0.5)),
    "nearest": (1, 6, lambda x, ids: ops.nearest(x, x + 1, ids, ids)),
    "grid_cluster": (0, 0, lambda x, ids: ops.grid_cluster(x, x[0])),
    "random_walk": (0, 0, lambda x, ids: ops.random_walk(ids, ids, ids, 3, 2.0, num_nodes=2)),
    "random_walk, no count": (1, 3, lambda x, ids: ops.random_walk(ids + 0, ids + 0, ids + 0, 3)),
    "scatter_max, no count": (1, 1, lambda x, ids: ops.scatter_max(x, ids + 0, 0)),
    "segment_csr, new pointers": (1, None, lambda x, ids: ops.segment_csr(x, ids + 0)),
    "a GraphBolt hop": (1, None, lambda x, ids: sampled(ids)),
    "a weighted hop": (1, None, lambda x, ids: sampled(ids, x[:, 0])),
    "a LABOR hop": (1, None, lambda x, ids: sampled(ids, by_layer=True)),
}


@pytest.mark.parametrize("name", SYNCS)
def test_the_syncs_of_each_op(card, name):
    require("triton")
    ours, theirs, call = SYNCS[name]
    x, ids = torch.rand(12, 3).cuda(), (torch.arange(12) // 7).cuda()
    call(x, ids)
    assert card.syncs(lambda: call(x, ids)) == ours <= (ours if theirs is None else theirs)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, batch: nn.knn_graph(x, 3, batch, loop=True),
        lambda x, batch: nn.radius_graph(x, 0.5, batch, max_num_neighbors=99),
        lambda x, batch: nn.fps(x, batch),
        lambda x, batch: nn.knn_interpolate(x[2:], x[2:], x, batch[2:], batch),
        lambda x, batch: nn.DynamicEdgeConv(torch.nn.Identity(), 3)(x, batch),
    ],
)
def test_the_real_torch_cluster_gets_no_added_sync(card, call):
    require("torch_cluster")
    if is_stand_in("torch_cluster") or not older("torch_geometric", "2.8"):
        pytest.skip("needs a PyG that calls the real torch_cluster")
    x, batch = torch.rand(12, 3).cuda(), (torch.arange(12) // 7).cuda()
    call(x, batch)
    assert card.syncs(lambda: call(x, batch)) <= bare(lambda: card.syncs(lambda: call(x, batch)))


# The simulator's list of what waits, which a real GPU confirms.
WAITS = {
    "item": lambda ids: ids[0].item(),
    "tolist": lambda ids: ids.tolist(),
    "download": lambda ids: ids.cpu(),
    "upload": lambda ids: torch.ones(2).cuda(),
    "assigning a number": lambda ids: ids.__setitem__(0, 0),
    "host index": lambda ids: ids[torch.tensor([0, 1])],
    "mask": lambda ids: ids[ids > 0],
    "nonzero": lambda ids: ids.nonzero(),
    "masked_select": lambda ids: ids.masked_select(ids > 0),
    "bincount": lambda ids: ids.bincount(),
    "equal": lambda ids: torch.equal(ids, ids + 0),
    "unique": lambda ids: ids.unique(),
    "unique_consecutive": lambda ids: ids.unique_consecutive(),
    "repeat_interleave": lambda ids: ids.repeat_interleave(ids),
}
GOES_ON = {
    "upload, not blocking": lambda ids: torch.ones(2).to("cuda", non_blocking=True),
    "filling by a mask": lambda ids: ids.__setitem__(ids > 9, 0),
    "sized repeat_interleave": lambda ids: ids.repeat_interleave(ids, output_size=6),
    "sort": lambda ids: ids.sort(),
    "searchsorted": lambda ids: torch.searchsorted(ids, ids),
    "scatter": lambda ids: ids.scatter_add(0, ids, ids),
    "index": lambda ids: ids[ids],
}


@pytest.mark.parametrize("name", [*WAITS, *GOES_ON])
def test_which_ops_wait(card, name):
    ids, call = torch.arange(4).cuda(), {**WAITS, **GOES_ON}[name]
    assert (card.syncs(lambda: call(ids)) > 0) == (name in WAITS)


def test_unbatch_takes_an_unsorted_batch_on_the_host(card):
    with pytest.warns(UserWarning, match="not sorted"):
        parts = utils.unbatch(torch.arange(3).cuda(), torch.tensor([1, 0, 1]))
    assert [part.tolist() for part in parts] == [[1], [0, 2]]


@pytest.mark.parametrize("add", [utils.add_self_loops, utils.add_remaining_self_loops])
def test_self_loops_reach_the_greater_side_of_a_bipartite_graph(card, add):
    layer, x = nn.SAGEConv(4, 4).cuda(), torch.rand(9, 4).cuda()
    edges = torch.tensor([[8, 0], [0, 1]]).cuda()
    layer((x, x[:2]), edges)
    with refused("is 2"):
        layer((x, x[:2]), add(edges)[0])
