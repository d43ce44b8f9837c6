"""When PyG's layers are fused, what stays out of sight, and what the caches may keep."""

import copy
import functools
import gc
import types
import weakref

import pytest
from support import bare, older, refused, require, run_code

import gnnguard
from gnnguard.core import router

torch = require("torch", "2.0")
nn = require("torch_geometric.nn", "2.3.1")
from torch.nn import Linear, ReLU, Sequential  # noqa: E402
from torch.nn import functional as F  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402
from torch_geometric.nn.conv.gcn_conv import gcn_norm  # noqa: E402
from torch_geometric.utils import softmax  # noqa: E402

from gnnguard.graph.messages import edges as edge_lists  # noqa: E402
from gnnguard.graph.messages import recent, sums  # noqa: E402

both_settings = pytest.mark.parametrize("kernels", ["auto", "always"])


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr("gnnguard.patches.pyg.fused_layers._WORTH_FUSING", 0)


def graph(nodes=9, count=40):
    return torch.randn(nodes, 4, requires_grad=True), torch.randint(nodes, (2, count))


def paths(call):
    """Why upstream's path ran, for each layer. None stands for the fused one."""
    router.fusions.clear()
    call()
    return {str(obstacle) for _, obstacle in router.fusions}


def with_gradient(call, x):
    torch.manual_seed(1)
    out = call(x)
    return out, torch.autograd.grad(out.square().sum(), x)[0]


@pytest.fixture
def sorting(monkeypatch):
    """Small graphs go the way of large ones."""
    for name in ("_WORTH_LOADING", "_WORTH_GROUPING", "_NARROW"):
        monkeypatch.setattr(sums, name, 0)
    monkeypatch.setattr(edge_lists, "_WORTH_FINDING", 8)


@both_settings
@pytest.mark.parametrize("step", ["propagate", "message", "aggregate"])
@pytest.mark.parametrize("when", ["forward_pre", "forward"])
def test_hooks_run_and_see_upstreams_tensors(step, when, kernels):
    layer, seen = nn.SAGEConv(4, 4), []
    handle = getattr(layer, f"register_{step}_{when}_hook")(lambda *given: seen.append(given))
    with gnnguard.enable(kernels=kernels):
        assert paths(lambda: layer(*graph())) == {"it has hooks"}
        assert len(seen) == 1 and seen[0][0] is layer
        handle.remove()
        assert paths(lambda: layer(*graph())) == {"None"}


def counted(function, calls):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        calls.append([*map(type, args), *map(type, kwargs.values())])
        return function(*args, **kwargs)

    return wrapper


@both_settings
@pytest.mark.parametrize(
    "owner,name",
    [
        (lambda layer: layer, "message"),
        (lambda layer: layer, "aggregate"),
        (lambda layer: nn.SAGEConv, "message"),
        (lambda layer: nn.MessagePassing, "aggregate"),
        (lambda layer: layer.aggr_module, "forward"),
        (lambda layer: nn.Aggregation, "reduce"),
        (lambda layer: nn.aggr.base, "scatter"),
    ],
)
def test_the_programs_replacements_run_once_on_real_tensors(owner, name, kernels, monkeypatch):
    layer, calls = nn.SAGEConv(4, 4), []
    monkeypatch.setattr(owner(layer), name, counted(getattr(owner(layer), name), calls))
    with gnnguard.enable(kernels=kernels):
        layer(*graph())
    assert len(calls) == 1 and torch.Tensor in calls[0]


@both_settings
def test_module_hooks_see_every_module(kernels):
    layers, seen = [nn.SAGEConv(4, 4), nn.EdgeConv(Sequential(Linear(8, 4), ReLU()))], []

    def hook(module, given, out):
        seen.append((type(module), type(given[0]), type(out), out.shape))

    handle = torch.nn.modules.module.register_module_forward_hook(hook)
    try:
        bare(lambda: [layer(*graph()) for layer in layers])
        expected, seen = seen, []
        with gnnguard.enable(kernels=kernels):
            [layer(*graph()) for layer in layers]
    finally:
        handle.remove()
    assert seen == expected


