"""DGL's CPU build on an accelerator gives what it gives on the CPU."""

import contextlib
import copy
import itertools
import pickle
import random

import pytest
import torch
from support import REAL_GPU, SIMULATED, older, require, warned

require("torch", "2.0")
dgl = require("dgl", "1.1.3")
fn = dgl.function
pytestmark = [
    pytest.mark.parametrize("device", [REAL_GPU, "simulated cuda", SIMULATED[1]], indirect=True),
    pytest.mark.filterwarnings("error::gnnguard.GuardWarning"),
]
SHAPES = [((), ()), ((3,), ()), ((2, 3), (2, 1)), ((2, 1), (1, 3)), ((3,), (2, 3)), ((1,), (3,))]


@pytest.fixture(autouse=True)
def one_thread():
    """With more, DGL's samplers and its numbering of a block's nodes are races."""
    threads = dgl.utils.get_num_threads()
    dgl.utils.set_num_threads(1)
    yield
    dgl.utils.set_num_threads(threads)


def assert_as_on_cpu(device, compute, tolerance=1e-4):
    """`compute(device)` gives tensors."""
    sides = []
    for where in (torch.device("cpu"), device):
        torch.manual_seed(0)
        random.seed(0)
        dgl.seed(0)
        tensors = list(compute(where))
        assert {tensor.device.type for tensor in tensors} == {where.type}
        sides.append([tensor.detach().cpu() for tensor in tensors])
    torch.testing.assert_close(sides[1], sides[0], rtol=tolerance, atol=tolerance / 10)


def leaf(device, *shape):
    return (torch.rand(shape) + 0.5).to(device).requires_grad_()


def derivatives(result, *leaves, second=False):
    def of(value, **options):
        slope = torch.rand(value.shape).to(value)
        found = torch.autograd.grad(value, leaves, slope, allow_unused=True, **options)
        return [torch.zeros_like(x) if grad is None else grad for x, grad in zip(leaves, found)]

    first = of(result.square() if second else result, create_graph=second)
    return [result, *first, *(of(torch.cat([g.flatten() for g in first])) if second else ())]


def plain(device="cpu", idtype=torch.long):
    """Unsorted, with a loop and a parallel pair. Node 5 gets no message."""
    ends = [3, 0, 5, 1, 1, 2, 4, 0, 2], [1, 2, 0, 2, 2, 2, 3, 4, 1]
    return dgl.graph(ends, num_nodes=6, idtype=idtype).to(device)


def typed(device="cpu"):
    edges = {
        ("a", "r", "b"): ([0, 2, 2, 1], [1, 0, 1, 1]),
        ("a", "s", "b"): ([1, 0], [0, 2]),
        ("b", "t", "b"): ([2, 0, 1], [0, 0, 2]),
        ("b", "u", "a"): ([0, 3, 1], [1, 2, 1]),
    }
    return dgl.heterograph(edges, {"a": 3, "b": 4}).to(device)


def contents(graph):
    for etype in graph.canonical_etypes:
        yield from (*graph.edges(etype=etype), *dict(graph.edges[etype].data).values())
        yield from (graph.in_degrees(etype=etype), graph.out_degrees(etype=etype))
    for view, names in ((graph.srcnodes, graph.srctypes), (graph.dstnodes, graph.dsttypes)):
        for name in names:
            yield from dict(view[name].data).values()


def random_bipartite(device):
    sizes = random.randint(2, 7), random.randint(2, 7)
    count = random.randint(1, 20)
    ends = tuple(torch.randint(size, (count,)).to(device) for size in sizes)
    idtype = random.choice([torch.int32, torch.int64])
    graph = dgl.heterograph({("a", "r", "b"): ends}, dict(zip("ab", sizes)), idtype)
    return graph, {"u": sizes[0], "v": sizes[1], "e": count}


@pytest.fixture(params=[2**23, 7])
def block_size(request, monkeypatch):
    monkeypatch.setattr("gnnguard.graph.messages.builtin._BLOCK_ELEMENTS", request.param)


@pytest.mark.parametrize("reducer", ["sum", "mean", "max", "min"])
def test_reductions(device, block_size, reducer):
    def compute(device):
        for op in ("add", "sub", "mul", "div", "copy_lhs", "copy_rhs"):
            for shapes in random.sample(SHAPES, 6 if op == "mul" else 2):
                graph, rows = random_bipartite(device)
                x, w = leaf(device, rows["u"], *shapes[0]), leaf(device, rows["e"], *shapes[1])
                given = (None if op == "copy_rhs" else x, None if op == "copy_lhs" else w)
                out = dgl.ops.gspmm(graph, op, reducer, *given)
                yield from derivatives(out.masked_fill(out.isinf(), 0), x, w, second=True)

    assert_as_on_cpu(device, compute, 1e-3)


