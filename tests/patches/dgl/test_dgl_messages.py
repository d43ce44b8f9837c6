"""Message passing on random heterographs that are rich in empty relations, against plain torch."""

import random

import pytest
import torch
from support import bare, refused, require, row, warned

dgl = require("dgl", "0.9")
fn = dgl.function
MESSAGES = {
    "copy_u": (fn.copy_u("x", "m"), lambda u, v, e: u),
    "copy_e": (fn.copy_e("w", "m"), lambda u, v, e: e),
    "u_mul_e": (fn.u_mul_e("x", "w", "m"), lambda u, v, e: u * e),
    "u_sub_e": (fn.u_sub_e("x", "w", "m"), lambda u, v, e: u - e),
    "e_div_u": (fn.e_div_u("w", "x", "m"), lambda u, v, e: e / u),
    "u_add_v": (fn.u_add_v("x", "x", "m"), lambda u, v, e: u + v),
}


def random_graph(seed):
    """Odd seeds have no empty relation, so that DGL's fused kernels are tested too."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    sizes = {name: rng.choice([1, 2, 5]) for name in "abcd"[: rng.randint(1, 4)]}
    edges = {}
    for i in range(rng.randint(2, 5)):
        source, target, count = (
            rng.choice(list(sizes)),
            rng.choice(list(sizes)),
            rng.choice([seed % 2, 3, 9]),
        )
        edges[source, f"r{i}", target] = (
            torch.randint(sizes[source], (count,)),
            torch.randint(sizes[target], (count,)),
        )
    graph, width = dgl.heterograph(edges, sizes), rng.choice([1, 3])
    x = {ntype: (torch.rand(n, 3).double() - 2).requires_grad_() for ntype, n in sizes.items()}
    w = {
        etype: (torch.rand(len(u), width).double() + 1).requires_grad_()
        for etype, (u, _) in edges.items()
    }
    for ntype in x:
        graph.nodes[ntype].data["x"] = x[ntype]
    for etype in w:
        graph.edges[etype].data["w"] = w[etype]
    return graph, edges, x, w


def reduced(messages, targets, count, how):
    groups = [messages[targets == node] for node in range(count)]
    return torch.stack(
        [g.sum(0) if how == "sum" or len(g) == 0 else getattr(g, how)(0)[0] for g in groups]
    )


def assert_same(found, expected, leaves):
    """Values, and the gradients of a random projection."""
    assert found.keys() == expected.keys()
    weights = {key: torch.rand_like(value) for key, value in expected.items()}
    slopes = []
    for results in (found, expected):
        assert all(
            results[key].shape == w.shape and torch.allclose(results[key], expected[key])
            for key, w in weights.items()
        )
        loss = sum((results[key] * weight).sum() for key, weight in weights.items()) + 0 * sum(
            t.sum() for t in leaves
        )
        slopes.append(torch.autograd.grad(loss, leaves))
    assert all(torch.allclose(*pair) for pair in zip(*slopes))


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("message", MESSAGES)
@pytest.mark.parametrize(
    "how,method",
    [("sum", "whole"), ("max", "whole"), ("min", "whole"), ("max", "max"), ("max", "sum")],
)
def test_update_all(seed, message, how, method):
    graph, edges, x, w = random_graph(seed)
    builtin, oracle = MESSAGES[message]
    if message == "u_add_v" and how != "sum":
        builtin, oracle = MESSAGES["u_mul_e"]  # parallel edges would tie
    reducer, after = (
        getattr(fn, how)("m", "y"),
        (lambda n: {"y": n.data["y"] + 1}) if seed % 3 == 0 else None,
    )
    if method == "whole":
        graph.update_all(builtin, reducer, after)
    else:
        graph.multi_update_all(dict.fromkeys(edges, (builtin, reducer)), method, after)

    expected = {}
    for ntype in {etype[2] for etype in edges}:
        parts = [
            (oracle(x[e[0]][u], x[ntype][v], w[e]), v)
            for e, (u, v) in edges.items()
            if e[2] == ntype
        ]
        if method != "sum":
            parts = [tuple(map(torch.cat, zip(*parts)))]
        expected[ntype] = sum(reduced(*part, len(x[ntype]), how) for part in parts) + bool(after)
    assert_same(
        {ntype: graph.nodes[ntype].data["y"] for ntype in expected},
        expected,
        [*x.values(), *w.values()],
    )


@pytest.mark.parametrize("seed", range(60))
def test_apply_edges_and_edge_softmax(seed):
    graph, edges, x, w = random_graph(seed)
    builtin, oracle = list(MESSAGES.values())[seed % 6]
    graph.apply_edges(builtin)
    expected = {e: oracle(x[e[0]][u], x[e[2]][v], w[e]) for e, (u, v) in edges.items()}
    assert_same({e: graph.edges[e].data["m"] for e in edges}, expected, [*x.values(), *w.values()])

    side = seed // 2 % 2

    def totals(ntype):
        return sum(
            reduced(w[e].exp(), ends[side], len(x[ntype]), "sum")
            for e, ends in edges.items()
            if e[2 * side] == ntype
        )

    expected = {e: w[e].exp() / totals(e[2 * side])[ends[side]] for e, ends in edges.items()}
    assert_same(
        dgl.ops.edge_softmax(graph, w, norm_by=["src", "dst"][side]), expected, list(w.values())
    )


@pytest.mark.parametrize("message", ["copy_u", "copy_e"])
@pytest.mark.parametrize("seed", range(1, 24, 2))
def test_a_maximum_of_types_of_which_only_one_is_trained(seed, message):
    graph, edges, x, w = random_graph(seed)
    *frozen, trained = (x if message == "copy_u" else w).values()
    for tensor in frozen:
        tensor.requires_grad_(False)
    graph.update_all(MESSAGES[message][0], fn.max("m", "y"))
    found = {etype[2]: graph.nodes[etype[2]].data["y"] for etype in edges}
    expected = {}
    for ntype in found:
        parts = [
            (MESSAGES[message][1](x[e[0]][u], None, w[e]), v)
            for e, (u, v) in edges.items()
            if e[2] == ntype
        ]
        expected[ntype] = reduced(*map(torch.cat, zip(*parts)), len(x[ntype]), "max")
    assert_same(found, expected, [trained])


def test_healthy_graphs_stay_on_the_fused_kernel():
    def result():
        graph = random_graph(1)[0]
        graph.update_all(fn.u_mul_e("x", "w", "m"), fn.sum("m", "y"))
        return [graph.nodes[etype[2]].data["y"].tolist() for etype in graph.canonical_etypes]

    before = row("dgl.heterographs").stepped_in
    assert result() == bare(result) and row("dgl.heterographs").stepped_in == before


@pytest.mark.parametrize("method", ["update_all", "pull", "send_and_recv"])
def test_a_real_infinity_stays_and_a_silent_node_gets_zero(method):
    graph = dgl.graph(([0, 1], [1, 2]), num_nodes=4)
    graph.ndata["x"] = torch.tensor([float("inf"), -3.0, 0.0, 0.0])
    selection = {"update_all": [], "pull": [graph.nodes()], "send_and_recv": [graph.edges()]}[
        method
    ]
    getattr(graph, method)(*selection, fn.copy_u("x", "m"), fn.max("m", "y"))
    assert graph.ndata["y"].tolist() == [0, float("inf"), -3, 0]


@pytest.mark.parametrize("how,masked", [("max", float("-inf")), ("min", float("inf"))])
def test_a_wholly_masked_group_gives_zero(how, masked):
    graph = dgl.heterograph({("a", name, "a"): ([0, 1], [0, 1]) for name in "rs"})
    graph.ndata["x"] = scores = torch.tensor([[masked], [2.0]])
    step = fn.copy_u("x", "m"), getattr(fn, how)("m", "y")
    for update in (
        lambda: graph.update_all(*step),
        lambda: graph.update_all(*step, etype="r"),
        lambda: graph.multi_update_all({"r": step, "s": step}, how),
    ):
        update()
        assert graph.ndata.pop("y").tolist() == [[0], [2]]
    assert dgl.ops.segment_reduce(torch.tensor([1, 1]), scores, how).tolist() == [[0], [2]]


def test_a_maximum_skips_nan_with_one_target_too():
    x = torch.tensor([[1.0], [float("nan")], [2.0]])
    assert dgl.ops.copy_u_max(dgl.create_block(([0, 1, 2], [0, 0, 0])), x).item() == 2


def test_segment_ops():
    rows = torch.tensor([[1.0], [float("inf")], [2.0]])
    assert dgl.ops.segment_reduce(torch.tensor([2, 0, 1]), rows, "max").tolist() == [
        [float("inf")],
        [0],
        [2],
    ]
    assert dgl.ops.segment_reduce(torch.tensor([0, 0]), rows[:0], "mean").tolist() == [[0], [0]]
    with refused("seglen adds up to 9"):
        dgl.ops.segment_reduce(torch.tensor([4, 5]), rows)
    with warned("seglen adds up to 1"):
        assert dgl.ops.segment_reduce(torch.tensor([1]), rows).tolist() == [[1]]
    with refused(r"seglen\[1\] is -1"):
        dgl.ops.segment_softmax(torch.tensor([4, -1]), rows)
    with refused(r"idx_b\[2\] is 2"):
        dgl.ops.gather_mm(rows, torch.ones(2, 1, 1), idx_b=torch.arange(3))


@pytest.mark.parametrize(
    "data,message",
    [
        (([0, 1], [1, -7]), r"data\[1\]\[1\] is -7"),
        (([0, 1], [1, 2, 0]), r"shapes \[2\] and \[3\]"),
        (("csr", ([0, 3, 2], [0, 1], [])), r"indptr\[1\] is 3"),
        (("csc", ([0, 1, 2], [0, 1], [0, -5])), r"edge ids\[1\] is -5"),
        (([0], [2**31]), "is 2147483648"),
    ],
)
def test_malformed_graphs_are_refused(data, message):
    with refused(message):
        dgl.graph(data, idtype=torch.int32)