@both_settings
def test_an_explainers_mask_gets_its_gradient(kernels):
    from torch_geometric.explain.algorithm.utils import set_masks

    layer, (x, edges), mask = nn.SAGEConv(4, 4), graph(), torch.rand(40, requires_grad=True)
    set_masks(layer, mask, edges)
    expected = bare(lambda: with_gradient(lambda _: layer(x, edges), mask))
    with gnnguard.enable(kernels=kernels):
        assert all(map(torch.equal, with_gradient(lambda _: layer(x, edges), mask), expected))
        assert paths(lambda: layer(x, edges)) == {"it is being explained or decomposed"}


def in_autocast(layer, x, edges):
    with torch.autocast("cpu"):
        return layer(x, edges)


def forward_mode(layer, x, edges):
    with torch.autograd.forward_ad.dual_level():
        out = layer(torch.autograd.forward_ad.make_dual(x, torch.ones_like(x)), edges)
        return torch.autograd.forward_ad.unpack_dual(out)[1]


def scripted(layer, x, edges):
    return torch.jit.script(layer.jittable() if older("torch_geometric", "2.5") else layer)(
        x, edges
    )


def compiled(layer, x, edges):
    torch._dynamo.reset()
    return torch.compile(layer, backend="aot_eager")(x, edges)


VISIBLE = {
    "autocast": in_autocast,
    "forward mode": forward_mode,
    "script": scripted,
    "compile": compiled,
    "trace": lambda layer, x, edges: torch.jit.trace(layer, (x, edges), check_trace=False)(
        x, edges
    ),
    "vmap": lambda layer, x, edges: torch.func.vmap(lambda one: layer(one, edges))(x[None]),
    "half": lambda layer, x, edges: layer.bfloat16()(x.bfloat16(), edges),
    "a static batch": lambda layer, x, edges: layer(torch.stack([x, x]), edges),
    "no edges": lambda layer, x, edges: layer(x, edges[:, :0]),
}


@pytest.mark.filterwarnings("ignore")
@both_settings
@pytest.mark.parametrize("feature", VISIBLE)
def test_upstreams_path_runs_where_ours_would_show(feature, kernels):
    layer, (x, edges) = nn.GCNConv(4, 4, add_self_loops=False), graph()

    def result():
        return with_gradient(lambda x: VISIBLE[feature](copy.deepcopy(layer), x, edges), x)

    try:
        expected = bare(result)
    except Exception as error:
        pytest.skip(f"fails on bare upstream too: {error!r:.200}")
    with gnnguard.enable(kernels=kernels):
        assert "None" not in paths(result) and all(map(torch.equal, result(), expected))


def writes_afterwards(layer, x, edges):
    x = x * 1
    x += layer(x, edges).mul_(2)
    return x.relu_()


FUSED = {
    "checkpoint": lambda layer, x, edges: checkpoint(layer, x, edges, use_reentrant=False),
    "Jacobian": lambda layer, x, edges: (
        torch.autograd.functional.jacobian(lambda x: layer(x, edges), x, vectorize=True) * x
    ),
    "writes afterwards": writes_afterwards,
    "a parameter": lambda layer, x, edges: layer(torch.nn.Parameter(x.detach()), edges) * x,
    "strides": lambda layer, x, edges: layer(
        x.t().contiguous().t(), edges.t().contiguous().t()
    ).t(),
    "int32": lambda layer, x, edges: layer(x.detach(), edges.int()) * x,
}


@pytest.mark.parametrize("use", FUSED)
def test_what_is_fused_behaves_as_upstreams_tensors_do(use, sorting):
    layer, (x, edges) = nn.LGConv(), graph()

    def result():
        return with_gradient(lambda x: FUSED[use](layer, x, edges), x)

    with gnnguard.enable(skip=["pyg.fused_layers", "pyg.cached_norm"]):
        expected = result()
    assert paths(result) == {"None"} and all(map(torch.equal, result(), expected))


@both_settings
@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("bad", [-1, 9, 2**32])
def test_a_bad_id_reaches_no_kernel(bad, row, kernels, sorting):
    x, edges = graph()
    edges[row, 7] = bad
    with gnnguard.enable(kernels=kernels), refused("edge_index"):
        nn.SAGEConv(4, 4)(x, edges)