def test_values_per_edge(device, block_size):
    def compute(device):
        for op, sides in itertools.product(("sub", "mul", "dot"), itertools.product("uev", "uev")):
            graph, rows = random_bipartite(device)
            shapes = random.choice([((2, 3), (3,)), ((3,), (3,))] if op == "dot" else SHAPES)
            x, y = (leaf(device, rows[side], *shape) for side, shape in zip(sides, shapes))
            yield from derivatives(dgl.ops.gsddmm(graph, op, x, y, *sides), x, y, second=True)

    assert_as_on_cpu(device, compute, 1e-3)


def test_softmax_of_edges(device):
    def compute(device):
        for norm_by, shape in itertools.product(("src", "dst"), ((), (2, 1))):
            scores = leaf(device, 9, *shape)
            yield from derivatives(
                dgl.ops.edge_softmax(plain(device), scores, norm_by=norm_by), scores
            )
        eids, scores = torch.tensor([4, 1, 3, 7]).to(device), leaf(device, 4, 2)
        yield from derivatives(dgl.ops.edge_softmax(plain(device), scores, eids), scores)

    assert_as_on_cpu(device, compute)


def test_second_derivative_of_softmax_is_that_of_a_dense_one(device):
    star, scores = dgl.graph(([1, 2, 3], [0, 0, 0])).to(device), leaf(device, 3, 2)
    found = []
    for shares in (dgl.ops.edge_softmax(star, scores), scores.softmax(0)):
        torch.manual_seed(0)
        found.append([each.cpu() for each in derivatives(shares, scores, second=True)])
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_added_in_float32(device, dtype):
    ids = torch.arange(4096)
    star = dgl.graph((ids, ids * 0)).to(device)
    ones = torch.ones(len(ids), 2, dtype=dtype).to(device)
    for total in (
        dgl.ops.copy_u_sum(star, ones),
        dgl.ops.u_mul_e_sum(star, ones[:, None], ones[..., None]),
    ):
        assert total.dtype == dtype and total[0].flatten()[0].item() == 4096


def test_a_tie_has_one_winner_and_nan_none(device):
    star = dgl.graph(([1, 2, 3], [0, 0, 0])).to(device)
    x = torch.tensor([0, float("nan"), 2, 2]).to(device).requires_grad_()
    for peaks in (dgl.ops.copy_u_max(star, x), dgl.ops.u_add_e_max(star, x, x.new_zeros(3))):
        assert peaks[0].item() == 2
        assert torch.autograd.grad(peaks[0], x)[0].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("reducer", [fn.sum, fn.max, fn.min])
def test_several_relations_at_once(device, reducer):
    def compute(device):
        for message in (fn.copy_u("x", "m"), fn.copy_e("w", "m")):
            graph = typed(device)
            graph.ndata["x"] = xs = {t: leaf(device, graph.num_nodes(t), 2) for t in graph.ntypes}
            ws = {t: leaf(device, graph.num_edges(t), 2) for t in graph.canonical_etypes}
            graph.edata["w"] = ws
            graph.update_all(message, reducer("m", "y"))
            graph.apply_edges(fn.u_mul_v("x", "x", "z"))
            shares = dgl.ops.edge_softmax(graph, ws)
            out = torch.cat(
                [*graph.ndata["y"].values(), *graph.edata["z"].values(), *shares.values()]
            )
            yield from derivatives(out, *xs.values(), *ws.values())

    assert_as_on_cpu(device, compute)


def test_users_functions_see_the_same_batches(device):
    def compute(device):
        seen = []

        def message(edges):
            seen.append(edges.data["w"])
            return {"m": edges.src["x"] - edges.dst["x"] * edges.data["w"]}

        def reducer(nodes):
            seen.extend([nodes.nodes(), nodes.mailbox["m"]])
            return {"y": nodes.mailbox["m"].square().sum(1) * nodes.data["x"]}

        for idtype in (torch.int32, torch.int64):
            graph, x, w = plain(device, idtype), leaf(device, 6, 2), leaf(device, 9, 1)
            graph.ndata["x"], graph.edata["w"] = x, w
            graph.set_n_initializer(lambda shape, dtype, ctx, _: torch.ones(shape).to(ctx), "y")
            reverse = dgl.reverse(graph, copy_edata=True)
            for each in (graph, reverse):
                each.update_all(message, reducer)
                each.pull([2, 4], message, reducer)
                each.send_and_recv([7, 0, 8], message, reducer)
                yield from derivatives(each.ndata["y"].clone(), x, w, second=True)
                x, w = each.ndata["x"], each.edata["w"]
        yield from seen

    assert_as_on_cpu(device, compute)


