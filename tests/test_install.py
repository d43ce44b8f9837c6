"""The kernels' disk cache, in an install that cannot be written to."""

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


def test_kernels_compile_once_and_need_no_writable_folder(tmp_path):
    package = tmp_path / "gnnguard"
    shutil.copytree(
        Path(gnnguard.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(ROOT / "compat_matrix.yaml", package)
    # A file in the folder's place stops root too, which permissions would not.
    blocked = package / "kernels" / "cpu" / "__pycache__"
    blocked.touch()

    def run(home):
        env = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": None}
        return run_code(CODE, cwd=tmp_path, **env).stdout.split()

    assert run(blocked) == ["1", "0"]
    assert [run(tmp_path / "home") for _ in range(2)] == [["1", "0"], ["1", "1"]]