def other_values(tensor):
    return tensor.roll(1, -1) * (torch.arange(tensor.size(-1)) != 2)


WRITES = {
    "in place": lambda tensor: tensor.copy_(other_values(tensor)),
    "through .data": lambda tensor: tensor.data.copy_(other_values(tensor)),
    "one value through NumPy": lambda tensor: tensor.numpy().__setitem__((..., 1), 3),
    "new data": lambda tensor: setattr(tensor, "data", other_values(tensor)),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("make", [nn.GCNConv, nn.GraphConv])
def test_no_write_leaves_a_stale_graph(make, write, sorting):
    layer, (x, edges), weights = make(4, 4), graph(), torch.rand(40)
    edges[:, 1] = torch.tensor([0, 1])
    for written in (weights, edges):
        before = layer(x, edges, weights)
        WRITES[write](written)
        after = with_gradient(lambda x: layer(x, edges, weights), x)
        expected = bare(lambda: with_gradient(lambda x: layer(x, edges, weights), x))
        assert all(map(torch.equal, after, expected)) and not torch.equal(before, after[0])


def test_each_caller_gets_a_normalisation_of_its_own():
    edges = graph()[1]
    expected = bare(lambda: gcn_norm(edges))
    for _ in range(3):
        found = gcn_norm(edges)
        assert all(map(torch.equal, found, expected))
        [tensor.zero_() for tensor in found]
        assert gcn_norm(edges, add_self_loops=False)[0] is edges


def test_what_inference_has_cached_does_not_stop_training(sorting):
    layers, (x, edges) = [nn.SAGEConv(4, 4), nn.GCNConv(4, 4)], graph()
    with torch.inference_mode():
        expected = [layer(x, edges) for layer in layers]
    for layer, right in zip(layers, expected):
        out = layer(x, edges)
        torch.autograd.grad(out.square().sum(), x, create_graph=True)[0].sum().backward()
        assert torch.equal(out, right)


@pytest.mark.parametrize("make", [nn.GCNConv, nn.SAGEConv])
def test_edges_are_sorted_once_and_forgotten_with_their_tensor(make, sorting, monkeypatch):
    calls, (x, edges) = [], graph()
    monkeypatch.setattr(edge_lists.messages, "group", counted(edge_lists.messages.group, calls))
    gc.collect()
    earlier = set(recent._kept), set(edge_lists._alive)
    for _ in range(3):
        make(4, 4)(x, edges).sum().backward()
    assert len(calls) == 2
    given = weakref.ref(edges)
    del edges
    assert given() is None and (set(recent._kept), set(edge_lists._alive)) == earlier


def test_the_graphs_of_a_dataset_do_not_pile_up():
    graphs = [graph()[1] for _ in range(200)]
    [gcn_norm(edges) for edges in graphs]
    assert len(recent._kept) <= 64


@pytest.mark.tooling
def test_a_short_program_does_not_wait_for_numba():
    code = """
        import sys, gnnguard, torch
        from torch_geometric.nn import GCNConv
        for edges in (40, 8000):
            GCNConv(4, 64)(torch.ones(9, 4), torch.randint(9, (2, edges))).sum().backward()
        print("gnnguard.kernels.cpu" in sys.modules, [why for _, why in gnnguard.core.router.fusions])
    """
    assert run_code(code).stdout.strip() == "False ['the graph is too small to gain', None]"


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, rows):
        return rows * 2

    @staticmethod
    def backward(ctx, grad_output):
        return grad_output * 2


project, models, layers, helpers = map(types.ModuleType, ("project", "models", "layers", "helpers"))
project.models, models.layers, layers.helpers = models, layers, helpers
helpers.doubled = Doubled.apply


def written_through_a_view(self, x_i, x_j, w):
    scaled = w[:, None] * x_j
    x_j.view(-1, 2, 2)[:, 0] = 1
    x_i += x_j
    return scaled + x_i


def written_beneath_a_view(self, x_i, x_j, w):
    both = x_i + x_j
    more, pairs = both + x_j, both.view(-1, 2, 2)
    both *= 3
    return pairs.view(-1, 4) + more


def factor_changed_later(self, x_i, x_j, w):
    factor = w.view(-1, 1) + 1
    scaled = factor * x_j.detach()
    factor *= 3
    return scaled + x_i


