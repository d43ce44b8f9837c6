import functools
import inspect
import json
import pickle
import sys
import types

import pytest
from packaging.version import Version
from support import refused, require, row, run_code

import gnnguard
from gnnguard.core import matrix, settings
from gnnguard.core.ledger import Ledger


def test_import_is_silent_and_light():
    result = run_code(
        "import sys, gnnguard; print({'torch', 'numba', 'numpy', 'yaml'} & set(sys.modules))"
    )
    assert (result.stdout, result.stderr) == ("set()\n", "")


@pytest.mark.parametrize(
    "imports", ["gnnguard, torch_geometric.nn", "torch_geometric.nn, gnnguard"]
)
def test_either_import_order(imports):
    require("torch_geometric")
    code = f"""
        import {imports}
        print(*[row.state for row in gnnguard.status() if row.id == "pyg.layer_input"])
        print(type(torch_geometric.__loader__).__name__)
    """
    assert run_code(code).stdout.split() == ["applied", "SourceFileLoader"]


def upstream_state():
    state = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("torch_geometric", "torch_cluster", "torch_scatter", "dgl"):
            owners = [module, *(v for v in vars(module).values() if isinstance(v, type))]
            for owner in owners:
                for key, value in list(vars(owner).items()):
                    plain = isinstance(value, types.FunctionType)
                    state[name, id(owner), key] = (
                        id(value),
                        plain and (value.__code__, dict(vars(value))),
                    )
    return state


def test_disable_restores_upstream_exactly():
    require("torch_geometric.nn")
    gnnguard.disable()
    before, finders = upstream_state(), list(sys.meta_path)
    gnnguard.enable()
    gnnguard.enable(strict=True)
    assert upstream_state() != before
    gnnguard.disable()
    assert upstream_state() == before and sys.meta_path == finders
    assert {found.reason for found in gnnguard.status()} == {"gnnguard is disabled"}


def test_only_skip_and_nesting():
    require("torch_geometric.nn")
    with gnnguard.enable(only="pyg.layer_input", strict=True):
        assert [r.id for r in gnnguard.status() if r.state == "applied"] == ["pyg.layer_input"]
        with gnnguard.enable(skip=["pyg.layer_input"]):
            assert row("pyg.layer_input").state == "skipped" and not settings.active.strict
        assert row("pyg.layer_input").state == "applied" and settings.active.strict
    assert row("pyg.edge_conv_no_edges").state == "applied" and not settings.active.strict


def test_mistakes_suggest_the_nearest_and_change_nothing():
    with refused(r"unknown patch id 'pyg.neerest'; did you mean 'pyg.nearest'"):
        gnnguard.enable(skip=["pyg.neerest"], strict=True)
    with refused("did you mean 'always'"):
        gnnguard.enable(kernels="allways")
    assert settings.active == settings.Settings()


def test_variables_fill_in_for_arguments(monkeypatch):
    monkeypatch.setenv("GNNGUARD_STRICT", " Yes")
    monkeypatch.setenv("GNNGUARD_KERNELS", "always")
    monkeypatch.setenv("GNNGUARD_SKIP", "pyg.nearest, cluster.nearest,")
    gnnguard.enable(strict=False)
    assert settings.active == (False, None, {"pyg.nearest", "cluster.nearest"}, "always", False)
    gnnguard.enable()
    assert settings.active.strict
    monkeypatch.setenv("GNNGUARD_DISABLE", "1")
    gnnguard.enable(strict=True)
    assert {found.state for found in gnnguard.status()} == {"skipped"}
    monkeypatch.setenv("GNNGUARD_DISABLE", "maybe")
    with refused("GNNGUARD_DISABLE must be 1 or 0"):
        gnnguard.enable()


def test_settings_reach_a_started_program():
    code = "import gnnguard.core.settings as s, json; print(json.dumps(s.active, default=list))"
    with gnnguard.enable(strict=True, only=[], kernels="always"):
        assert json.loads(run_code(code).stdout) == [True, [], [], "always", False]
    assert json.loads(run_code(code).stdout) == [False, None, [], "auto", False]


def test_a_patch_that_cannot_apply_is_rolled_back(monkeypatch):
    conv = require("torch_geometric.nn").EdgeConv
    gnnguard.disable()
    code = conv.message.__code__
    future = eval("lambda self, features, graph: None", conv.forward.__globals__)
    monkeypatch.setattr(conv, "forward", future)
    with pytest.warns(gnnguard.GuardWarning, match="pyg.edge_conv_no_edges could not") as warned:
        gnnguard.enable(only="pyg.edge_conv_no_edges")
    assert len(warned) == 1 and conv.message.__code__ is code
    assert row("pyg.edge_conv_no_edges").state == "failed"
    with refused("could not be applied"):
        gnnguard.enable(only="pyg.edge_conv_no_edges", strict=True)
    monkeypatch.undo()
    gnnguard.disable()


def test_status_counts_marks_untested_and_prints_a_table(monkeypatch):
    torch, gnn = require("torch"), require("torch_geometric.nn")
    before = row("pyg.layer_input").stepped_in
    with pytest.raises(IndexError) as caught:
        gnn.EdgeConv(torch.nn.Linear(2, 1))(torch.ones(1, 1), torch.tensor([[0], [1]]))
    copied = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copied, gnnguard.GuardError) and str(copied) == str(caught.value)
    assert row("pyg.layer_input").stepped_in == before + 1

    monkeypatch.setitem(matrix.load().tested, "torch_geometric", Version("1.0"))
    assert row("pyg.layer_input").untested
    line = next(line for line in str(gnnguard.status()).splitlines() if "layer_input" in line)
    assert "applied" in line and "untested with" in line and "https://" in line


def test_wrapping_keeps_identity_signature_and_closure():
    offset = 10

    def target(a, b=2, *more, c=3, **named):
        return a + b + sum(more) + c + sum(named.values()) + offset

    held, signature, ledger = functools.partial(target, 1), inspect.signature(target), Ledger()
    ledger.wrap(target, lambda call, *args, **kwargs: -call(*args, **kwargs))
    ledger.wrap(target, lambda call, *args, **kwargs: 2 * call(*args, **kwargs))
    assert (held(), held(0, 5, c=0, d=1)) == (-32, -34) and inspect.signature(target) == signature
    ledger.undo()
    assert held() == 16 and not vars(target)


def test_the_ledger_refuses_a_rebinding_that_would_do_nothing_or_skip_a_patch():
    def target():
        return [json.dumps(item) for item in (1,)]

    ledger = Ledger()
    with pytest.raises(LookupError, match="does not use pickle"):
        ledger.wrap(target, lambda call: call(), rebinds=["pickle"])
    ledger.wrap(target, lambda call: 2 * call(), rebinds=["json"])
    with pytest.raises(LookupError, match="would skip a patch"):
        ledger.wrap(target, lambda call: call(), rebinds=["json"])
    assert target() == ["1", "1"]
    ledger.undo()
