"""The stand-in for torch_sparse against oracles, on each device, scripted, and on bad input."""

import sys

import pytest
from support import (
    assert_frequencies,
    on_each_backend,
    python,
    refused,
    require,
    run_code,
    warned,
    write,
)

from gnnguard.core.hooks import is_installed

torch = require("torch", "2.1")
from sparse_calls import CALLS, REDUCTIONS, Case, assert_alike, outcome  # noqa: E402
from torch import tensor  # noqa: E402

from gnnguard.standins import torch_sparse as lib  # noqa: E402
from gnnguard.standins.torch_sparse import OPS, SparseTensor  # noqa: E402

without_the_real_one = pytest.mark.skipif(
    is_installed("torch_sparse"), reason="the real package has these names"
)


def matrix(row, col, value=None, sizes=None, **options):
    value = None if value is None else tensor(value)
    ids = (tensor(side, dtype=torch.long) for side in (row, col))
    return SparseTensor(next(ids), None, next(ids), value, sizes, **options)


def brute_product(a, x, reduce):
    row, col, value = a.coo()
    terms = x[col] if value is None else x[col] * value[:, None]
    combine = {"sum": torch.sum, "mean": torch.mean, "min": torch.amin, "max": torch.amax}[reduce]
    rows = [terms[row == i] for i in range(a.size(0))]
    return torch.stack([combine(part, 0) if len(part) else part.sum(0) for part in rows])


@on_each_backend
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_products_and_their_gradients(backend, reduce):
    for seed in range(8):
        results = []
        for multiply, device in ((lib.matmul, backend), (brute_product, "cpu")):
            case = Case(lib, seed, device)
            a = case.matrix(values=(None, ()))
            out = multiply(a, case.floats(a.size(1), case.pick(1, 5, 70)), reduce)
            gradients = torch.autograd.grad((out * out).sum(), case.leaves)
            results.append([part.detach().cpu() for part in (out, *gradients)])
        assert_alike(*results)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_second_derivatives(reduce):
    a = matrix([0, 0, 2, 2, 2], [0, 1, 0, 2, 2])
    inputs = [torch.rand(shape, dtype=torch.float64, requires_grad=True) for shape in (5, (3, 2))]
    assert torch.autograd.gradgradcheck(
        lambda v, x: a.set_value(v, "coo").matmul(x, reduce), inputs
    )


@pytest.mark.parametrize("seed", range(6))
def test_second_derivatives_of_a_product_of_two_matrices(seed):
    torch.manual_seed(seed)
    ids = torch.randint(4, (2, 2, 3 * seed))  # with duplicates

    def product(*values):
        left, right = (
            SparseTensor(row, None, col, value, (4, 4)) for (row, col), value in zip(ids, values)
        )
        return (left @ right).storage.value().square().sum()

    values = [torch.rand(3 * seed, dtype=torch.float64, requires_grad=True) for _ in ids]
    recorded = torch.autograd.grad(product(*values), values, create_graph=True)
    torch.testing.assert_close(recorded, torch.autograd.grad(product(*values), values))
    assert torch.autograd.gradgradcheck(product, values)


def test_a_product_on_several_threads():
    index, x = torch.randint(3000, (2, 60_000)), torch.randn(3000, 64, requires_grad=True)
    a = SparseTensor.from_edge_index(index, sparse_sizes=(3000, 3000)).coalesce()
    row, col, _ = a.coo()
    for reduce, name in (("sum", "sum"), ("max", "amax")):
        spots = row[:, None].expand(-1, 64)
        expected = torch.zeros_like(x).scatter_reduce(0, spots, x[col], name, include_self=False)
        found = a.matmul(x, reduce)
        assert_alike(*([out, *torch.autograd.grad(out.sum(), x)] for out in (found, expected)))


@pytest.mark.parametrize("name", CALLS)
def test_every_call_gives_the_same_on_each_device(device, name):
    for seed in range(3):
        assert_alike(outcome(lib, name, seed, device), outcome(lib, name, seed))