def bent_in_place(self, x_i, x_j, w):
    both = x_i + x_j
    F.relu(x_j, inplace=True)
    return both + x_j


def shares_changed_later(self, x_i, x_j, w, index, size_i):
    shares = softmax((x_i * x_j).sum(-1), index, num_nodes=size_i)
    shares *= w
    return shares.view(-1, 1) * x_j


def kept(self, x_i, x_j, w):
    self.kept = x_j, [x_i]
    return x_j


def without_gradient(self, x_i, x_j, w):
    with torch.no_grad():
        length = x_j.norm(dim=1, keepdim=True)
    return x_j / length


MESSAGES = {
    "an autograd function": lambda self, x_i, x_j, w: Doubled.apply(x_j),
    "one deep in a package": lambda self, x_i, x_j, w: project.models.layers.helpers.doubled(x_j),
    "new_tensor": lambda self, x_i, x_j, w: w.new_tensor(x_j) * x_i,
    "isinstance": lambda self, x_i, x_j, w: x_j if isinstance(x_j, torch.Tensor) else x_i,
    "is_tensor": lambda self, x_i, x_j, w: x_j if torch.is_tensor(x_j) else x_i,
    "a method of its own": lambda self, x_i, x_j, w: self.double_it(x_j),
    "dropout": lambda self, x_i, x_j, w: F.dropout(w.view(-1, 1) * x_j, 0.5),
    "two factors": lambda self, x_i, x_j, w: x_j * w.unsqueeze(1) * w.reshape(-1, 1),
    "factors for each column": lambda self, x_i, x_j, w: x_j * torch.stack([w] * 4, 1),
    "a divisor": lambda self, x_i, x_j, w: x_j / (w.view(-1, 1) + 1),
    "a constant row": lambda self, x_i, x_j, w: x_j * w[:4],
    "a difference": lambda self, x_i, x_j, w: (x_j - x_i).relu(),
    "a falling function": lambda self, x_i, x_j, w: F.leaky_relu(x_i - x_j, -2.0),
    "the target alone": lambda self, x_i, x_j, w: w.view(-1, 1) * x_i,
    "joined rows": lambda self, x_i, x_j, w: torch.cat((x_i, x_j), 1),
    "dot products": lambda self, x_i, x_j, w: torch.sum(x_j * x_i, dim=1, keepdim=True) * x_j,
    "operators": lambda self, x_i, x_j, w: (1 - x_j) ** 2 / (abs(x_i) + 1) * (x_j > 0) + len(x_j),
    "a matrix": lambda self, x_i, x_j, w: torch.matmul(x_j, w[:16].view(4, 4)),
    "a vector": lambda self, x_i, x_j, w: (x_i @ w[:4])[:, None] * x_j,
    "einsum": lambda self, x_i, x_j, w: torch.einsum("e,ef->ef", w, x_j),
    **{
        message.__name__: message
        for message in (
            *(written_through_a_view, written_beneath_a_view, factor_changed_later, bent_in_place),
            *(shares_changed_later, kept, without_gradient),
        )
    },
}


class Own(nn.MessagePassing):
    def forward(self, x, edge_index, w):
        return self.propagate(edge_index, x=x, w=w)

    def double_it(self, rows):
        return Doubled.apply(rows)


@pytest.mark.filterwarnings("ignore:To copy construct")
@pytest.mark.parametrize("aggr", ["sum", "max"])
@pytest.mark.parametrize("name", MESSAGES)
def test_a_users_message_keeps_its_meaning(name, aggr):
    MESSAGES[name].__name__ = "message"
    title = f"Own{MESSAGES[name].__code__.co_argcount}"  # PyG keeps a signature for each name
    layer = type(title, (Own,), {"message": MESSAGES[name], "__module__": __name__})(aggr)
    (x, edges), w = graph(), torch.rand(40)
    with gnnguard.enable(skip=["pyg.fused_layers"]):
        expected = with_gradient(lambda x: layer(x, edges, w), x)
    with gnnguard.enable(kernels="always"):
        torch.testing.assert_close(with_gradient(lambda x: layer(x, edges, w), x), expected)
    if name == "kept":
        assert torch.equal(layer.kept[0], x[edges[0]]) and type(layer.kept[1][0]) is torch.Tensor


