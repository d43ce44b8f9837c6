"""The scatter and segment ops against loops, and against the real torch_scatter if there is one."""

import random

import pytest
from support import bare, on_each_backend, refused, require

torch = require("torch", "2.1")
from gnnguard import ops  # noqa: E402
from gnnguard.core.hooks import is_stand_in  # noqa: E402
from gnnguard.tensors import widest_float  # noqa: E402

INF = float("inf")
ORACLES = {
    "sum": lambda g: g.sum(),
    "mul": lambda g: g.prod(),
    "mean": lambda g: g.sum() / max(len(g), 1),
    "max": lambda g: g.max(0)[0] if len(g) else g.sum(),
    "min": lambda g: g.min(0)[0] if len(g) else g.sum(),
    "logsumexp": lambda g: g.logsumexp(0) if len(g) else g.sum(),
    "std": lambda g: g.std() if len(g) > 1 else g.sum() * 0,
}


@pytest.fixture(params=["gnnguard.ops", "torch_scatter"])
def scatter(request):
    return require(request.param)


def random_case(seed, device="cpu"):
    torch.manual_seed(seed)
    rng = random.Random(seed)
    shape = [rng.choice([1, 3, 8]) for _ in range(rng.randint(1, 3))]
    dim = rng.randrange(len(shape))
    index = torch.randint(
        4, rng.choice([shape[dim : dim + 1], shape[: dim + 1], shape]), device=device
    )
    return (
        torch.randn(
            shape, dtype=widest_float(torch.device(device)), device=device, requires_grad=True
        ),
        index,
        dim,
    )


def first(result):
    return result[0] if isinstance(result, tuple) else result


def assert_same(found, expected, src):
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-5)
    weights = torch.rand_like(first(expected))
    slopes = [
        torch.autograd.grad(first(out), src, weights)[0].nan_to_num() for out in (found, expected)
    ]
    torch.testing.assert_close(*slopes, atol=1e-5, rtol=1e-5)


@on_each_backend
@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("seed", range(10))
def test_matches_loops(backend, name, seed):
    src, index, dim = random_case(seed, backend)
    ids = index.view([1] * dim + [-1]) if index.dim() == 1 else index
    ids = ids.view(*ids.shape, *[1] * (src.dim() - ids.dim())).expand_as(src).movedim(dim, -1)
    lines = zip(
        src.movedim(dim, -1).flatten(end_dim=-2 if src.dim() > 1 else -1).view(-1, src.size(dim)),
        ids.reshape(-1, src.size(dim)),
    )
    expected = torch.stack(
        [ORACLES[name](values[groups == g]) for values, groups in lines for g in range(5)]
    )
    expected = expected.view(*ids.shape[:-1], 5).movedim(-1, dim)
    assert_same(first(getattr(ops, f"scatter_{name}")(src, index, dim, dim_size=5)), expected, src)


@pytest.mark.parametrize(
    "name", [n for n in ops.__all__ if n.startswith(("scatter", "segment", "gather"))]
)
@pytest.mark.parametrize("seed", range(6))
def test_matches_the_real_package_scripted_too(name, seed):
    real = require("torch_scatter")
    src, index, dim = random_case(seed)
    arguments = (src, index, dim)
    if name.endswith(("coo", "csr")):
        index = torch.randint(src.size(dim), src.shape[: dim + 1]).sort()[0]
        bounds = torch.arange(src.size(dim) + 1).repeat(*src.shape[:dim], 1)
        arguments = (src, index if name.endswith("coo") else torch.searchsorted(index, bounds))
    ours = getattr(ops, name)
    torch.testing.assert_close(torch.jit.script(ours)(*arguments), ours(*arguments))
    if not is_stand_in("torch_scatter") and name != "scatter_std":  # whose gradient is NaN upstream
        assert_same(ours(*arguments), bare(lambda: getattr(real, name)(*arguments)), src)