def test_structure_against_dense_matrices():
    for seed in range(20):
        case = Case(lib, seed)
        a = case.matrix(values=[()], square=True)
        dense, ids = a.to_dense(), case.ids(a.size(0), 6) - 1
        b = case.matrix(a.sparse_sizes(), [()])
        for found, expected in [
            (a.t(), dense.t()),
            (a.to_symmetric(), dense + dense.t()),
            (a[ids, ids], dense[ids][:, ids]),
            (a[::2, 1:], dense[::2, 1:]),
            (a[ids.int().tolist(), ...], dense[ids]),
            (a.fill_diag(3.0), dense.clone().fill_diagonal_(3)),
            (a + b, dense + b.to_dense()),
            (a * b, dense * b.to_dense()),
            (a @ b, dense @ b.to_dense()),
            (lib.cat([a, b], 1), torch.cat([dense, b.to_dense()], 1)),
            (lib.cat([a, b], (0, 1)), torch.block_diag(dense, b.to_dense())),
        ]:
            assert found.is_coalesced()
            outs = found.to_dense(), expected
            options = {"retain_graph": True, "allow_unused": True}
            assert_alike(
                *(
                    [out, *torch.autograd.grad(out.square().sum(), case.leaves[0], **options)]
                    for out in outs
                )
            )


@pytest.mark.parametrize("sizes", [(0, 0), (0, 3), (3, 0), (3, 3)])
@pytest.mark.parametrize("value", [None, []])
def test_a_matrix_without_entries(sizes, value):
    a, x = matrix([], [], value, sizes), torch.ones(sizes[1], 2, requires_grad=True)
    for reduce in REDUCTIONS:
        out = a.matmul(x, reduce)
        assert (
            out.tolist() == [[0, 0]] * sizes[0] and not torch.autograd.grad(out.sum(), x)[0].any()
        )
    assert a.set_diag().nnz() == min(sizes) and a.to_symmetric().sizes() == [max(sizes)] * 2
    assert a.sum(1).tolist() == [0] * sizes[0] and (a @ a.t()).sizes() == [sizes[0]] * 2
    assert a[:0].sizes() == a[[]].sizes() == [0, sizes[1]]
    assert a.sample_adj(torch.arange(sizes[0]), 2)[0].nnz() == 0


def test_sizes_whose_product_passes_int64():
    far = 2**40
    a = matrix([far, 0, far] * 200, [far, far, 1] * 200).coalesce()
    assert torch.stack(a.coo()[:2]).tolist() == [[0, far, far], [far, 1, far]]


def test_csc_layouts_mean_the_order_by_column():
    a = matrix([0, 0, 1], [1, 2, 0], [1.0, 2.0, 3.0])
    assert a.index_select_nnz(tensor([0]), "csc").storage.value().tolist() == [3]
    assert a.add_nnz(tensor([30.0, 10.0, 20.0]), "csc").storage.value().tolist() == [11, 22, 33]


def test_inferred_sizes_may_fall_short_of_the_dense_rows():
    x = torch.ones(4, 1, requires_grad=True)
    (matrix([0, 1], [1, 0]) @ x).sum().backward()
    assert x.grad.flatten().tolist() == [1, 1, 0, 0]


def test_training_follows_a_call_under_inference_mode():
    a, x = matrix([0, 1], [1, 0]), torch.ones(2, 1, requires_grad=True)
    with torch.inference_mode():
        a.fill_cache_()
    for reduce in REDUCTIONS:
        assert torch.autograd.grad(a.matmul(x, reduce).sum(), x)[0].tolist() == [[1], [1]]


def test_columns_past_the_last_are_empty():
    assert SMALL[:, 2:5].to_dense().tolist() == [[0, 0, 0], [2, 0, 0], [0, 0, 0]]
    assert SMALL[:, 6:8].sizes() == [3, 2]


def with_a_short_value():
    broken = SMALL.copy()
    broken.storage._value = torch.ones(1)
    return broken


