"""Programs on PyG's utilities, samplers, transforms and collation."""

import copy
import pickle

import torch
from draws import FLOATS, IDS, ODD_IDS, program
from support import older

from gnnguard.core.hooks import is_installed

INF, NAN = float("inf"), float("nan")
PYG = "torch_geometric", "2.3.1"
WITH_ATTRIBUTES = (
    *("coalesce", "sort_edge_index", "to_undirected", "is_undirected", "add_self_loops"),
    *("add_remaining_self_loops", "get_self_loop_attr", "remove_isolated_nodes", "normalized_cut"),
    *("get_laplacian", "to_scipy_sparse_matrix"),
)


@program(*PYG, each=WITH_ATTRIBUTES)
def edge_utility(draw, name):
    from torch_geometric import utils

    nodes = draw.size(1)
    # These need a bound for the targets only, or for nothing.
    loose = name in ("coalesce", "sort_edge_index", "add_self_loops", "add_remaining_self_loops")
    edges = draw.edges(nodes * draw.pick(1, 1 + 3 * loose), nodes, dtypes=ODD_IDS, extra_row=0.2)
    draw.declare(
        "pyg.edge_utilities", "bad ids", len(edges) > 2 and name == "remove_isolated_nodes"
    )
    weights = draw.floats(edges.size(1), low=0.1, grad="scipy" not in name)
    result = getattr(utils, name)(
        edges, weights if draw.chance(0.7) else None, num_nodes=draw.maybe(nodes)
    )
    return result.toarray() if "scipy" in name else result


@program(
    *PYG,
    each=(
        "remove_self_loops",
        "segregate_self_loops",
        "contains_self_loops",
        "contains_isolated_nodes",
    ),
)
def on_edges_alone(draw, name):
    from torch_geometric import utils

    return getattr(utils, name)(
        draw.edges(draw.size(1), draw.size(1), dtypes=ODD_IDS, extra_row=0.2)
    )


@program(*PYG, each=("to_torch_coo_tensor", "to_torch_csr_tensor", "to_torch_csc_tensor"))
def conversion(draw, name):
    from torch_geometric import utils

    size = draw.size(1), draw.size(1)
    edges = draw.edges(*size)
    return getattr(utils, name)(
        edges, draw.maybe(draw.floats(edges.size(1), grad=False)), draw.pick(None, size, max(size))
    )


@program(*PYG)
def subgraphs(draw):
    from torch_geometric import utils

    nodes, relabel = draw.size(1), draw.chance()
    edges, subset = draw.edges(nodes), draw.ids(nodes, 3, [torch.long]).unique()
    mask = torch.zeros(nodes, dtype=torch.bool).index_fill(0, subset, True)
    # With a mask, num_nodes is not read.
    chosen, count = draw.pick((subset, nodes), (subset.tolist(), nodes), (mask, None), (mask, 1))
    return [
        utils.subgraph(chosen, edges, draw.floats(edges.size(1), 2), relabel, count),
        utils.bipartite_subgraph((chosen, mask), edges, None, relabel, (count, 1)),
        utils.k_hop_subgraph(subset, draw.pick(0, 1, 2), edges, relabel, nodes),
        utils.homophily(edges, draw.ids(2, nodes + draw.size())),
    ]


@program(*PYG)
def pointers(draw):
    from torch_geometric.utils import sparse

    index = draw.ids(5, draw.size(), ordered=True)
    draw.declare("pyg.edge_utilities", "strided", not index.is_contiguous())
    return sparse.index2ptr(index, draw.maybe(7)), sparse.ptr2index(draw.pointers(9, draw.chance()))


@program("torch_geometric", "2.4", each=["any"])
@program(*PYG, each=("sum", "mean", "mul", "min", "max"))
def scatter(draw, name):
    from torch_geometric import utils

    shape, dim = [draw.size(), *[draw.size(1)] * draw.pick(0, 1, 2)], draw.pick(0, -1)
    src = draw.floats(
        *shape, dtype=draw.pick(*FLOATS, torch.bfloat16), special=(INF, -INF, NAN, 0.5)
    )
    index = draw.ids(4, src.size(dim))
    return utils.scatter(src, index, dim, draw.maybe(6), name), utils.degree(index, draw.maybe(6))


