"""How old state dicts load. test_old_layers.py compares every layer's output."""

import copy
import io
import pickle
import sys

import pytest
import torch
from old_recordings import read, recording
from support import bare, older, require, warned

import gnnguard

RING = torch.stack([torch.arange(5), torch.arange(5).roll(1)])


@pytest.fixture
def nn():
    return require("torch_geometric.nn", "2.3.1")


def saved(release, example):
    return pickle.loads(read(recording("layers", release))["layers"][example]["state"])


def skip_where_lazy_layers_cannot_load():
    if older("torch_geometric", "2.5") and not older("torch_geometric", "2.4"):
        pytest.skip("PyG 2.4 cannot load even its own state dicts into lazy layers")


def old_gcn():
    return {"weight": torch.randn(4, 3), "bias": torch.randn(3)}


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("width", [4, -1])
def test_a_subclass_inside_a_model_loads_and_the_callers_dict_stays(nn, width, strict):
    if width == -1:
        skip_where_lazy_layers_cannot_load()

    class Own(nn.GCNConv):
        def __init__(self):
            super().__init__(width, 3)
            self.scale = torch.nn.Parameter(torch.ones(1))

    model = torch.nn.ModuleDict({"block": torch.nn.ModuleList([Own()])})
    old = {f"block.0.{key}": value for key, value in {**old_gcn(), "scale": torch.ones(1)}.items()}
    before = copy.deepcopy(old)
    with gnnguard.enable(strict=True):
        assert model.load_state_dict(old, strict=strict) == ([], [])
    assert torch.equal(model["block"][0].lin.weight, old["block.0.weight"].t())
    assert list(old) == list(before) and all(torch.equal(old[key], before[key]) for key in old)


@pytest.mark.parametrize(
    ("release", "example"),
    [
        ("1.4.3", "GATConv(4, 3, 2)"),
        ("1.7.2", "ChebConv(4, 3, 3)"),
        ("2.0.4", "TAGConv(4, 3, 2)"),
        ("1.7.2", "GraphConv(4, 3)"),
        ("2.0.4", "GATConv(4, 3, 2)"),
        ("2.0.4", "HeteroLinear(4, 3, 2)"),
    ],
)
def test_a_lazy_layer_gets_the_same_weights(nn, release, example):
    skip_where_lazy_layers_cannot_load()
    old = saved(f"torch_geometric-{release}", example)
    sized, lazy = (eval(code, dict(vars(nn))) for code in (example, example.replace("(4", "(-1")))
    for layer in (sized, lazy):
        layer.load_state_dict(old)
    assert str(lazy.state_dict()) == str(sized.state_dict())


def test_a_subclass_keeps_a_parameter_that_has_an_old_name(nn):
    conv = nn.GCNConv(4, 3)
    torch.nn.Module.register_parameter(conv, "weight", torch.nn.Parameter(torch.zeros(4, 3)))
    state = {**old_gcn(), "lin.weight": torch.randn(3, 4)}
    conv.load_state_dict(state)
    assert all(torch.equal(value, state[key]) for key, value in conv.state_dict().items())


def test_a_programs_own_conversion_comes_first(nn):
    def doubled(state, prefix, *_):
        state["lin.weight"] = 2 * state.pop("weight").t()

    conv, old = nn.GCNConv(4, 3), old_gcn()
    conv._register_load_state_dict_pre_hook(doubled)
    conv.load_state_dict(old)
    assert torch.equal(conv.lin.weight, 2 * old["weight"].t())
    assert len(conv._load_state_dict_pre_hooks) == 1