@pytest.mark.parametrize("name", ["sum", "mean", "max", "softmax", "logsumexp"])
def test_double_backward_autocast_and_compile(name, monkeypatch):
    require("torch", "2.4")
    monkeypatch.setattr("gnnguard.graph.reduce.by_index._WORTH_A_KERNEL", 0)
    src, index = (
        torch.randn(6, 9, dtype=torch.float64, requires_grad=True),
        torch.tensor([0, 2, 2, 0, 2, 0]),
    )

    def reduce(values):
        return first(getattr(ops, f"scatter_{name}")(values, index, 0, dim_size=4))

    assert torch.autograd.gradgradcheck(reduce, [src]) and torch.autograd.gradcheck(reduce, [src])
    torch._dynamo.reset()
    assert_same(torch.compile(reduce, fullgraph=True, backend="aot_eager")(src), reduce(src), src)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(reduce(src.bfloat16()).double(), reduce(src), atol=0.1, rtol=0.1)


def test_large_input_on_the_threaded_kernels():
    src, index = torch.randn(2, 9000, 32), torch.randint(700, (9000,))
    assert torch.equal(
        ops.scatter_sum(src, index, 1), torch.zeros(2, 700, 32).index_add_(1, index, src)
    )
    best, arg = ops.scatter_max(src, index, 1)
    assert torch.equal(
        best,
        torch.zeros(2, 700, 32).scatter_reduce_(
            1, index[:, None].expand_as(src), src, "amax", include_self=False
        ),
    )
    assert torch.equal(index[arg], torch.arange(700)[:, None].expand_as(arg))


def test_a_wholly_masked_group_gives_zero_as_upstream():
    scatter, src = require("torch_scatter"), torch.tensor([-INF, -INF, INF, 1.0])
    index = torch.tensor([0, 0, 1, 1])
    assert [part.tolist() for part in scatter.scatter_max(src, index)] == [[0, INF], [4, 2]]
    assert scatter.scatter_logsumexp(src, index, dim_size=3).tolist() == [-INF, INF, 0]


def test_integer_means_and_empty_input(scatter):
    assert scatter.segment_mean_coo(torch.tensor([1, -2]), torch.tensor([0, 0])).item() == 0
    none = torch.empty(0, dtype=torch.long)
    assert scatter.scatter_mul(torch.empty(0), none, dim_size=2).tolist() == [1, 1]
    assert scatter.gather_coo(torch.ones(2), none).shape == (0,)


def test_a_trace_follows_its_pointers(scatter):
    example = torch.ones(2), torch.tensor([0, 2, 4])
    traced = torch.jit.trace(lambda x, ptr: scatter.gather_csr(x, ptr), example)
    assert traced(torch.arange(3.0), torch.tensor([0, 1, 2, 5])).tolist() == [0, 1, 2, 2, 2]


def test_a_script_refuses_falling_pointers():
    with pytest.raises(RuntimeError):
        torch.jit.script(ops.segment_csr)(torch.ones(3), torch.tensor([0, 2, 1, 3]))


def test_infinities_are_values_in_gnnguards_own_ops():
    scatter = ops
    src, index = torch.tensor([-INF, -INF, INF, 1.0]), torch.tensor([0, 0, 1, 1])
    assert [part.tolist() for part in scatter.scatter_max(src, index, dim_size=3)] == [
        [-INF, INF, 0],
        [0, 2, 4],
    ]
    assert scatter.segment_csr(-src, torch.tensor([0, 2, 4]), reduce="min").tolist() == [INF, -INF]
    assert scatter.scatter_logsumexp(src, index, dim_size=3).tolist() == [-INF, INF, 0]


def test_bad_ids_and_pointers(scatter):
    src = torch.ones(3)
    with refused(r"index\[2\] is 2000000000"):
        scatter.scatter_max(src, torch.tensor([0, 1, 2_000_000_000]), dim_size=2)
    with refused(r"index\[0\] is -1"):
        scatter.segment_coo(src, torch.tensor([-1, 0, 0]))
    with refused(r"index\[0\] is 3"):
        scatter.gather_coo(src, torch.tensor([3]))
    with refused(r"indptr\[2\] is 1"):
        scatter.segment_csr(src, torch.tensor([0, 2, 1]))
    with refused(r"indptr\[1\] is 4"):
        scatter.segment_csr(src, torch.tensor([0, 4]))
    assert scatter.segment_coo(torch.tensor([1, 2, 4]), torch.tensor([1, 0, 1])).tolist() == [2, 5]
