"""On a GPU a warm call makes the host wait no more often than it does bare."""

import pytest
from support import bare, refused, require

torch = require("torch", "2.7")
nn, utils = require("torch_geometric.nn"), require("torch_geometric.utils")
from gnnguard import ops  # noqa: E402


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


@pytest.mark.parametrize(
    "count,call",
    [
        (2, lambda x, batch: ops.knn_graph(x, 3, batch)),
        (3, lambda x, batch: ops.radius_graph(x, 0.5, batch)),
        (2, lambda x, batch: ops.fps(x, batch)),
        (4, lambda x, batch: ops.nearest(x, x + 1, batch, batch)),
        (0, lambda x, batch: ops.random_walk(batch, batch, batch, 3, 2.0, num_nodes=2)),
    ],
)
def test_the_syncs_of_each_op(card, count, call):
    require("triton")
    x, batch = torch.rand(12, 3).cuda(), (torch.arange(12) // 7).cuda()
    call(x, batch)
    assert card.syncs(lambda: call(x, batch)) == count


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
