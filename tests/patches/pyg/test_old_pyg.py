"""Code for an earlier PyG. Each test also runs on the real releases that had its spelling."""

import copy
import pickle
import random

import pytest
import torch
from support import bare, older, python, refused, require, warned, write

pyg = require("torch_geometric")
nn, utils = require("torch_geometric.nn"), require("torch_geometric.utils")
from torch_geometric.data import Batch, Data  # noqa: E402

PATH = torch.tensor([[0, 0, 1], [1, 2, 2]])


def written_for(first, last="2.3"):
    """Runs on those releases as the oracle, and where gnnguard supplies the spelling."""
    is_oracle = not older("torch_geometric", first) and pyg.__version__[:3] <= last
    return pytest.mark.skipif(older("torch_geometric", "2.3.1") and not is_oracle, reason="neither")


today = written_for("2.3.1")


def close(found, wanted):
    return torch.allclose(found, torch.as_tensor(wanted, dtype=found.dtype), atol=1e-5)


@written_for("1.3", "2.0")
def test_scores_per_class():
    pred, target = torch.tensor([0, 0, 1, 1, 1]), torch.tensor([0, 1, 1, 1, 0])
    assert utils.accuracy(pred, target) == 0.6
    assert utils.true_positive(pred, target, 3).tolist() == [1, 2, 0]
    assert utils.true_negative(pred, target, 3).tolist() == [2, 1, 5]
    assert utils.false_positive(pred, target, 3).tolist() == [1, 1, 0]
    assert utils.false_negative(pred, target, 3).tolist() == [1, 1, 0]
    for score in (utils.precision, utils.recall, utils.f1_score):
        assert close(score(pred, target, 3), [1 / 2, 2 / 3, 0])


def tu_files(folder):
    write(folder / "T_A.txt", "1, 2\n2, 1\n3, 4\n")
    write(folder / "T_graph_indicator.txt", "1\n1\n2\n2\n")
    return str(folder), "T"


@written_for("1.4", "2.0")
def test_two_results_of_read_tu_data(tmp_path):
    data, slices = require("torch_geometric.io").read_tu_data(*tu_files(tmp_path))
    assert data.edge_index.tolist() == [[0, 1, 0], [1, 0, 1]]
    assert slices["edge_index"].tolist() == [0, 2, 3]


@written_for("1.3", "1.3")
@pytest.mark.parametrize("name", ["TopKPooling", "SAGPooling"])
def test_five_results_of_a_pooling(name):
    pool, x = getattr(nn, name)(2), torch.rand(3, 2)
    rows, _, _, batch, kept = pool(x, PATH)
    whole = pool(x, PATH)
    assert torch.equal(rows, whole[0]) and torch.equal(kept, whole[4]) and batch.tolist() == [0, 0]


@today
def test_two_results_of_a_knowledge_graph_test():
    model, ids = nn.TransE(3, 3, 4), torch.arange(3)
    rank, hits = model.test(ids, ids, ids, batch_size=2, k=3, log=False)
    assert (rank, hits) == (model.test(ids, ids, ids, 2, 3, False)[0], 1.0)


@today
def test_only_the_caller_that_would_fail_gets_fewer_results(tmp_path):
    from torch_geometric.io import read_tu_data

    files = tu_files(tmp_path)
    assert len(read_tu_data(*files)) == 3
    with pytest.raises(ValueError, match="too many values"):
        _, _ = read_tu_data(*files)
    random.seed("another name")  # PyG names a Sequential's class by it
    steps = [(nn.TopKPooling(2), "x, e -> a, b, c, d, f, g"), (lambda g: [g] * 5, "g -> out")]
    scores, _, _, _, _ = nn.Sequential("x, e", steps)(torch.rand(3, 2), PATH)
    assert scores.shape == (2,)


@today
@pytest.mark.parametrize("collect", ["list(calls)", "tuple(calls)", "sorted(calls, key=len)"])
def test_results_that_a_builtin_collects_stay_whole(tmp_path, collect):
    from torch_geometric.io import read_tu_data

    names = {"calls": map(read_tu_data, *zip(*[tu_files(tmp_path)] * 2))}
    exec(f"train, test = {collect}", names)
    assert len(names["train"]) == len(names["test"]) == 3


