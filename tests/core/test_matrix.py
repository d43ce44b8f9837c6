import copy
import importlib
import json
import os
import re
import runpy

import pytest
import yaml
from packaging.version import Version
from support import ROOT, python, refused, require, row, run_code

import gnnguard
from gnnguard.core import matrix
from gnnguard.core.ledger import Ledger
from gnnguard.core.patch import Patch

TEXT = (ROOT / "compat_matrix.yaml").read_text()
DOCUMENT = yaml.safe_load(TEXT)


def test_reproducers_pass_patched_and_fail_bare_where_the_matrix_says():
    report = json.loads(python("-m", "gnnguard", "verify", "--json", check=False).stdout)
    assert [result for result in report["results"] if result["patched"] != "right"] == []
    failing = {result["id"] for result in report["results"] if result["bare"] != "right"}
    assert failing
    stack = os.environ.get("GNNGUARD_STACK")  # set by nox
    if stack:
        assert failing == {p.id for p in matrix.load().patches.values() if stack in p.fails_on}


def test_each_patch_that_a_cpu_can_show_fails_bare_on_some_stack():
    patches = matrix.load().patches.values()
    assert [patch.id for patch in patches if patch.when.covers("cpu") and not patch.fails_on] == []


def test_each_patch_file_has_an_entry():
    files = (ROOT / "gnnguard" / "patches").glob("*/[!_]*.py")
    files = [file for file in files if file.parent.name not in ("old_files", "old_spellings")]
    assert {f"{file.parent.name}.{file.stem}" for file in files} == set(matrix.load().patches)


def test_no_patch_fails_to_apply_here():
    for library in ("torch_geometric.nn", "torch_geometric.transforms", "dgl", "dgl.graphbolt"):
        try:
            importlib.import_module(library)
        except (ImportError, OSError):
            continue
    states = {row.id: row.state for row in gnnguard.status()}
    assert "applied" in states.values() and "failed" not in states.values(), gnnguard.status()


def test_a_target_may_be_absent_only_before_its_first_release_or_after_the_last_known(monkeypatch):
    require("torch_geometric")

    def apply(since):
        patch = Patch("gnnguard.patches.pyg.nearest")
        patch.wraps("torch_geometric.nn:misspelt", since=since)(print)
        patch.apply(matrix.load().patches["pyg.nearest"], Ledger())

    apply("99")
    for since in (None, "1.0"):
        with pytest.raises(LookupError, match="misspelt does not exist"):
            apply(since)
    monkeypatch.setitem(matrix.load().tested, "torch_geometric", Version("1.0"))
    apply("1.0")


@pytest.mark.skipif(
    os.environ.get("GNNGUARD_STACK") not in ("pip", "pip-pyg2.7", "torch2.3"),
    reason="three stacks have every patch's needs between them",
)
def test_each_patch_works_with_nothing_but_what_it_needs():
    code = """
        from gnnguard.cli import verify
        from gnnguard.core import matrix
        patches, context = matrix.load().patches, verify._process_context()
        for patch in patches.values():
            others = sorted(patches.keys() - {patch.id, *patch.needs})
            print(patch.id, verify._in_subprocess(context, patch.id, others))
    """
    lines = run_code(code, GNNGUARD_DISABLE="1").stdout.splitlines()
    outcomes = dict(line.split(" ", 1) for line in lines)
    assert "right" in outcomes.values() and len(outcomes) == len(matrix.load().patches)
    excused = re.compile(
        "right$|not applicable: (?!.*cannot be imported: (?!.*named '(dgl|torch_)))"
    )
    assert {id: text for id, text in outcomes.items() if not excused.match(text)} == {}


@pytest.mark.skipif(os.environ.get("GNNGUARD_STACK") != "pip", reason="needs a DGL that fails bare")
def test_an_import_that_fails_names_a_need_that_is_left_out():
    errors = run_code("import gnnguard, dgl", check=False, GNNGUARD_ONLY="dgl.min_max").stderr
    assert "dgl.min_max may need dgl.graphbolt_library, which is not listed in only" in errors


def test_status_names_a_need_that_is_left_out():
    require("torch_geometric", "2.4")
    gnnguard.enable(skip="pyg.point_ops")
    assert "may need pyg.point_ops, which is listed in skip" in row("pyg.node2vec_walks").reason
    gnnguard.enable()
    assert "need" not in row("pyg.node2vec_walks").reason


@pytest.mark.parametrize(
    "change,message",
    [
        ({"kind": "fixx"}, "kind: unknown value 'fixx'; did you mean 'fix'"),
        ({"when": {"torch": "about 2"}}, "when: torch: Invalid specifier"),
        ({"when": {"torch": 2.1}}, "when: torch: expected quoted text"),
        ({"when": {"pytorch": ">=2"}}, "when: unknown key 'pytorch'; did you mean 'torch'"),
        ({"when": {"devices": ["gpu"]}}, "when: devices: unknown value 'gpu'"),
        ({"fails_on": ["torch0.4"]}, "fails_on: unknown value 'torch0.4'"),
        ({"needs": ["pyg.points"]}, "needs: unknown value 'pyg.points'; did you mean"),
        ({"cases": None}, "cases: expected a mapping"),
        ({"lnik": ""}, "unknown key 'lnik'"),
    ],
)
def test_errors_name_the_entry(change, message):
    document = copy.deepcopy(DOCUMENT)
    document["patches"]["pyg.nearest"].update(change)
    with refused(f"compat_matrix.yaml: patch pyg.nearest: {message}"):
        matrix.parse(yaml.safe_dump(document))


def test_duplicates_and_syntax_errors():
    with refused("'pyg.nearest' appears twice"):
        matrix.parse(TEXT.replace("  cluster.nearest:", "  pyg.nearest:"))
    with refused("syntax"):
        matrix.parse("patches: [")


def test_a_file_saved_on_windows_reads_the_same():
    for encoding in ("utf-8-sig", "utf-16"):
        assert matrix.parse(TEXT.replace("\n", "\r\n").encode(encoding)) == matrix.parse(TEXT)


def test_the_docs_page_is_current():
    tool = runpy.run_path(str(ROOT / "tools" / "patch_docs.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["render"](), "run tools/patch_docs.py"
