"""The Triton kernels give what the CPU kernels give. A real GPU gets larger inputs."""

import contextlib
import sys

import pytest
from support import require, warned

require("triton")
torch = require("torch", "2.7")
from gnnguard import kernels, ops  # noqa: E402
from gnnguard.core.site import Site  # noqa: E402
from gnnguard.graph import backends  # noqa: E402
from gnnguard.graph.sampling.edges import pick_edges, upper_bounds  # noqa: E402
from gnnguard.kernels.layout import Layer, Picking  # noqa: E402
from gnnguard.kernels.trials import TRITON_TRIALS  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter's NumPy
CLOUDS = {
    "uniform": lambda n: torch.rand(n, 3),
    "wide": lambda n: torch.randn(n, 19),
    "lattice": lambda n: torch.stack([torch.arange(n) // 64, torch.arange(n) % 64], 1).float(),
    "padded with zeros": lambda n: torch.rand(n, 3) * (torch.arange(n) % 3 == 0)[:, None],
    "a few places": lambda n: torch.randint(2, (n, 2)) + 0.5 * torch.rand(n, 1).round(),
    "ties in float32 only": lambda n: (
        torch.rand(n, 2) * torch.tensor([1e-4, 0]) + torch.randint(2, (n, 1)) * torch.tensor([0, 1])
    ),
    "squares underflow": lambda n: torch.rand(n, 3) * 1e-22,
    "squares overflow": lambda n: torch.rand(n, 3) * 4e19,
    "float64": lambda n: 1e9 + torch.rand(n, 3, dtype=torch.float64),
}


def assert_as_on_cpu(call, *arguments, tolerance=0):
    results = []
    for device in ("cuda", "cpu"):
        torch.manual_seed(1)
        found = call(*(a.to(device) if torch.is_tensor(a) else a for a in arguments))
        results.append([part.cpu() for part in (found if isinstance(found, tuple) else [found])])
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance, equal_nan=True)


@pytest.mark.parametrize("cloud", CLOUDS)
def test_searches(card, cloud):
    x = CLOUDS[cloud](5000 if card.is_real else 150)
    batch, every = (torch.arange(len(x)) > 6).long(), 1 if card.is_real else 25
    for k in (1, 16, 20, 64, 128) if card.is_real else (16,):
        assert_as_on_cpu(ops.knn, x, x[::every], k, batch, batch[::every])
    if card.is_real:
        assert_as_on_cpu(ops.knn_graph, x, 20, batch)
    for r in (x[1:9].double() - x[0]).norm(dim=1).tolist()[: 8 if card.is_real else 2]:
        assert_as_on_cpu(ops.radius_graph, x, r, batch, False, 40)
    assert_as_on_cpu(ops.fps, x, batch, 0.1)


def test_a_point_is_not_its_own_neighbour_among_many_ties(card):
    assert_as_on_cpu(ops.knn_graph, torch.zeros(40, 1), 3)


def values(shape, dtype):
    """With ties, infinities and NaN."""
    choices = torch.tensor([0.0, -0.0, 1, 2, -1, -2.5, float("inf"), -float("inf"), float("nan")])
    return torch.where(
        torch.rand(shape) < 0.5, choices[torch.randint(9, shape)], torch.randn(shape)
    ).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.float64])
