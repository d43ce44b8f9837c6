"""Pickles of format version 1 open, and new ones name only public paths.

`tests/stored/` has samples that the first release wrote.
"""

import pickle
import pickletools
import re

import pytest
from support import ROOT, older, require, run_code

import gnnguard
from gnnguard.core import stored

torch = require("torch", "1.8")
from gnnguard import ops  # noqa: E402

FOLDER = ROOT / "tests" / "stored"


def sample(name):
    return pickle.loads((FOLDER / f"{name}_v1.pkl").read_bytes())


def assert_public(value):
    """Returns it after a round trip."""
    saved = pickle.dumps(value, 2)
    names = [text for op, text, _ in pickletools.genops(saved) if op.name == "GLOBAL"]
    ours = {name.split()[0] for name in names if re.match(r"gnnguard\b", name)}
    assert ours and ours <= {"gnnguard", "gnnguard.ops"}
    return pickle.loads(saved)


def test_every_op():
    functions = sample("ops")
    assert functions.pop("broadcast")(torch.ones(2), torch.ones(2, 3), 0).shape == (2, 3)
    assert functions == {name: getattr(ops, name) for name in ops.__all__}
    assert assert_public(functions) == functions


@pytest.mark.parametrize("variables", [{}, {"GNNGUARD_DISABLE": "1"}])
def test_a_fresh_process_needs_no_import(variables):
    code = f"import pickle; print(pickle.load(open({str(FOLDER / 'ops_v1.pkl')!r}, 'rb'))['knn'].__name__)"
    assert run_code(code, **variables).stdout == "knn\n"


def test_a_report_a_status_and_an_error():
    for report, status, error in (sample("results"), assert_public(sample("results"))):
        assert report.checked == 1 and [(f.kind, f.value) for f in report] == [
            ("id out of range", 5)
        ]
        assert type(status) is type(gnnguard.status()) and status[0].id == "pyg.edge_conv_no_edges"
        assert isinstance(error, IndexError) and "index[0] is 3" in str(error)


def test_a_refusal_keeps_its_fields():
    with pytest.raises(gnnguard.GuardError) as caught:
        ops.scatter_sum(torch.ones(1), torch.tensor([3]), dim_size=2)
    copied = assert_public(caught.value)
    assert (copied.kind, copied.value) == ("id out of range", 3)


def test_a_sparse_matrix_and_a_graphbolt_graph():
    require("torch", "2.1")
    for matrix, graph in (sample("dgl"), assert_public(sample("dgl"))):
        assert matrix.csr()[0].tolist() == [0, 1, 2] and matrix.val().tolist() == [3, 4]
        assert graph.in_subgraph(torch.tensor([1])).indices.tolist() == [0]


def test_the_walk_that_node2vec_holds_before_torch_2_2():
    from gnnguard.graph import pointer_ops

    walks = [sample("walk")]
    if older("torch", "2.2"):
        walks.append(assert_public(pointer_ops.random_walk_with_edges))
    for walk in walks:
        ptr, col = torch.tensor([0, 1, 2]), torch.tensor([1, 0])
        assert walk(ptr, col, col, 2, 1.0, 1.0)[0].tolist() == [[1, 0, 1], [0, 1, 0]]


def test_a_script_that_names_our_ops():
    require("torch", "2.2")
    code = f"""
        import torch, gnnguard.ops
        x = torch.tensor([[0.0], [1.0], [3.0]])
        print(*(part.tolist() for part in torch.jit.load({str(FOLDER / "script_v1.pt")!r})(x)))
    """
    assert run_code(code).stdout == "[[1, 0, 1], [0, 1, 2]] [[3.0]] [[0, 1, 2], [0, 1, 2]]\n"


@pytest.mark.parametrize("name", [name for name in stored.PUBLIC if name[0].isupper()])
def test_each_public_name_leads_to_its_class(name):
    require("dgl" if "dgl" in stored.PUBLIC[name][0] else "torch", "2.1")
    if stored.PUBLIC[name][0].startswith("patches.pyg."):
        require("torch_geometric")
    found = getattr(gnnguard, name)
    assert (found.__module__, found.__qualname__) == ("gnnguard", name)


@pytest.mark.parametrize(
    "module,name",
    [("extensions", "neighbor_sampler"), ("datapipes", "find_dps"), ("datapipes", "Prefetcher")],
)
def test_the_stand_ins_own_functions(module, name):
    require("torch", "2.1")
    assert pickle.loads(f"cgnnguard.standins.{module}\n{name}\n.".encode()).__name__ == name


def test_an_allow_list_takes_an_old_name(tmp_path, monkeypatch):
    require("torch", "2.6")
    with monkeypatch.context() as patch:
        patch.setattr(ops.scatter, "__module__", "gnnguard.ops._scatter")
        torch.save(ops.scatter, tmp_path / "old.pt")
    with torch.serialization.safe_globals([(ops.scatter, "gnnguard.ops._scatter.scatter")]):
        assert torch.load(tmp_path / "old.pt", weights_only=True) is ops.scatter


def test_each_op_still_takes_the_calls_of_its_first_schema():
    torch = require("torch", "2.4")
    require("gnnguard.ops")
    for line in (FOLDER / "schemas_v1.txt").read_text().splitlines():
        old = torch._C.parse_schema(line)
        found = torch._C._jit_get_schemas_for_operator(old.name)
        assert any(now.is_backward_compatible_with(old) for now in found), line
