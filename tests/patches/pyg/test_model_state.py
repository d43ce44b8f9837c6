"""A model's result does not depend on what was built, traced or explained before."""

import copy
import itertools
import pickle

import pytest
import torch
from support import python, require, warned, write

pyg = require("torch_geometric", "2.3.1")
nn, explain = pyg.nn, require("torch_geometric.explain")
RELATIONS = [("a", "to", "b"), ("b", "to", "a"), ("a", "to", "a")]
METADATA = ["a", "b"], RELATIONS
RING = torch.stack([torch.arange(5), torch.arange(5).roll(1)])


def typed_input():
    edges = {relation: torch.randint(5, (2, 9)) for relation in RELATIONS}
    return {key: torch.randn(5, 4) for key in "ab"}, edges


def test_generated_code_after_reseeding_and_redefinition(tmp_path):
    script = """
        import random, gnnguard, torch
        from torch_geometric.nn import MessagePassing, Sequential
        if __name__ == "__main__":
            for depth in (1, 3, 2):
                random.seed(7)
                print(int(Sequential("x", [(lambda x: 2 * x, "x -> x")] * depth)(torch.ones(1))))
    """
    assert python(write(tmp_path / "sweep.py", script)).stdout.split() == ["2", "8", "4"]


class Dropping(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.SAGEConv(4, 32)

    def forward(self, x, edge_index):
        return torch.nn.functional.dropout(self.conv(x, edge_index), 0.5, self.training)


@pytest.mark.filterwarnings("ignore:.*training")
@pytest.mark.parametrize("traced_in_training", [False, True])
@pytest.mark.parametrize("options", [{}, {"num_bases": 2}])
def test_dropout_follows_the_mode_after_to_hetero(options, traced_in_training):
    convert = nn.to_hetero_with_bases if options else nn.to_hetero
    original = Dropping().train(traced_in_training)
    model = convert(original, METADATA, **options)
    assert original.training is traced_in_training
    assert not any(isinstance(part, torch.nn.Dropout) for part in model.modules())
    reloaded = [] if options else [pickle.loads(pickle.dumps(model))]  # upstream cannot, with bases
    for twin in (model, copy.deepcopy(model), *reloaded):
        for mode in (False, True, False):
            assert bool((twin.train(mode)(*typed_input())["a"] == 0).any()) is mode


@pytest.mark.parametrize("factor", [bool, lambda mode: mode == 1, lambda mode: mode * 0.5])
def test_a_branch_on_the_mode_is_pointed_out(factor):
    class Branching(torch.nn.Module):
        def forward(self, x):
            return x * factor(self.training)

    with warned("stays True after train"):
        nn.to_hetero(Branching(), METADATA)


def test_a_float_times_the_mode_is_pointed_out():
    class Scaling(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.dropout(x, 0.5 * self.training)

    with warned("stays True after train"):
        nn.to_hetero(Scaling(), METADATA)


def test_a_tensor_times_the_mode_follows_it_quietly():
    class Scaling(torch.nn.Module):
        def forward(self, x):
            return x * self.training

    model, x = nn.to_hetero(Scaling(), METADATA), typed_input()[0]
    assert [bool(model.train(mode)(x)["a"].any()) for mode in (True, False)] == [True, False]


def test_another_traced_model_that_reads_its_mode_still_unpickles():
    graph = torch.fx.Graph()
    arguments = graph.placeholder("x"), 1.0, graph.create_node("get_attr", "training")
    graph.output(graph.call_function(torch.dropout, arguments))
    model = torch.fx.GraphModule(torch.nn.Module().eval(), graph)
    assert pickle.loads(pickle.dumps(model))(torch.ones(1)) == 1


class Readout(torch.nn.Module):
    def __init__(self, pool):
        super().__init__()
        self.pool = pool

    def forward(self, x, batch):
        return self.pool(x, batch)


@pytest.mark.parametrize("name", ["add", "mean", "max"])
def test_global_pooling_in_to_hetero(name):
    pool = getattr(nn, f"global_{name}_pool")

    x, batch = typed_input()[0], torch.tensor([0, 0, 1, 1, 1])
    found = nn.to_hetero(Readout(pool), METADATA)(x, dict.fromkeys(x, batch))
    torch.testing.assert_close(found, pool(x["a"], batch) + pool(x["b"], batch))


def test_the_order_of_a_dict_changes_nothing():
    given = typed_input()
    backwards = [dict(reversed(list(part.items()))) for part in given]
    conv, linear = nn.HGTConv(4, 4, METADATA, heads=2), nn.HeteroDictLinear(4, 2, ["a", "b"])
    torch.testing.assert_close(conv(*backwards), conv(*given))
    torch.testing.assert_close(linear(backwards[0]), linear(given[0]))


def explainer(model, algorithm):
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    return explain.Explainer(model, algorithm, "phenomenon", config, edge_mask_type="object")


@pytest.mark.parametrize("name", ["GNNExplainer", "PGExplainer"])
def test_a_failed_explanation_leaves_no_trace(name):
    model, x, algorithm = nn.GCN(3, 8, 2, 2), torch.randn(5, 3), getattr(explain, name)(1)
    before, run = model(x, RING), explainer(model, algorithm)
    if name == "PGExplainer":
        run = lambda *given, **named: algorithm.train(0, model, *given, **named)  # noqa: E731
    with pytest.raises(IndexError):
        run(x, RING, target=torch.full((5,), 9), index=0)
    assert model.training and torch.equal(model(x, RING), before)


def test_failed_embeddings_of_types_leave_no_hook():
    require("torch_geometric", "2.7")
    model = nn.HGTConv(9, 4, METADATA)
    with pytest.raises(RuntimeError):
        pyg.utils.get_embeddings_hetero(model, None, *typed_input())
    assert model.training and not model._forward_hooks


def test_failed_embeddings_leave_no_hook():
    model = nn.GCN(3, 8, 2, 2)
    with pytest.raises(RuntimeError):
        pyg.utils.get_embeddings(model, torch.randn(5, 9), RING)
    assert model.training and not model.convs[0]._forward_hooks


def test_an_explainer_learns_as_if_it_were_the_first():
    def gradients(model):
        torch.manual_seed(1)
        algorithm = explain.PGExplainer(1)
        explainer(model, algorithm)
        algorithm.train(0, model, x, RING, **wanted)
        return [parameter.grad for parameter in algorithm.parameters()]

    model, x = nn.GCN(3, 8, 2, 2), torch.randn(5, 3)
    wanted = {"target": torch.zeros(5, dtype=torch.long), "index": 0}
    expected = gradients(model)
    explainer(model, explain.GNNExplainer(2))(x, RING, **wanted)
    torch.testing.assert_close(gradients(model), expected)


def molecules(rings):
    graphs = [
        pyg.data.HeteroData(a={"x": torch.ones(2, 1)}, b={"x": torch.full((count, 1), 10.0)})
        for count in rings
    ]
    batch = pyg.data.Batch.from_data_list(graphs)
    return batch.x_dict, batch.batch_dict


@pytest.mark.filterwarnings("error::gnnguard.GuardWarning")
@pytest.mark.parametrize("aggregation", [nn.global_add_pool, nn.SumAggregation()])
def test_a_readout_where_some_graphs_lack_a_type(aggregation):
    model = nn.to_hetero(Readout(aggregation), METADATA)
    for twin in (model, copy.deepcopy(model)):
        for rings in itertools.product([0, 2], repeat=3):
            assert twin(*molecules(rings))[:, 0].tolist() == [2 + 10 * count for count in rings]
        assert twin(molecules([1])[0], {}).tolist() == [[12]]


def test_a_missing_type_gets_what_its_aggregation_gives_an_empty_group():
    model = nn.to_hetero(Readout(nn.MulAggregation()), METADATA)
    assert model(*molecules([1, 0, 0]))[:, 0].tolist() == [11, 2, 2]


def test_the_mode_of_a_submodule_is_followed_too():
    class Gated(Dropping):
        def forward(self, x, edge_index):
            return torch.nn.functional.dropout(self.conv(x, edge_index), 0.5, self.conv.training)

    original = Gated()
    model = nn.to_hetero(original, METADATA)
    assert all(part.training is True for part in (*original.modules(), *model.modules()))
    for mode in (False, True):
        assert bool((model.train(mode)(*typed_input())["a"] == 0).any()) is mode


def test_the_mode_in_another_method_is_pointed_out():
    class Scaling(torch.nn.Module):
        def drop(self, x):
            return torch.nn.functional.dropout(x, 0.5 * self.training)

        def forward(self, x):
            return self.drop(x)

    with warned("stays True after train"):
        nn.to_hetero(Scaling(), METADATA)


def test_a_model_that_hands_its_mode_to_train_still_converts():
    class Handing(Dropping):
        def forward(self, x, edge_index):
            return self.conv.train(self.training)(x, edge_index)

    with warned("stays True after train"):
        assert nn.to_hetero(Handing(), METADATA)(*typed_input())["a"].shape == (5, 32)


def test_a_sequential_that_compares_its_mode_with_true_keeps_its_dropout():
    class Block(torch.nn.Sequential):
        def forward(self, x):
            return torch.nn.functional.dropout(x, 1.0, self.training is True)

    assert not nn.to_hetero(torch.nn.Sequential(Block()), METADATA)(typed_input()[0])["a"].any()