@program(*PYG, each=("sum", "mean", "min", "max"))
def segment(draw, name):
    from torch_geometric import utils

    masked = {"min": (INF,), "max": (-INF,)}.get(name, (INF, NAN))
    src = draw.floats(draw.size(1), 2, dtype=draw.pick(*FLOATS), special=(*masked, 0.5))
    is_masked = name in ("min", "max") and bool(src.isinf().any())
    draw.declare("scatter.gradients", "degenerate", is_masked and is_installed("torch_scatter"))
    ptr = draw.pointers(len(src)).contiguous()  # torch's own kernel ignores its strides
    return utils.segment(src, ptr, name), utils.softmax(src.clamp(max=9).contiguous(), ptr=ptr)


def batched_edges(draw, batch):
    """Edges within the graphs, grouped by graph, and at least one in the last graph."""
    same = (batch[:, None] == batch).nonzero().t()
    kept = draw.randint(3, same.size(1)) == 0
    kept[-1] = True
    return draw.strided(same[:, kept].to(draw.pick(*IDS)))


@program(
    *PYG,
    each=(
        "to_dense_batch",
        "to_dense_adj",
        "unbatch",
        "unbatch_edge_index",
        "shuffle_node",
        "to_nested_tensor",
    ),
)
def by_batch(draw, name):
    from torch_geometric import utils

    x = draw.floats(draw.size(1), 2, special=(NAN,))
    batch, function = draw.batch(len(x), dtypes=IDS), getattr(utils, name)
    first = batched_edges(draw, batch) if name.endswith(("adj", "index")) else x
    if name == "shuffle_node":  # which does not read the batch unless it trains
        return function(x, batch) if draw.chance() else function(x, batch.flip(0), training=False)
    if name == "to_nested_tensor":
        return function(
            x.detach(), *draw.pick([batch], [batch.flip(0), draw.pointers(len(x))])
        ).unbind()
    most = {"max_num_nodes": draw.pick(None, 2, 20)} if "dense" in name else {}
    if not (name.startswith("unbatch") and older("torch_geometric", "2.4")):
        most["batch_size"] = draw.maybe(6)
    return function(first, batch, **most)


@program("torch_geometric", "2.0")
def negatives(draw):
    from torch_geometric import utils

    size = draw.pick(9, 30, (40, 7), (3, 50))
    edges = draw.edges(
        *(size if isinstance(size, tuple) else [size]), count=draw.size(1), dtypes=ODD_IDS
    )
    undirected = draw.chance(0.3)
    edges = torch.cat([edges, edges.flip(0)], 1) if undirected and size in (9, 30) else edges
    wanted = draw.pick(None if size != 9 else 4, 2, 5, 9999)
    return utils.negative_sampling(edges, size, wanted, draw.pick("sparse", "dense"), undirected)


@program(*PYG)
def negatives_by_graph_and_by_edge(draw):
    from torch_geometric import utils

    batch = torch.arange(draw.pick(1, 3)).repeat_interleave(9)
    users_and_items = draw.edges(draw.pick(2, 50), 15, dtypes=ODD_IDS)
    return [
        utils.batched_negative_sampling(batched_edges(draw, batch), batch, 3),
        utils.structured_negative_sampling(users_and_items, 15, draw.chance()),
    ]


@program("torch_geometric", "2.0")
def link_split(draw):
    from support import older
    from torch_geometric import transforms
    from torch_geometric.data import Data

    nodes, undirected = draw.pick(40, 300), draw.chance(0.3)
    draw.declare(
        "pyg.link_split_leak", "undirected", undirected and older("torch_geometric", "2.0.3")
    )
    ring = torch.stack([torch.arange(nodes), torch.arange(nodes).roll(1)])
    # Both directions, or each pair twice as two different facts.
    edges = torch.cat([ring, ring.flip(0) if undirected or draw.chance() else ring], 1)
    data = Data(
        edge_index=draw.strided(edges.to(draw.pick(*ODD_IDS[:4], torch.float64))),
        edge_type=torch.arange(2 * nodes) // nodes,
        num_nodes=nodes,
    )
    ratio = 0.0 if undirected else draw.pick(0.5, 2.0)
    draw.declare("pyg.negatives", "none", ratio == 0 and edges.dtype != torch.long)
    split = transforms.RandomLinkSplit(
        draw.pick(0.1, 5), 0.2, undirected, neg_sampling_ratio=ratio, split_labels=draw.chance()
    )
    return [part.to_dict() for part in split(data)]


def sample(draw, dtype, rows):
    from torch_geometric.data import Data

    nodes = draw.size(1)
    edges = draw.edges(nodes, dtypes=[dtype])
    edges = {2: edges, 3: torch.cat([edges, edges[:1]]), 4: torch.stack([edges] * 3)}[rows]
    return Data(
        x=draw.floats(nodes, 2, special=(NAN,)), edge_index=edges, y=draw.size(), name="text"
    )