def test_readouts(device):
    def compute(device):
        graphs = [plain(), dgl.graph(([], []), num_nodes=0), dgl.graph(([0, 2], [1, 1]))]
        batch, x = dgl.batch([graph.to(device) for graph in graphs]), leaf(device, 9, 2, 2)
        batch.ndata["x"] = x
        for op in ("sum", "mean", "max", "min"):
            yield from derivatives(dgl.readout_nodes(batch, "x", op=op), x)
        yield from derivatives(dgl.softmax_nodes(batch, "x"), x)
        yield dgl.backend.scatter_add(x, (batch.nodes() % 2), 3)

    assert_as_on_cpu(device, compute)


def with_data(graph, device):
    for ntype in graph.ntypes:
        graph.nodes[ntype].data["x"] = torch.rand(graph.num_nodes(ntype), 2)
    for etype in graph.canonical_etypes:
        graph.edges[etype].data["w"] = torch.rand(graph.num_edges(etype))
    return graph.to(device)


def mutated(graph):
    graph.add_edges([0, 7], [6, 1])
    graph.remove_nodes([3])
    graph.remove_edges([0])
    return graph


def from_compressed(graph):
    return dgl.graph(("csc", graph.adj_tensors("csc"))).formats(["coo", "csr", "csc"])


TRANSFORMS = [
    (plain, mutated),
    (plain, from_compressed),
    (plain, dgl.add_self_loop),
    (plain, lambda g: dgl.reverse(dgl.reverse(g.int())).clone()),
    (plain, lambda g: dgl.to_block(dgl.in_subgraph(g, [2, 1]))),
    (plain, lambda g: dgl.khop_in_subgraph(g, 2, 2)[0]),
    (plain, lambda g: dgl.line_graph(g)),
    (plain, lambda g: dgl.to_bidirected(g, copy_ndata=True)),
    (plain, lambda g: dgl.to_simple(g, writeback_mapping=True, copy_edata=True)[0]),
    (plain, lambda g: dgl.from_networkx(g.to_networkx(["x"]), ["x"], device=g.device)),
    (plain, lambda g: dgl.sampling.select_topk(g, 1, "w", g.nodes()[:3])),
    (plain, lambda g: dgl.sampling.sample_neighbors(g, [1, 2], 2, prob="w")),
    (
        plain,
        lambda g: dgl.sampling.sample_neighbors(g, [1, 2], -1, exclude_edges=g.edge_ids([0], [2])),
    ),
    (plain, lambda g: dgl.sampling.sample_labors(g, [1, 2], -1)[0]),
    (typed, lambda g: dgl.reverse(g)["u"]),
    (typed, lambda g: g["a", :, "b"]),
    (typed, lambda g: dgl.to_homogeneous(g, ["x"])),
    (typed, lambda g: g.subgraph({"a": [2, 0], "b": [1]})),
    (
        typed,
        lambda g: dgl.unbatch(dgl.batch([g, dgl.batch([g, dgl.remove_edges(g, [0], "r")])]))[2],
    ),
    (typed, lambda g: dgl.slice_batch(dgl.batch([g, g]), 1)),
    (typed, copy.deepcopy),
]


@pytest.mark.parametrize("make,transform", TRANSFORMS)
def test_transforms(device, make, transform):
    def compute(device):
        graph = with_data(make(), device)
        list(contents(graph))  # fills what is kept on the device
        result = transform(graph)
        assert result.device.type == device.type
        return contents(result)

    assert_as_on_cpu(device, compute)


def test_queries(device):
    def compute(device):
        graph = plain(device)
        graph.in_degrees().zero_()  # callers do write into these
        yield from (graph.in_degrees([2, 5]), graph.out_degrees([1]), graph.in_degrees())
        yield from (*graph.find_edges([8, 0]), *graph.in_edges([2], "all"), graph.has_nodes([5, 6]))
        yield from (graph.successors(0), graph.has_edges_between([0, 0], [2, 3]))
        yield from dgl.sampling.pack_traces(*dgl.sampling.random_walk(graph, [3, 5], length=4))
        yield dgl.sampling.node2vec_random_walk(graph, [3, 5], 1, 2, 4)
        yield dgl.ops.copy_e_sum(graph.formats("csc"), torch.arange(9.0).to(device))

    assert_as_on_cpu(device, compute)


def test_stored_graphs(device, tmp_path):
    graph = with_data(typed(), device)
    dgl.save_graphs(str(tmp_path / "g"), [graph], {"y": torch.ones(1).to(device)})
    for loaded in (dgl.load_graphs(str(tmp_path / "g"))[0][0], pickle.loads(pickle.dumps(graph))):
        found, expected = ([t.cpu() for t in contents(each)] for each in (loaded, graph))
        torch.testing.assert_close(found, expected)


