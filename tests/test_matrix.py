import copy
import importlib
import json
import os
import re
import runpy

import pytest
import yaml
from support import ROOT, older, python, refused

import gnnguard
from gnnguard.core import matrix
from gnnguard.core.patch import resolve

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
    assert {f"{file.parent.name}.{file.stem}" for file in files} == set(matrix.load().patches)


def test_no_patch_fails_to_apply_here():
    for library in ("torch_geometric.nn", "torch_geometric.transforms", "dgl", "dgl.graphbolt"):
        try:
            importlib.import_module(library)
        except (ImportError, OSError):
            continue
    states = {row.id: row.state for row in gnnguard.status()}
    assert "applied" in states.values() and "failed" not in states.values(), gnnguard.status()


# The first release with each target that a patch may do without. Others are in every release.
FIRST_WITH = {
    "torch_geometric.nn:DynamicEdgeConv.message": "1.6",
    "torch_geometric.nn:MessagePassing._index_select_safe": "2.5",
    "dgl.dataloading:LaborSampler.sample_blocks": "1.0",
    "dgl.graphbolt.internal:read_edges": "2.1",
    "dgl.ops:segment_mm": "0.8",
    "dgl.ops:gather_mm": "0.8",
    "dgl.sampling:sample_labors": "1.0",
    "dgl.sampling:sample_neighbors_biased": "0.7",
    "dgl.sampling:node2vec_random_walk": "0.7",
    "dgl.sampling:global_uniform_negative_sampling": "0.8",
    "dgl.sampling.utils:EidExcluder.__call__": "0.8",
}


def test_no_optional_target_is_misspelt():
    test_no_patch_fails_to_apply_here()
    applied = [row.id for row in gnnguard.status() if row.state == "applied"]
    patches = [importlib.import_module(f"gnnguard.patches.{id}").PATCH for id in applied]
    absent = [target for patch in patches for target in patch.targets if resolve(target) is None]
    assert [t for t in absent if not older(re.split("[.:]", t)[0], FIRST_WITH.get(t, "0"))] == []


@pytest.mark.parametrize(
    "change,message",
    [
        ({"kind": "fixx"}, "kind: unknown value 'fixx'; did you mean 'fix'"),
        ({"when": {"torch": "about 2"}}, "when: torch: Invalid specifier"),
        ({"when": {"torch": 2.1}}, "when: torch: expected quoted text"),
        ({"when": {"pytorch": ">=2"}}, "when: unknown key 'pytorch'; did you mean 'torch'"),
        ({"when": {"devices": ["gpu"]}}, "when: devices: unknown value 'gpu'"),
        ({"fails_on": ["torch0.4"]}, "fails_on: unknown value 'torch0.4'"),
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