@written_for("2.0", "2.0")
def test_overlaps():
    pred, target = torch.tensor([0, 0, 1, 1]), torch.tensor([0, 1, 1, 1])
    both, either = utils.intersection_and_union(pred, target, 2, torch.tensor([0, 0, 1, 1]))
    assert (both.tolist(), either.tolist()) == ([[1, 0], [0, 2]], [[2, 1], [0, 2]])
    assert close(utils.mean_iou(pred, target, 3), (1 / 2 + 2 / 3 + 1) / 3)


@written_for("1.3", "1.4")
def test_scatter_softmax_and_loops():
    x, index = torch.tensor([[1.0], [3.0], [-2.0]]), torch.tensor([0, 0, 2])
    assert utils.scatter_("mean", x, index, dim_size=4).view(-1).tolist() == [2, 0, -2, 0]
    assert utils.scatter_("max", x, index, 4).view(-1).tolist() == [3, 0, -2, 0]
    assert close(utils.softmax(0 * x, index, 3).view(-1), [0.5, 0.5, 1])
    _, weights = utils.add_self_loops(PATH, edge_weight=torch.zeros(3), fill_value=2)
    assert weights.tolist() == [0, 0, 0, 2, 2, 2]


@written_for("1.3", "2.0")
def test_moved_modules_and_top_k():
    from torch_geometric.nn.glob.glob import global_add_pool
    from torch_geometric.nn.pool.topk_pool import filter_adj, topk
    from torch_geometric.utils.softmax import softmax

    assert softmax is utils.softmax and global_add_pool is nn.global_add_pool
    kept = topk(torch.tensor([1.0, 3.0, 2.0]), 0.5, torch.zeros(3).long())
    assert filter_adj(PATH, None, kept, 3)[0].tolist() == [[0], [1]]


@written_for("1.4")
def test_a_pooling_layer_has_its_nonlinearity():
    for pool in (nn.TopKPooling, nn.SAGPooling):
        assert pool(2, nonlinearity=torch.sigmoid).nonlinearity is torch.sigmoid


@written_for("1.3", "1.4")
def test_gcn_counts_degrees_at_the_sources():
    edges, weights = nn.GCNConv.norm(PATH, 3, None, False, torch.float)
    degree = torch.tensor([3.0, 2.0, 1.0])
    assert close(weights, (degree[edges[0]] * degree[edges[1]]) ** -0.5)


@written_for("1.3", "1.7")
def test_a_gcn_uses_the_weight_that_is_assigned_to_it():
    conv, x, none = nn.GCNConv(3, 2, bias=False), torch.eye(3), PATH[:, :0]
    assert close(conv(x, none), conv.weight)
    conv.weight = torch.nn.Parameter(2 * torch.ones(3, 2))
    twin = copy.deepcopy(conv)
    twin.weight.data.fill_(5)
    assert close(conv(x, none), 2) and close(twin(x, none), 5)


@written_for("1.3", "1.7")
def test_a_gcns_weight_takes_data_has_a_gradient_and_freezes():
    conv, x, none = nn.GCNConv(3, 2), torch.eye(3), PATH[:, :0]
    wanted = torch.arange(6.0).view(3, 2)
    conv.weight.data = wanted.clone()
    before = conv.weight.grad  # outside `assert`, which pytest takes apart
    (conv(x, none) * wanted).sum().backward()
    after = conv.weight.grad
    assert before is None and close(after, wanted)
    assert close(conv(x, none), wanted) and close(torch.nn.Parameter(conv.weight), wanted)
    conv.weight.requires_grad = False
    assert sum(each.requires_grad for each in conv.parameters()) == 1


@written_for("1.3", "1.4")
def test_rgcn_with_edge_norm():
    conv = nn.RGCNConv(1, 1, 2, num_bases=1)
    for parameter in conv.parameters():
        parameter.data.fill_(1)
    x, types = torch.tensor([[1.0], [2.0], [4.0]]), torch.tensor([0, 1, 1])
    out = conv(x, PATH, types, torch.tensor([1.0, 10.0, 100.0]))
    assert out.view(-1).tolist() == [2, 4, 215]