def test_products_by_type_and_of_graphs(device):
    def compute(device):
        rows, matrices = leaf(device, 5, 3), leaf(device, 3, 3, 2)
        by_length = dgl.ops.segment_mm(rows, matrices, torch.tensor([2, 0, 3]))
        by_index = dgl.ops.gather_mm(rows, matrices, idx_b=torch.tensor([2, 0, 0, 1, 2]).to(device))
        yield from derivatives(by_length + by_index, rows, matrices, second=True)
        graph = dgl.to_simple(plain(device))
        graph.edata["w"] = w = leaf(device, graph.num_edges())
        yield from derivatives(dgl.adj_product_graph(graph, graph, "w").edata["w"], w)
        if not older("torch", "2.1"):
            yield from derivatives(plain(device).adj() @ leaf(device, 6, 2) * w[0], w)

    assert_as_on_cpu(device, compute)


def test_point_clouds(device):
    def compute(device):
        points = torch.rand(2, 9, 3).to(device)
        algorithm = "bruteforce" if device.type == "cpu" else "bruteforce-sharemem"
        yield from dgl.knn_graph(points, 3, algorithm).edges()
        yield dgl.geometry.farthest_point_sampler(points, 4, 1)
        path = dgl.graph(([0, 1, 2, 3], [1, 0, 3, 2])).to(device)
        yield dgl.geometry.neighbor_matching(path, relabel_idx=False)

    require("dgl.geometry")
    assert_as_on_cpu(device, compute)


@pytest.mark.parametrize("home", ["there", "host"])
def test_a_loader_delivers_blocks_and_features(device, home, monkeypatch):
    """With its defaults, so from the host to CUDA through a thread."""
    if not torch.cuda.is_available():  # the simulator cannot pin
        empty = torch.empty
        monkeypatch.setattr(torch, "empty", lambda *a, pin_memory=False, **k: empty(*a, **k))

    def compute(device):
        graph = with_data(plain(), device if home == "there" else "cpu")
        sampler = dgl.dataloading.NeighborSampler([-1, -1], prefetch_node_feats=["x"])
        sampler = dgl.dataloading.as_edge_prediction_sampler(sampler, exclude="self")
        loader = dgl.dataloading.DataLoader(
            graph, graph.edges("eid")[:4], sampler, device, batch_size=2
        )
        for inputs, pairs, blocks in loader:
            yield from (inputs.sort()[0], blocks[0].srcdata["x"][inputs.argsort()])
            yield pairs.edata[dgl.EID]
            for block in blocks:  # threads number its nodes in any order
                sources = block.srcdata[dgl.NID][block.edges()[0]]
                yield sources[block.edata[dgl.EID].argsort()]

    assert_as_on_cpu(device, compute)


def test_node_embeddings_learn(device):
    def compute(device):
        table = dgl.nn.NodeEmbedding(5, 2, f"on {device}", torch.ones_like, device)
        optimizer = dgl.optim.SparseAdagrad([table], 0.1)
        table(torch.tensor([3, 1, 3]).to(device), device).square().sum().backward()
        optimizer.step()
        yield table.weight

    if device.type != "cuda":
        pytest.skip("DGL's sparse optimisers know only CUDA")
    assert_as_on_cpu(device, compute)


def test_the_device_may_be_torchs_default(device):
    def compute(device):
        graph = plain(device)
        with torch.device(device):
            made = dgl.heterograph({("a", "r", "b"): ([0, 1], [1, 1])})
            results = made, *dgl.unbatch(dgl.batch([dgl.add_self_loop(graph)] * 2))
        for each in results:
            yield from contents(each)

    assert_as_on_cpu(device, compute)


def test_features_that_inference_read_first_can_be_trained_on(device):
    def compute(device):
        graph, x = with_data(plain(), device), leaf(device, 6, 2)
        with torch.inference_mode():
            dgl.ops.u_mul_e_sum(graph, x, graph.edata["w"])
        return derivatives(dgl.ops.u_mul_e_sum(graph, x, graph.edata["w"]), x, second=True)

    assert_as_on_cpu(device, compute)


def test_a_graph_of_dgl_0_4_follows_its_features_and_takes_ids_from_the_cpu(device):
    def compute(device):
        graph = plain()
        with contextlib.nullcontext() if device.type == "cpu" else warned("has moved"):
            graph.ndata["x"] = leaf(device, 6, 2)
        graph.pull(torch.tensor([2]), fn.copy_u("x", "m"), fn.sum("m", "x"))
        return contents(graph.subgraph(torch.tensor([1, 2])))

    assert_as_on_cpu(device, compute)