def test_a_key_of_today_wins_over_an_old_one(nn):
    conv, state = nn.GCNConv(4, 3), {**old_gcn(), "lin.weight": torch.randn(3, 4)}
    assert conv.load_state_dict(state, strict=False).unexpected_keys == ["weight"]
    assert torch.equal(conv.lin.weight, state["lin.weight"])


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("example", ["GCNConv(4, 3)", "GATConv(4, 3, 2)", "GraphConv(4, 3)"])
def test_an_old_file_that_is_laid_over_the_layers_own_state(nn, example, strict):
    old = saved("torch_geometric-1.7.2", example)
    direct, merged = (eval(example, dict(vars(nn))) for _ in range(2))
    direct.load_state_dict(old)
    state = merged.state_dict()
    state.update(old)
    assert merged.load_state_dict(state, strict=strict) == ([], [])
    assert str(merged.state_dict()) == str(direct.state_dict())


def test_an_old_weight_of_another_size_is_not_dropped_silently(nn):
    with warned("weight cannot be converted"):
        result = nn.GCNConv(5, 3).load_state_dict(old_gcn(), strict=False)
    assert result == (["lin.weight"], ["weight"])


def test_a_key_that_was_left_out_of_a_new_checkpoint_stays_missing(nn):
    require("torch_geometric", "2.4")
    state = nn.SAGPooling(4).state_dict()
    del state["select.weight"]
    assert nn.SAGPooling(4).load_state_dict(state, strict=False).missing_keys == ["select.weight"]


def test_the_modules_in_a_file_tell_its_age_at_any_depth(nn):
    model = torch.nn.Sequential(torch.nn.Sequential(nn.LEConv(4, 3)))
    state = model.state_dict()
    model.load_state_dict(state)  # a warning would be an error
    del state._metadata["0.0.aggr_module"]
    with warned("lin1"), gnnguard.enable(strict=True):
        model.load_state_dict(state)


def test_a_warning_stops_once_its_remedy_is_followed(nn):
    old = saved("torch_geometric-1.4.3", "RGCNConv(4, 3, 3, 2)")
    with warned("aggr='add'"):
        nn.RGCNConv(4, 3, 3, 2).load_state_dict(old)
    nn.RGCNConv(4, 3, 3, 2, aggr="add").load_state_dict(old)


def test_a_layer_that_was_reshaped_for_an_old_file_can_be_saved_and_loaded_again(nn):
    first, second, x = nn.GENConv(4, 3).eval(), nn.GENConv(4, 3).eval(), torch.randn(5, 4)
    first.load_state_dict(saved("torch_geometric-1.7.2", "GENConv(4, 3)"))
    second.load_state_dict(first.state_dict())
    assert torch.equal(first(x, RING), second(x, RING))


def test_a_converted_layer_scripts_copies_and_opens_without_gnnguard(nn):
    require("torch_geometric", "2.5")
    conv, x, file = nn.GCNConv(4, 3), torch.randn(5, 4), io.BytesIO()
    conv.load_state_dict(old_gcn())
    pickle.dump(conv, file)
    assert b"gnnguard" not in file.getvalue()
    for twin in (torch.jit.script(conv), bare(lambda: pickle.loads(file.getvalue()))):
        assert torch.equal(twin(x, RING), conv(x, RING))


def test_a_dgl_subclass_inside_a_model_loads_without_strict():
    layers = require("dgl.nn", "1.1.3")
    old = saved("dgl-0.9.1", 'SAGEConv(4, 3, "mean")')
    model = torch.nn.Sequential(type("Own", (layers.SAGEConv,), {})(4, 3, "mean"))
    result = model.load_state_dict({f"0.{key}": old[key] for key in old}, strict=False)
    assert result == ([], []) and torch.equal(model[0].fc_self.bias, old["bias"])


def test_todays_files_import_no_converting_code(nn, monkeypatch):
    def converting():
        light = (".loading", ".unpickling")
        return [name for name in sys.modules if ".old_files." in name and not name.endswith(light)]

    for name in converting():
        monkeypatch.delitem(sys.modules, name)
    data, model = require("torch_geometric.data"), nn.GAT(2, 2, 2)
    copy.deepcopy(model).load_state_dict(model.state_dict())
    pickle.loads(pickle.dumps(data.Batch.from_data_list([data.Data(x=torch.ones(1, 1))])))
    assert converting() == []