@pytest.mark.parametrize("inner", [(), (3,), (2, 32), (1100,)])
def test_extremes(card, dtype, inner):
    items = 3000 if card.is_real else 24
    src, groups = values((items, *inner), dtype), items // 3
    ptr = torch.randint(1, items, (groups,)).sort()[0]
    for name in ("max", "min"):
        scatter = getattr(ops, f"scatter_{name}")
        assert_as_on_cpu(scatter, src, torch.randint(groups, (items,)), 0, None, groups + 1)
        assert_as_on_cpu(scatter, src[:, None], torch.randint(groups, src[:, None].shape), 0)
        assert_as_on_cpu(scatter, torch.stack([src, -src]), torch.randint(groups, (2, items)), 1)
        for pointers in (ptr, ptr[[0, -1]].int()):
            assert_as_on_cpu(getattr(ops, f"segment_{name}_csr"), src, pointers)


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
@pytest.mark.parametrize("inner", [(), (5,), (2, 40)])
@pytest.mark.parametrize("groups", [2, 30])
def test_segments_and_their_derivatives(card, reduce, inner, groups):
    def with_derivatives(src, ptr):
        src = src.clone().requires_grad_()
        out = ops.segment_csr(src, ptr, reduce=reduce).mul_(2)
        (first,) = torch.autograd.grad(out.square().sum(), src, create_graph=True)
        return out, first, torch.autograd.grad(first.square().sum(), src)[0]

    src, ptr = torch.randn(300, *inner, dtype=torch.float64), torch.randint(300, (groups,))
    assert_as_on_cpu(with_derivatives, src, ptr.sort()[0], tolerance=1e-9)


@pytest.mark.cuda
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_segment_sums_are_repeatable_and_do_not_stall_in_half_precision(dtype):
    src, ptr = torch.rand(100_000, 8).to("cuda", dtype), torch.arange(11).cuda() * 10_000
    first = ops.segment_csr(src, ptr)
    assert all(torch.equal(first, ops.segment_csr(src, ptr)) for _ in range(9))
    torch.testing.assert_close(first, src.double().view(10, -1, 8).sum(1).to(dtype))


@pytest.mark.parametrize("p,q", [(1, 1), (0.25, 4), (4, 0.5), (1e-9, 1)])
@pytest.mark.parametrize("coalesced", [True, False])
def test_walks(card, p, q, coalesced):
    nodes = 2000 if card.is_real else 12
    edges = torch.randint(nodes, (2, 2 * nodes))
    row, col = torch.cat([edges, edges.flip(0)[:, :nodes]], 1)
    start = torch.arange(nodes + 1).repeat(3)
    assert_as_on_cpu(ops.random_walk, row, col, start, 5, p, q, coalesced, None, True)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("most", [3, 40, 1100])
