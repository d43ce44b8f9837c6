"""When the stand-ins for torch_scatter and torch_cluster appear, and what PyG makes of them."""

import os
import pickle
import pkgutil
import shutil
import sys
from pathlib import Path

import pytest
from support import require, run_code, search_path

from gnnguard.core.hooks import is_installed

require("torch", "2.1")
without_real_ones = pytest.mark.skipif(
    is_installed("torch_scatter"), reason="the real packages are installed"
)
STATE = "print(*[row.state for row in gnnguard.status() if row.id == 'scatter.stand_in'])"


def test_a_real_package_wins_and_status_tells():
    code = f"import gnnguard; {STATE}; import torch_scatter.composite, torch_scatter.utils; {STATE}"
    assert run_code(code).stdout.split() == [
        "pending",
        "skipped" if is_installed("torch_scatter") else "applied",
    ]


@without_real_ones
def test_nothing_is_on_disk_and_disable_takes_them_away():
    code = """
        import gnnguard, importlib.util
        from torch_scatter.scatter import scatter_sum
        from torch_cluster.testing import tensor
        gnnguard.disable()
        print(importlib.util.find_spec("torch_scatter"), importlib.util.find_spec("torch_cluster"))
    """
    assert run_code(code).stdout.split() == ["None", "None"]


@without_real_ones
@pytest.mark.parametrize(
    "first",
    [
        "torch_geometric, gnnguard",
        "gnnguard, torch_geometric",
        "gnnguard, torch_scatter, torch_cluster",
    ],
)
def test_pyg_gains_point_ops_and_keeps_its_reductions(first):
    require("torch_geometric")
    code = f"""
        import {first}, torch, torch_geometric.nn as nn
        from torch_geometric import typing, utils
        x, path = torch.tensor([[0.0], [1.0], [3.0]]), torch.tensor([[0, 1], [1, 0]])
        print(typing.WITH_TORCH_SCATTER, nn.knn_graph(x, 1)[0].sum().item(), len(nn.fps(x)), *nn.graclus(path).tolist())
        print(nn.voxel_grid(x, 2.0).sum().item(), len(nn.Node2Vec(path, 2, 2, 2).sample([0])[0]), utils.dropout_path(path, 1.0)[0].size(1))
    """
    assert run_code(code).stdout.split() == ["False", "2", "2", "0", "0", "1", "1", "0"]


@without_real_ones
def test_they_look_installed_and_pickle_under_upstreams_names():
    import importlib.metadata

    for name in ("torch_scatter", "torch_cluster"):
        module = require(name)
        assert importlib.metadata.version(name) == module.__version__
        assert Path(module.__file__).exists()
    from torch_scatter.scatter import broadcast, scatter_mean

    saved = pickle.dumps(scatter_mean)
    assert b"gnnguard" not in saved and pickle.loads(saved) is scatter_mean and callable(broadcast)


@without_real_ones
def test_a_scripted_reduction_loads_with_nothing_but_torch(tmp_path):
    torch, path = require("torch"), str(tmp_path / "scatter.pt")
    torch.jit.script(require("torch_scatter").scatter).save(path)
    code = f"""
        import torch
        print(torch.jit.load({path!r})(torch.arange(3.0), torch.tensor([0, 1, 1]), 0, None, None, "max").tolist())
    """
    assert run_code(code).stdout == "[0.0, 2.0]\n"


def test_a_build_for_another_torch_gives_one_warning(tmp_path):
    stacks = Path(os.environ.get("GNNGUARD_STACKS", "~/.cache/gnnguard-stacks")).expanduser()
    is_complete = (stacks / "torch2.3" / "recipe.json").exists()  # another job may be building it
    if not is_complete or sys.version_info[:2] != (3, 11) or is_installed("torch_scatter"):
        pytest.skip("needs the torch2.3 stack's build, and another torch on Python 3.11")
    build = stacks / "torch2.3/lib/python3.11/site-packages/torch_scatter"
    shutil.copytree(build, tmp_path / "torch_scatter")
    code = "import gnnguard, torch, torch_scatter; print(torch_scatter.scatter_add(torch.ones(2), torch.tensor([0, 0])).item())"
    result = run_code(code, PYTHONPATH=search_path(tmp_path))
    assert result.stdout == "2.0\n" and result.stderr.count("GuardWarning: ") == 1
    assert (
        "torch_scatter is installed but cannot be loaded: it was built for another torch"
        in result.stderr
    )


@pytest.mark.skipif(not is_installed("torch_scatter"), reason="needs the real packages")
@pytest.mark.parametrize("package", ["torch_scatter", "torch_cluster", "torch_sparse"])
def test_they_have_the_real_submodules_and_exports(package):
    from gnnguard.standins import mirror

    real, ours = require(package), mirror.mirrored(package, "0")
    found = pkgutil.walk_packages(real.__path__, f"{package}.")
    names = {info.name for info in found if "._" not in info.name} - {"torch_scatter.placeholder"}
    functions = set(real.__all__) - {"__version__", package}
    assert names == ours.keys() - {package} and functions <= set(ours[package].__all__)
    for name in functions - {"SparseTensor", "SparseStorage"}:  # these move only once installed
        theirs = getattr(real, name).__module__
        assert theirs == package or getattr(ours[package], name).__module__ == theirs