SMALL = matrix([0, 1, 2], [1, 2, 0], [1.0, 2.0, 3.0])
REFUSALS = {
    r"row\[1\] is 3": lambda: matrix([0, 3], [0, 0], sizes=(3, 3)),
    r"col\[0\] is -1": lambda: matrix([0], [-1]),
    "row has 2 values": lambda: matrix([0, 1], [0]),
    "row is a torch.int32": lambda: SparseTensor(tensor([0]).int(), None, tensor([0])),
    "col is missing": lambda: SparseTensor(tensor([0])),
    "value has shape": lambda: matrix([0], [0], [1.0, 2.0]),
    r"rowptr\[2\] is 1": lambda: SparseTensor(None, tensor([0, 2, 1, 2]), tensor([0, 0])),
    r"rowptr\[1\] is 5": lambda: SparseTensor(None, tensor([0, 5]), tensor([0, 0])),
    r"col\[0\] is 7": lambda: matrix([0], [7], sizes=(1, 1), trust_data=True) @ torch.ones(1, 1),
    r"col of src\[1\] is 2.*2 rows of other": lambda: SMALL @ torch.ones(2, 4),
    "other has shape": lambda: SMALL * torch.ones(2, 1),
    r"other \[2, 2\]": lambda: SMALL @ SparseTensor.eye(2),
    "reduce is 'median'": lambda: SMALL.matmul(torch.ones(3, 1), "median"),
    r"idx\[0\] is 3": lambda: SMALL[tensor([3])],
    "mask has shape": lambda: SMALL[tensor([True])],
    "dim is 2": lambda: SMALL.sum(2),
    "start is 2 and length 2": lambda: SMALL.narrow(0, 2, 2),
    r"row\[2\] is 2": lambda: SMALL.sparse_resize((2, 3)),
    r"subset\[0\] is 3": lambda: SMALL.sample_adj(tensor([3]), 1),
    r"node_idx\[0\] is -1": lambda: SMALL.saint_subgraph(tensor([-1])),
    r"start\[0\] is 9": lambda: SMALL.random_walk(tensor([9]), 1),
    r"index\[1\]\[0\] is 4": lambda: lib.coalesce(tensor([[0], [4]]), None, 2, 2),
    r"col\[0\] is 9": lambda: matrix([0], [9], sizes=(3, 3), trust_data=True) @ SMALL,
    r"value has shape \[1\] for 3": lambda: with_a_short_value() @ torch.ones(3, 1),
    "the index 7": lambda: SMALL[7],
    "num_parts is 0": lambda: SMALL.partition(0),
    "node_weight has 2": lambda: SMALL.partition(2, node_weight=torch.ones(2)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_is_named(message):
    with refused(message):
        REFUSALS[message]()


def test_a_false_claim_of_order_is_repaired():
    with warned("row is not sorted, although is_sorted is True"):
        a = matrix([1, 0], [0, 0], [1.0, 2.0], is_sorted=True)
    assert (a @ torch.ones(1, 1)).tolist() == [[2], [1]]


@pytest.mark.parametrize("replace", [False, True])
def test_samples_are_uniform(replace):
    draws = 3000
    a = matrix([0, 0, 0], [1, 2, 3], [0, 1, 2], (4, 4))
    sampled, nodes = a.sample_adj(torch.zeros(draws, dtype=torch.long), 1, replace)
    assert torch.equal(nodes[sampled.storage.col()], sampled.storage.value() + 1)
    assert_frequencies(sampled.storage.value().bincount(), [1 / 3] * 3, draws)
    walks = a.random_walk(torch.zeros(draws, dtype=torch.long), 2)
    assert torch.equal(walks[:, 1], walks[:, 2])  # dead ends
    assert_frequencies(walks[:, 1].bincount()[1:], [1 / 3] * 3, draws)
    assert_frequencies(a.sample(draws)[0].bincount()[1:], [1 / 3] * 3, draws)


def test_hgt_draws_by_squared_weight_and_names_its_edges():
    # Node 0 is a neighbour of both seeds, and nodes 1 and 2 of one each.
    graph = {"a__to__b": tensor([0, 2, 4])}, {"a__to__b": tensor([0, 1, 0, 2])}
    counts = {"a": [1], "b": [0]}
    drawn = [
        OPS["hgt_sample"](*graph, {"b": tensor([0, 1])}, counts, 1)[0]["a"] for _ in range(400)
    ]
    assert_frequencies(torch.cat(drawn).bincount(), [4 / 6, 1 / 6, 1 / 6], 400)
    hub = {"a__to__b": tensor([0, 200])}, {"a__to__b": torch.randperm(200)}
    nodes, row, _, edges = OPS["hgt_sample"](*hub, {"b": tensor([0])}, {"a": [99], "b": [0]}, 1)
    sources = nodes["a"][row["a__to__b"]]
    assert len(nodes["a"]) == 50 and torch.equal(sources, hub[1]["a__to__b"][edges["a__to__b"]])


@pytest.mark.parametrize(
    "options", [{}, {"recursive": True}, {"weighted": True, "balance_edge": True}]
)
def test_a_partition_cuts_between_cliques_whose_edges_go_one_way(options):
    require("pymetis")
    side = torch.randperm(40) % 2
    a = SparseTensor.from_dense((side[:, None] == side).triu() * (torch.rand(40, 40) + 1))
    grouped, ptr, order = a.partition(2, **options)
    assert ptr.tolist() == [0, 20, 40] and side[order[:20]].sum() in (0, 20)
    assert grouped == a.permute(order)


def test_a_partition_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymetis", None)
    with pytest.raises(ImportError, match=r"gnnguard\[metis\]"):
        SMALL.partition(2)


def test_conversions_come_back():
    require("scipy")
    a = Case(lib, 4).matrix((5, 9), [()]).detach()
    for layout in ("coo", "csr", "csc"):
        assert SparseTensor.from_scipy(a.to_scipy(layout)) == a
        assert torch.equal(
            getattr(a, f"to_torch_sparse_{layout}_tensor")().to_dense(), a.to_dense()
        )
    assert SparseTensor.from_torch_sparse_csr_tensor(a.to_torch_sparse_csr_tensor()) == a
    path = matrix([0, 3, 1], [3, 1, 2], sizes=(4, 4))
    assert path.reverse_cuthill_mckee()[0].bandwidth() == 1


@pytest.mark.tooling
def test_a_warm_product_does_not_wait_for_the_device(card):
    a = Case(lib, 0, "cuda").matrix((9, 9), [()]).detach().fill_cache_()
    x = torch.ones(9, 4, device="cuda", requires_grad=True)

    def step():
        for reduce in REDUCTIONS:
            a.mul(x[:, :1]).t().matmul(x, reduce).sum().backward()

    step()
    assert card.syncs(step) == 0


@without_the_real_one
def test_it_scripts_and_the_saved_function_needs_only_torch(tmp_path):
    code = """
        import gnnguard, inspect, torch, torch_sparse
        from torch_sparse import SparseTensor, cat, matmul, mul, set_diag, t

        def hops(index: torch.Tensor, x: torch.Tensor, reduce: str):
            a = SparseTensor(row=index[0], col=index[1], sparse_sizes=(4, 4)).to_symmetric().float()
            a = mul(set_diag(t(a)).fill_value(2.0), x[:, :1])
            return matmul(cat([a, matmul(a, a, "sum")], 0), x, reduce)

        inputs = torch.tensor([[2, 0, 0], [1, 3, 1]]), torch.rand(4, 2)
        torch.jit.script(hops).save("hops.pt")
        torch.save([(*inputs, r, hops(*inputs, r)) for r in ("sum", "mean", "max")], "cases.pt")
        for name in torch_sparse.__all__:
            function = getattr(torch_sparse, name)
            if inspect.isfunction(function) and not any(
                part in name for part in ("matmul", "scipy", "partition", "cuthill")
            ):
                torch.jit.script(function)
    """
    script = write(tmp_path / "script.py", code)
    assert "heterogeneous" not in python(script, cwd=tmp_path).stderr
    check = """
        import torch
        hops = torch.jit.load("hops.pt")
        print(*(torch.allclose(hops(*case[:3]), case[3]) for case in torch.load("cases.pt")))
    """
    assert run_code(check, cwd=tmp_path).stdout.split() == ["True"] * 3


def test_a_factor_from_inference_mode_beside_a_learned_one():
    ids, weights = ([0, 1, 1], [1, 0, 1]), torch.ones(3, requires_grad=True)
    with torch.inference_mode():
        fixed = matrix(*ids).set_value(torch.ones(3), "coo")
    product = fixed @ matrix(*ids).set_value(weights, "coo")
    assert torch.autograd.grad(product.storage.value().sum(), weights)[0].tolist() == [1, 2, 2]
