"""The kernels' disk cache, where it cannot be written, is damaged, or is out of date."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, require, run_code

import gnnguard

pytestmark = pytest.mark.tooling
require("torch", "1.8")

CODE = """
    import gnnguard.ops, torch
    from gnnguard.kernels.cpu import scan
    print(int(gnnguard.ops.nearest(torch.ones(1), torch.arange(3.0))), len(scan.k_nearest.stats.cache_hits))
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, which a Python that starts in `tmp_path` imports."""
    package = tmp_path / "gnnguard"
    shutil.copytree(
        Path(gnnguard.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(ROOT / "compat_matrix.yaml", package)
    return package


def test_kernels_compile_once_and_need_no_writable_folder(tmp_path, package):
    # A file in the folder's place stops root too, which permissions would not.
    blocked = package / "kernels" / "cpu" / "__pycache__"
    blocked.touch()

    def run(home):
        env = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": None}
        return run_code(CODE, cwd=tmp_path, **env).stdout.split()

    assert run(blocked) == ["1", "0"]
    assert [run(tmp_path / "home") for _ in range(2)] == [["1", "0"], ["1", "1"]]


def test_an_edit_to_a_helper_or_a_damaged_file_compiles_anew(tmp_path, package):
    def run():
        result = run_code(CODE, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        return [*result.stdout.split(), result.stderr.count("GuardWarning: ")]

    assert [run(), run()] == [["1", "0", 0], ["1", "1", 0]]
    with (package / "kernels" / "cpu" / "heap.py").open("a") as helpers:
        helpers.write("# edited\n")
    assert run() == ["1", "0", 0]
    for pattern, damage in (
        ("*.nbi", lambda _: b""),
        ("*.nbc", lambda old: old[:-999] + old[-999:][::-1]),
    ):
        for file in (tmp_path / "cache").rglob(pattern):
            file.write_bytes(damage(file.read_bytes()))
        assert run() == ["1", "0", 1]
    assert run() == ["1", "1", 0]


def test_a_full_disk_costs_one_warning(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    result = run_code(
        f"    {limit}{CODE}", NUMBA_CACHE_DIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1"
    )
    assert result.stdout.split() == ["1", "0"] and result.stderr.count("GuardWarning: ") == 1
