"""The rules of docs/architecture.md that a tool can hold."""

import ast
import re

import pytest
from support import ROOT, require, run_code

pytestmark = pytest.mark.tooling
SOURCES = sorted((ROOT / "gnnguard").rglob("*.py"))


def test_imports_point_one_way_without_a_cycle_and_only_graph_calls_kernels():
    require("importlinter")
    code = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    assert "3 kept, 0 broken" in run_code(code, cwd=ROOT).stdout


def test_no_private_module_or_name_is_imported_across_packages():
    crossings = []
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level > 0:
                module = node.module.split(".") if node.module else []
                folder = path.parents[node.level - 1]
                for name in node.names:
                    parts = [*module, name.name]
                    private = [i for i, part in enumerate(parts) if re.match("_[^_]", part)]
                    if any(folder.joinpath(*parts[:i]) != path.parent for i in private):
                        crossings.append(f"{path.relative_to(ROOT)}: {'.'.join(parts)}")
    assert crossings == []


def signatures(path):
    """Of the public functions, without their bodies."""
    functions = [n for n in ast.parse(path.read_text()).body if isinstance(n, ast.FunctionDef)]
    return {f.name: (ast.dump(f.args), ast.dump(f.returns)) for f in functions}


@pytest.mark.parametrize(
    "module", ["farthest", "graphs", "groups", "neighbours", "pick", "products", "segments"]
)
def test_each_back_end_has_the_declared_signatures(module):
    folder = ROOT / "gnnguard" / "kernels"
    declared = signatures(folder / f"{module}.py")
    assert declared.items() <= signatures(folder / "reference" / f"{module}.py").items()
    for path in folder.glob(f"*/{module}.py"):
        found = signatures(path)
        shared = found.keys() & declared.keys()
        assert all(found[name] == declared[name] for name in shared), path
        if path.parent.name == "cuda":  # one without a trial would never run
            assert all(
                f'"{module}.{name}"' in (folder / "trials.py").read_text() for name in shared
            )


def test_only_the_router_reads_the_kernels_setting():
    readers = [path.name for path in SOURCES if "active.kernels" in path.read_text()]
    assert readers == ["router.py"]


def test_each_patch_that_rebinds_globals_declares_them():
    for path in (ROOT / "gnnguard" / "patches").rglob("*.py"):
        text = path.read_text()
        calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
        declared = {
            name
            for call in calls
            for keyword in call.keywords
            if keyword.arg == "rebinds"
            for name in ast.literal_eval(keyword.value)
        }
        for call in calls:
            if getattr(call.func, "id", None) == "with_globals":
                # Every function has `__builtins__` without naming it, so none can declare that.
                replaced = {keyword.arg for keyword in call.keywords} - {None, "__builtins__"}
                assert replaced <= declared, path