class Static(Own):
    @staticmethod
    def message(x_j, w):
        return w.view(-1, 1) * x_j


def test_a_static_message_is_not_given_the_layer():
    layer, given = Static(), (*graph(), torch.rand(40))
    with gnnguard.enable(kernels="always"):
        torch.testing.assert_close(layer(*given), bare(lambda: layer(*given)))


class Scaled(Own):
    def message(self, x_j, w):
        return w.view(-1, 1) * x_j


class Learning(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer, self.weights = layer, torch.nn.Parameter(torch.rand(400))

    def forward(self, x, edges):
        return self.layer(x, edges, self.weights)


class Projected(Own):
    def __init__(self):
        super().__init__()
        self.matrix = torch.nn.Parameter(torch.randn(4, 16))

    def message(self, x_j, w):
        return w.view(-1, 1) * (x_j @ self.matrix) if x_j.ndim == 2 else x_j


def largest_saved(layer, x, edges):
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: sizes.append(t.numel()) or t, lambda t: t
    ):
        layer(x, edges)
    return max(sizes)


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.GATConv(4, 8, 2),
        lambda: nn.GATv2Conv(4, 8, 2),
        lambda: nn.TransformerConv(4, 8, 2),
        lambda: nn.EdgeConv(Sequential(Linear(8, 16), ReLU(inplace=True))),
        lambda: nn.EdgeConv(nn.MLP([8, 16], norm=None, plain_last=False)),
        lambda: Learning(nn.GCNConv(4, 16)),
        lambda: Learning(Scaled()),
        lambda: Learning(Projected()),
    ],
)
def test_no_features_are_saved_for_each_edge(make):
    case = make(), *graph(9, 400)
    with gnnguard.enable(kernels="always"):
        assert largest_saved(*case) <= 2 * 409 < bare(lambda: largest_saved(*case))


def test_edge_conv_ignores_nodes_that_no_edge_reads_and_lets_x_change():
    layer, (x, edges) = nn.EdgeConv(Linear(8, 4)), graph()
    padded = torch.cat([x.detach(), torch.full((1, 4), float("nan"))])
    with gnnguard.enable(kernels="always"):
        out = layer(padded, edges)
        padded += 1
        out.sum().backward()
    assert layer.nn.weight.grad.isfinite().all() and not out[-1].any()


class Offsets(nn.MessagePassing):
    def __init__(self):
        super().__init__("max")
        self.lin = Linear(4, 4)

    def forward(self, pos, edge_index):
        return self.propagate(edge_index, pos=pos)

    def message(self, pos_i, pos_j):
        return self.lin(pos_j - pos_i)


def test_offsets_far_from_the_origin_stay_exact():
    layer, (x, edges) = Offsets(), graph()
    with gnnguard.enable(kernels="always"):
        torch.testing.assert_close(layer(x + 1e6, edges), bare(lambda: layer(x + 1e6, edges)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.GCNConv(4, 4),
        lambda: nn.SAGEConv(4, 4),
        lambda: nn.GATv2Conv(4, 2, 2),
        lambda: nn.TransformerConv(4, 2, 2),
        lambda: nn.EdgeConv(Sequential(Linear(8, 4), ReLU())),
    ],
)
def test_a_gpu_fuses_only_when_asked_and_adds_no_sync(card, make):
    layer, (x, edges) = make(), graph()
    expected = with_gradient(lambda x: layer(x, edges), x)
    layer, x, edges = layer.cuda(), x.detach().cuda().requires_grad_(), edges.cuda()

    def step():
        return with_gradient(lambda x: layer(x, edges), x)

    assert "None" not in paths(step)
    with gnnguard.enable(kernels="always"):
        assert paths(step) == {"None"}
        torch.testing.assert_close([each.cpu() for each in step()], expected, rtol=1e-4, atol=1e-4)
        assert card.syncs(step) == bare(lambda: card.syncs(step))
        edges.data[0] = edges[0].flip(0)
        torch.testing.assert_close(step(), bare(step), rtol=1e-4, atol=1e-4)
