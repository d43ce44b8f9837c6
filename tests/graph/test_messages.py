"""The fused ops on each back end, against one row per edge in float64."""

import pytest
from support import GPUS, require

torch = require("torch", "2.0")
from gnnguard.graph.messages import attention, maxima, sums  # noqa: E402
from gnnguard.graph.messages.edges import EDGE, SOURCE, TARGET, EdgeList, Edges  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter's NumPy
BACKENDS = pytest.mark.parametrize(
    "backend", ["numba", "reference", "interpreter", *GPUS], indirect=True
)
INF, NAN = float("inf"), float("nan")
SOURCES, TARGETS = 7, 5


def per_target(ids, rows, reduce):
    return torch.stack(
        [reduce(rows[ids[1] == i]) if i in ids[1] else rows[0] * 0 for i in range(TARGETS)]
    )


def softmax(ids, scores):
    return scores.exp() / per_target(ids, scores.exp(), lambda rows: rows.sum(0))[ids[1]]


# Each gets the edges, tables for the sources and the targets, and a row for each edge.
OPS = {
    "sum": (
        lambda e, far, near, w: sums.weighted_sum(e, TARGETS, None, far),
        lambda ids, far, near, w: per_target(ids, far[ids[0]], lambda rows: rows.sum(0)),
    ),
    "weighted sum": (
        lambda e, far, near, w: sums.weighted_sum(e, TARGETS, w, far),
        lambda ids, far, near, w: per_target(ids, far[ids[0]] * w[..., None], lambda r: r.sum(0)),
    ),
    "dots": (
        lambda e, far, near, w: sums.dots(e, near, far, w.size(1)),
        lambda ids, far, near, w: (far[ids[0]] * near[ids[1]]).sum(2),
    ),
    "largest": (
        lambda e, far, near, w: maxima.largest(e, TARGETS, far),
        lambda ids, far, near, w: per_target(ids, far[ids[0]], lambda rows: rows.amax(0)),
    ),
    "largest of rows": (
        lambda e, far, near, w: maxima.largest(e.between(EDGE, TARGET), TARGETS, w),
        lambda ids, far, near, w: per_target(ids, w, lambda rows: rows.amax(0)),
    ),
    "softmax": (
        lambda e, far, near, w: attention.softmax(e, TARGETS, w),
        lambda ids, far, near, w: softmax(ids, w),
    ),
    "leaky dots": (
        lambda e, far, near, w: attention.leaky_dots(e, near, far, near[0], 0.2),
        lambda ids, far, near, w: (
            torch.nn.functional.leaky_relu(far[ids[0]] + near[ids[1]], 0.2) * near[0]
        ).sum(2),
    ),
}


def with_gradients(function, edges, *floats):
    floats = [each.detach().requires_grad_() for each in floats]
    out = function(edges, *floats)
    slope = torch.arange(out.numel()).view(out.shape).cos().to(out)
    found = torch.autograd.grad(out, floats, slope, allow_unused=True)
    return [each.cpu().double() for each in (out, *found) if each is not None]


@pytest.fixture(autouse=True)
def grouped(monkeypatch):
    for name in ("_WORTH_LOADING", "_WORTH_GROUPING", "_NARROW"):
        monkeypatch.setattr(sums, name, 0)
    monkeypatch.setattr("gnnguard.kernels.reference.messages._BLOCK_ELEMENTS", 999)


@BACKENDS
@pytest.mark.parametrize("name", OPS)
def test_results_and_gradients(backend, name):
    ours, oracle = OPS[name]
    for heads, size, dtype in (
        (1, 1, torch.float32),
        (3, 45, torch.float32),
        (1, 130, torch.float64),
    ):
        dtype = torch.float32 if backend.type == "mps" else dtype
        ids = (torch.rand(2, 60).square() * torch.tensor([[SOURCES - 1], [TARGETS - 1]])).long()
        shapes = (SOURCES, heads, size), (TARGETS, heads, size), (60, heads)
        floats = [torch.randint(-9, 9, shape).to(dtype) / 8 for shape in shapes]  # with ties
        edges = Edges(EdgeList(ids.to(backend)), SOURCE, TARGET)
        found = with_gradients(ours, edges, *(each.to(backend) for each in floats))
        expected = with_gradients(oracle, ids, *(each.double() for each in floats))
        tolerance = 1e-4 if dtype is torch.float32 else 1e-12
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


@BACKENDS
def test_infinities_and_nan_spread_as_in_torch(backend):
    values = torch.tensor([[1, -INF, NAN, INF, -INF], [2, -INF, 3, 1, 0]])
    edges = Edges(EdgeList(torch.tensor([[0, 1], [1, 1]], device=backend)), SOURCE, TARGET)
    best = maxima.largest(edges, 2, values.to(backend)).cpu()
    torch.testing.assert_close(best, torch.stack([torch.zeros(5), values.amax(0)]), equal_nan=True)
    shares = attention.softmax(edges, 2, values.to(backend)).cpu()
    torch.testing.assert_close(shares, values.softmax(0), equal_nan=True)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_threads_share_out_a_graph_whose_first_node_has_most_edges(threads):
    ids = torch.randint(3000, (2, 200_000))
    ids[1, ::2] = 0
    x = torch.randn(3000, 40)
    expected = torch.zeros(3001, 40).index_add(0, ids[1], x[ids[0]])
    usual = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        found = sums.weighted_sum(Edges(EdgeList(ids), SOURCE, TARGET), 3001, None, x)
    finally:
        torch.set_num_threads(usual)
    assert torch.equal(found, expected)