class Heads(nn.MessagePassing):
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)

    def message(self, x_j):
        return x_j.view(len(x_j), -1, 1)


@written_for("1.3", "1.5")
@pytest.mark.filterwarnings("ignore::gnnguard.GuardWarning")
@pytest.mark.parametrize("shape", [(3,), (3, 2), (3, 1, 2)])
def test_nodes_are_the_first_dimension(shape):
    out = Heads()(torch.ones(shape), PATH)
    assert out.view(3, -1)[:, 0].tolist() == [0, 1, 2]


@written_for("1.3", "2.0")
@pytest.mark.filterwarnings("ignore::gnnguard.GuardWarning")
def test_aggr_is_set_afterwards():
    class Plain(nn.MessagePassing):
        pass

    layer = Plain()
    assert Plain("add", "target_to_source").flow == "target_to_source"
    layer.aggr = "mean"
    assert copy.deepcopy(layer).propagate(PATH, x=torch.ones(3, 1)).view(-1).tolist() == [0, 1, 1]


@written_for("2.0")
def test_layers_that_trip_the_generated_code():
    class Twice(nn.MessagePassing):
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x) + self.propagate(edge_index, x=x, scale=10)

        def message(self, x_j: "Unknown", size_i, scale=1):  # noqa: F821
            return x_j * scale

        def update(self, inputs, size_i: int):
            return inputs

    assert Twice()(torch.ones(3, 1), PATH).view(-1).tolist() == [0, 11, 22]


@written_for("2.0")
@pytest.mark.filterwarnings("ignore:.*Child runs that of its base class")
def test_a_base_class_keeps_its_own_propagate():
    class Base(nn.MessagePassing):
        def propagate(self, edge_index, **kwargs):
            return -super().propagate(edge_index, **kwargs)

    class Child(Base):
        def forward(self, x, edge_index):
            return self.propagate(edge_index, x=x)

    assert Child()(torch.ones(3, 1), PATH).view(-1).tolist() == [0, -1, -2]


@written_for("2.0", "2.2")
def test_private_steps_of_propagate():
    conv = nn.SAGEConv(1, 1)
    size = conv.__check_input__(PATH, None)
    found = conv.__collect__(conv.__user_args__, PATH, size, {"x": torch.arange(3.0)[:, None]})
    assert conv.inspector.distribute("message", found)["x_j"].view(-1).tolist() == [0, 0, 1]
    assert conv.inspector.keys(["message"]) == {"x_j"} == set(conv.inspector.params["message"])


@written_for("1.3", "2.0")
def test_arguments_in_their_old_order():
    assert nn.SAGEConv(2, 2, True).normalize
    assert nn.Set2Set(2, 1, 3).lstm.num_layers == 3
    x, batch = torch.rand(3, 2), torch.tensor([0, 0, 1])
    pool = nn.Set2Set(2, 1)
    assert close(pool(x, batch=batch), pool(x, batch))


@written_for("1.3", "1.4")
def test_voxels_take_the_batch_first():
    pos, batch = torch.tensor([[0.0], [0.5], [3.0]]), torch.zeros(3).long()
    assert nn.voxel_grid(pos, batch, size=2).tolist() == [0, 0, 1]
    assert nn.voxel_grid(pos, batch, 2).tolist() == [0, 0, 1]


class Pair(Data):
    def __inc__(self, key, value):
        return 10 if key == "link" else super().__inc__(key, value)

    def __cat_dim__(self, key, value):
        return 0


@written_for("1.3", "1.7")
def test_hooks_and_attributes_of_graphs():
    graph = pickle.loads(pickle.dumps(Pair(x=torch.ones(2, 1), link=torch.tensor([1]))))
    assert sorted(graph.keys) == ["link", "x"] and "x" in graph.keys and len(graph.keys) == 2
    batch = Batch.from_data_list([graph, graph])
    assert batch.link.tolist() == [1, 11]
    assert older("torch_geometric", "1.4") or batch.__slices__["x"] == [0, 2, 4]