def test_picks(card, replace, most):
    def picks(first, last, fanout):
        return pick_edges(Site("test"), Picking(first, last, fanout, replace, None, 2**61))

    first = torch.randint(99, (3000 if card.is_real else 20 if most < 99 else 1,))
    fanout = (torch.randint_like(first, most + 1) - 1).clamp(max=1024)
    assert_as_on_cpu(picks, first, first + torch.randint_like(first, 2 * most), fanout)


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weighted,by_layer", [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize("most", [5, 70])
def test_races(card, replace, weighted, by_layer, most):
    def picks(first, last, fanout, weights, neighbours):
        job = Picking(first, last, fanout, replace, weights if weighted else None, 2**61)
        return pick_edges(Site("test"), job, Layer(neighbours, 2**61, 0.0) if by_layer else None)

    first = torch.randint(99, (3000 if card.is_real else 60 // most + 2,))
    fanout = torch.randint_like(first, most + 1) - 1
    fanout[:2] = torch.tensor([-1, most])
    weights = torch.tensor([0, 0.5, 1, 1e-30, 3e38])[torch.randint(5, (500,))]
    neighbours = torch.randint(150, (500,), dtype=torch.int32)  # repeats arrive together
    assert_as_on_cpu(
        picks, first, first + torch.randint_like(first, 200), fanout, weights, neighbours
    )


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_upper_bounds(card, dtype):
    keys, first = torch.randint(9, (99,)).to(dtype), torch.randint(50, (300,))
    ranges = first, first + torch.randint_like(first, 50), torch.randint_like(first, 300) % 11 - 1
    assert_as_on_cpu(upper_bounds, keys.sort()[0], *ranges)
    assert_as_on_cpu(upper_bounds, keys, *ranges, keys.argsort())


@pytest.mark.parametrize("shape", [(2, 3), (1, 3), (2, 1)])
@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_rows_of_pointers_are_summed_without_atomics(card, shape, reduce, monkeypatch):
    def with_gradient(src, ptr):
        out = ops.segment_csr(src.requires_grad_(), ptr, reduce=reduce)
        return out, torch.autograd.grad(out.square().sum(), src)[0]

    src, ptr = torch.randn(2, 3, 20, 2, dtype=torch.float64), torch.randint(21, (*shape, 5))
    assert_as_on_cpu(with_gradient, src, ptr.sort()[0], tolerance=1e-9)
    monkeypatch.delattr("gnnguard.graph.reduce.by_index.sums")
    assert ops.segment_csr(src.cuda(), ptr.sort()[0].cuda(), reduce=reduce).shape == (2, 3, 4, 2)


@pytest.mark.parametrize("version", ["2.3.0", "9.0.0", None])
def test_without_a_known_triton_plain_torch_runs_with_one_warning(card, version, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("gnnguard.kernels.cuda")]:
        monkeypatch.delitem(sys.modules, name)
    if version is None:
        monkeypatch.setitem(sys.modules, "triton", None)
    else:
        monkeypatch.setattr("triton.__version__", version)
    for state in ("_passed_trials", "_without_triton", "_warned_of"):
        monkeypatch.setattr(kernels, state, set())
    x = torch.rand(30, 3)
    with warned(f"Triton cannot run.*{version or 'ModuleNotFoundError'}"):
        assert_as_on_cpu(ops.knn, x, x, 2)
    assert_as_on_cpu(ops.fps, x)  # another warning would be an error here


@pytest.mark.parametrize("has_triton", [True, False])
def test_verify_tries_the_kernels_that_the_card_would_run(card, has_triton, monkeypatch):
    if not has_triton:
        monkeypatch.setitem(sys.modules, "gnnguard.kernels.cuda.pick", None)
    backend = backends.chosen(torch.device("cuda", 0), "a card")
    assert backend.kernels == ("Triton" if has_triton else "torch ops")
    assert ("passes a trial" if has_triton else "Triton cannot run") in backend.reason
    for kernel in backends.kernels_of(backend):
        backends.check(backend, kernel)


def test_verify_does_not_hide_a_wrong_kernel_behind_plain_torch(card, monkeypatch):
    monkeypatch.setattr("gnnguard.kernels.cuda.pick.upper_bounds", lambda _, first, *rest: first)
    backend = backends.chosen(torch.device("cuda", 0), "a card")
    assert backend.kernels == "Triton" and "fails a trial" in backend.reason
    with pytest.raises(ArithmeticError):
        backends.check(backend, "pick.upper_bounds")


@pytest.mark.parametrize("name", TRITON_TRIALS)
@pytest.mark.parametrize("faulty", [False, True])
def test_a_kernel_is_trusted_only_after_its_trial(card, name, faulty, monkeypatch):
    load, calls = kernels.load, []

    def with_a_fault(*arguments):
        calls.append(name)
        result = load("cuda", name)(*arguments)
        written = arguments[-1] if result is None or result is True else result
        (written[0] if isinstance(written, tuple) else written).view(-1)[3:4].add_(99 * faulty)
        return result

    def through_run(*arguments):
        return kernels.run(name, device, *arguments)

    monkeypatch.setattr(
        kernels, "load", lambda kind, k: with_a_fault if kind == "cuda" else load(kind, k)
    )
    for state in ("_passed_trials", "_without_triton", "_warned_of"):
        monkeypatch.setattr(kernels, state, set())
    device, stream = torch.device("cuda", 0), torch.get_rng_state()
    with warned(f"Triton cannot run {name}.*wrong") if faulty else contextlib.nullcontext():
        found = TRITON_TRIALS[name](through_run, device)
    expected = TRITON_TRIALS[name](load("reference", name), torch.device("cpu"))
    assert all(torch.equal(ours.cpu(), right) for ours, right in zip(found, expected))
    assert len(calls) == (1 if faulty else 2) and torch.equal(stream, torch.get_rng_state())
