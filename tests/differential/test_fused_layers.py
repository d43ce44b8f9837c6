"""Fused layers against bare upstream: to the bit by default, and else close to its float64."""

import copy

import pytest
from support import bare, require

import gnnguard
from gnnguard.core import router

torch = require("torch", "2.0")
from fused_layers import EXACT, ROUNDED, nn  # noqa: E402

from gnnguard.graph.messages import sums  # noqa: E402

# Of the largest value in the same tensor. Bare upstream's own float32 needs about as much.
TOLERANCES = {torch.float32: 2e-5, torch.float64: 1e-12}
PATHS = {
    "torch": {"_compiler_pays": lambda work: False},
    "along the edges": {"_WORTH_LOADING": 0, "_WORTH_GROUPING": 2**62},
    "grouped": {"_WORTH_LOADING": 0, "_WORTH_GROUPING": 0, "_NARROW": 0},
}


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr("gnnguard.patches.pyg.fused_layers._WORTH_FUSING", 0)


def build(name, dtype=torch.float32):
    if name == "MixHopConv" and not hasattr(nn, name):
        pytest.skip("this PyG lacks it")
    torch.manual_seed(0)
    make, call = {**EXACT, **ROUNDED}[name]
    return make().to(dtype), call


def graph(nodes, count, dtype=torch.float32):
    """With hubs, repeated edges, self-loops, and nodes that have no edge."""
    edges = (torch.rand(2, count).square() * (nodes - 1)).long()
    return torch.randn(nodes, 4).to(dtype), edges, (torch.rand(count) + 0.1).to(dtype)


def observed(layer, call, x, edges, weights, learned=False, order=1):
    layer, x = copy.deepcopy(layer), x.clone().requires_grad_()
    weights = weights.clone().requires_grad_(learned)
    torch.manual_seed(1)
    out = call(layer, x, edges, weights)
    leaves = [x, *[weights] * learned, *layer.parameters()]
    results = [out]
    for level in range(order if out.requires_grad else 0):
        loss = sum(
            (r * torch.arange(r.numel()).view(r.shape).cos()).square().sum() for r in results
        )
        found = torch.autograd.grad(loss, leaves, create_graph=level + 1 < order, allow_unused=True)
        results = [each for each in found if each is not None]
    return [out, *results, *layer.buffers(), torch.rand(1)]


def has_fused(call):
    router.fusions.clear()
    found = call()
    assert any(obstacle is None for _, obstacle in router.fusions), router.fusions
    return found


@pytest.fixture(params=[1, 2])
def threads(request):
    usual = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(usual)


def assert_same_bits(ours, theirs):
    assert len(ours) == len(theirs)
    for mine, right in zip(ours, theirs):
        assert (mine.dtype, mine.stride()) == (right.dtype, right.stride())
        assert torch.equal(mine, right) and torch.equal(mine.signbit(), right.signbit())


@pytest.mark.parametrize("name", EXACT)
def test_by_default_every_bit_is_upstreams(name, threads, monkeypatch):
    for dtype, nodes, count in ((torch.float32, 900, 9000), (torch.float64, 9, 30)):
        case = *build(name, dtype), *graph(nodes, count, dtype)
        expected = bare(lambda: observed(*case))  # noqa: B023
        for settings in PATHS.values():
            with monkeypatch.context() as patch:
                for key, value in settings.items():
                    patch.setattr(sums, key, value)
                assert_same_bits(observed(*case), expected)
    has_fused(lambda: observed(*build(name), *graph(9, 30)))


@pytest.mark.parametrize("name", EXACT)
def test_so_are_second_derivatives(name):
    case = *build(name), *graph(20, 90)
    assert_same_bits(observed(*case, order=2), bare(lambda: observed(*case, order=2)))


@pytest.mark.parametrize("name", [name for name in ROUNDED if "Dynamic" not in name])
def test_the_other_layers_keep_their_bits_by_default(name):
    case = *build(name), *graph(20, 90), True
    assert_same_bits(observed(*case), bare(lambda: observed(*case)))
    with torch.no_grad():
        assert_same_bits(observed(*case), bare(lambda: observed(*case)))


@pytest.mark.parametrize("name", [*EXACT, *ROUNDED])
def test_with_own_kernels_results_are_close_to_float64(name):
    layer, call = build(name)
    x, edges, weights = graph(60, 500)
    wide = copy.deepcopy(layer).double(), call, x.double(), edges, weights.double(), True
    with gnnguard.enable(skip=["pyg.fused_layers", "pyg.cached_norm"]):  # some need `knn`
        expected = observed(*wide)
    with gnnguard.enable(kernels="always"):
        results = {
            torch.float32: has_fused(lambda: observed(layer, call, x, edges, weights, True)),
            torch.float64: has_fused(lambda: observed(*wide)),
        }
    # Some gradients are 0 but for rounding, such as that of a bias before BatchNorm.
    floor = max(right.abs().max() for right in expected[1:]) / 10
    for dtype, found in results.items():
        assert len(found) == len(expected) and torch.equal(found[-1], expected[-1])
        for place, (mine, right) in enumerate(zip(found, expected)):
            scale = max(right.abs().max(), floor * (place > 0))
            assert (mine - right).abs().max() <= TOLERANCES[dtype] * scale, (dtype, place)


@pytest.mark.tooling
@pytest.mark.parametrize("name", [*EXACT, *ROUNDED])
def test_gradcheck(name):
    layer, call = build(name, torch.float64)
    x, edges, weights = graph(7, 20, torch.float64)
    edges[1, edges[0] == edges[1]] = 6  # upstream's gradient for a repeated self-loop is wrong
    names = [key for key, _ in layer.named_parameters()]

    def result(x, weights, *parameters):
        torch.manual_seed(1)
        fresh = copy.deepcopy(layer)
        given = dict(zip(names, parameters))
        return call(
            lambda *a, **k: torch.func.functional_call(fresh, given, a, k), x, edges, weights
        )

    inputs = [x, weights, *(p.detach() + torch.rand_like(p) / 9 for p in layer.parameters())]
    inputs = [each.requires_grad_() for each in inputs]
    inputs[1].requires_grad_("RGCN" not in name and "FiLM" not in name)
    with gnnguard.enable(kernels="always"):
        if has_fused(lambda: result(*inputs)).requires_grad:
            assert torch.autograd.gradcheck(result, inputs, fast_mode=True, check_batched_grad=True)
            assert torch.autograd.gradgradcheck(result, inputs, fast_mode=True)


@pytest.mark.tooling
def test_two_hundred_epochs_on_cora_give_the_same_losses(dataset, monkeypatch):
    monkeypatch.undo()
    cora = dataset("cora")
    x, y, edges = (torch.from_numpy(cora[key]) for key in ("x", "y", "edge_index"))
    x, y, edges = x.float(), y.long(), edges.long()

    def losses():
        torch.manual_seed(0)
        model = nn.GCN(x.size(1), 32, 2, int(y.max()) + 1, dropout=0.5)
        optimizer, found = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4), []
        for _ in range(200):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(x, edges)[:140], y[:140])
            loss.backward()
            optimizer.step()
            found.append(loss.item())
        return found

    ours = has_fused(losses)
    assert ours == bare(losses) and ours[-1] < ours[0] / 2