@written_for("1.3")
def test_keys_compare_as_lists():
    first, second = (Data(x=torch.ones(size)) for size in (1, 2))
    assert first.keys == ["x"] == second.keys == first.keys != Data(y=torch.ones(1)).keys


@written_for("1.3", "1.3")
def test_a_dataset_with_len_in_the_place_of_its_hook(tmp_path):
    class Three(pyg.data.Dataset):
        raw_file_names = processed_file_names = ()
        download = process = lambda self: None

        def __len__(self):
            return 3

        def get(self, idx):
            return Data(x=torch.ones(idx + 1, 1))

    assert Three(str(tmp_path))[2].num_nodes == 3


@written_for("2.0")
def test_a_transform_with_call_alone_and_a_batch_of_its_own():
    class Double(pyg.transforms.BaseTransform):
        def __call__(self, data):
            return Data(x=2 * data.x)

    class Pairs(Batch, Pair):
        pass

    assert Double()(Data(x=torch.ones(1))).x.item() == 2 and issubclass(Pairs, Pair)


@written_for("2.0", "2.2")
def test_the_old_explainer():
    conv = nn.GCNConv(2, 2)
    model = nn.Sequential("x, edge_index", [(conv, "x, edge_index -> x")])
    explainer = nn.GNNExplainer(model, epochs=2, log=False)
    features, edges = explainer.explain_node(2, torch.rand(3, 2), PATH)
    assert features.shape == (2,) and edges.shape == (3,)


@today
def test_a_meaning_that_changed_warns_even_in_strict_mode():
    import gnnguard

    with gnnguard.enable(strict=True), warned("Heads fails with today's node_dim=-2"):
        assert Heads()(torch.ones(3, 2), PATH).shape == (3, 2, 1)


@today
@pytest.mark.tooling
def test_building_a_sequential_does_not_run_the_script_again(tmp_path):
    code = "import gnnguard, torch_geometric as g; print('run'); g.nn.Sequential('x', [(abs, 'x -> x')])"
    assert python(write(tmp_path / "train.py", code)).stdout.split() == ["run"]


@today
def test_what_is_gone_names_its_last_release_and_its_successor():
    with refused("PyG 1.4 was the last release that had this. Use NeighborLoader"):
        pyg.loader.NeighborSampler(Data(edge_index=PATH), size=[2], num_hops=1)


@today
def test_an_own_member_of_an_old_name_still_compiles():
    require("torch", "2.3")
    require("torch_geometric", "2.4")

    class Normed(nn.GCNConv):
        def __init__(self):
            super().__init__(2, 2)
            self.norm = torch.nn.LayerNorm(2)
            self.weight = torch.nn.Parameter(torch.ones(2))

        def forward(self, data):
            return self.norm(data.x) * self.weight * len(data.keys())

    layer, data = Normed(), Data(x=torch.rand(3, 2))
    # Earlier, Dynamo cannot follow upstream's own `keys`.
    compiled = torch.compile(layer, backend="eager", fullgraph=not older("torch", "2.10"))
    assert torch.equal(compiled(data), layer(data))


@today
@pytest.mark.filterwarnings("ignore")
def test_functions_that_take_old_calls_compile_before_and_after_they_are_wrapped():
    require("torch", "2.3")

    def step(x):
        edges, weights = utils.add_self_loops(PATH, x, 1.0, 3)
        return utils.softmax(weights, edges[1], None, 3)

    def compiled():
        torch._dynamo.reset()
        return torch.compile(step, backend="eager", fullgraph=True)(torch.ones(3))

    assert torch.equal(bare(compiled), compiled()) and torch.equal(bare(compiled), compiled())


@written_for("1.4", "1.4")
def test_sage_weighs_its_edges():
    conv, x = nn.SAGEConv(1, 1), torch.ones(3, 1)
    heavy, light = (conv(x, PATH, torch.full((3,), each)) for each in (3.0, 1.0))
    assert not close(heavy[2], light[2]) and close(light, conv(x, PATH))