@program(*PYG)
def collation(draw):
    from torch_geometric import nn
    from torch_geometric.data import Batch, HeteroData

    dtype, rows = draw.pick(*ODD_IDS), draw.pick(2, 2, 2, 3, 4)
    samples = [
        sample(draw, draw.pick(dtype, dtype, torch.long) if dtype in IDS else dtype, rows)
        for _ in range(draw.size(1))
    ]
    counts = {each.edge_index.size(-1) for each in samples}
    draw.declare("pyg.collation", "sloppy", counts == {0} and dtype.is_floating_point)
    draw.declare("pyg.collation", "transposed", counts == {2} and rows == 3)
    typed = draw.chance(0.3)
    if typed:
        samples = [
            HeteroData({"a": {"x": s.x}, ("a", "to", "a"): {"edge_index": s.edge_index}})
            for s in samples
        ]
    batch = Batch.from_data_list(
        samples, follow_batch=draw.maybe(["x"]), exclude_keys=draw.maybe(["y"])
    )
    batch = batch.to(torch.device("cpu"))
    store = batch["a"] if typed else batch
    pools = nn.global_add_pool, nn.global_mean_pool, nn.global_max_pool
    private = [sorted(vars(store)) for each in samples for store in each.stores]
    return (
        batch.to_dict(),
        batch[0].to_dict(),
        private,
        [pool(store.x, draw.maybe(store.batch)) for pool in pools],
    )


@program(*PYG)
def copies_and_pickles(draw):
    data = sample(draw, torch.long, 2).detach()
    kinds = data.node_attrs() if draw.chance() else None
    copied = draw.pick(copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value)))(data)
    return kinds, copied.to_dict(), copied.node_attrs(), copied.edge_attrs()


@program(
    *PYG,
    each=(
        "Distance",
        "Cartesian",
        "LocalCartesian",
        "Polar",
        "Spherical",
        "TargetIndegree",
        "NormalizeScale",
        "NormalizeFeatures",
    ),
)
def transform(draw, name):
    from torch_geometric import transforms
    from torch_geometric.data import Data

    nodes = draw.size(2)
    edges = torch.cat([draw.edges(nodes, dtypes=[torch.long]), torch.tensor([[0], [1]])], 1)
    pos = draw.floats(nodes, 2 if name == "Polar" else 3, grad=False) * (name != "TargetIndegree")
    has_loop = bool((edges[0] == edges[1]).any())
    draw.declare(
        "pyg.empty_graphs", "no length", name in ("LocalCartesian", "Spherical") and has_loop
    )
    options = {} if "Normalize" in name else {"norm": draw.chance(0.8), "cat": draw.chance()}
    return getattr(transforms, name)(**options)(Data(x=pos, pos=pos, edge_index=edges)).to_dict()


@program(*PYG)
def neighbour_loader(draw):
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader

    nodes = draw.size(1)
    data = Data(
        x=draw.floats(nodes, 2, grad=False), edge_index=draw.edges(nodes, dtypes=[torch.long])
    )
    seeds = draw.maybe(draw.ids(nodes, 4, [torch.long]).unique())
    # The extensions' own random streams cannot be seeded again, so no choice is left to them.
    loader = NeighborLoader(
        data, [draw.pick(-1, 0, 99), -1], seeds, batch_size=3, shuffle=draw.chance()
    )
    return [batch.to_dict() for batch in loader]


@program(*PYG)
def layer_wise_and_shadow_samplers(draw):
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborSampler, ShaDowKHopSampler

    nodes = draw.size(1)
    edges = draw.edges(nodes, count=draw.size(1), dtypes=[torch.long])
    _, ids, hop = NeighborSampler(edges, [-1], num_nodes=nodes).sample([0])
    shadow = ShaDowKHopSampler(Data(edge_index=edges, num_nodes=nodes), 1, 99)
    return ids, hop.edge_index, [batch.edge_index for batch in shadow]


@program(*PYG)
def walks(draw):
    from torch_geometric import nn, utils

    nodes = draw.size(2)
    cycle = torch.stack([torch.arange(nodes), torch.arange(nodes).roll(1)])
    model = nn.Node2Vec(cycle, 2, draw.size(2), 2, draw.size(1))
    return model.pos_sample(draw.ids(nodes, 3, [torch.long])), utils.dropout_path(cycle, 0.5)
