"""The mechanism behind the tables of old names, and the tables against the real releases."""

import csv
import os

import pytest
import torch
from support import ROOT, older, python, require, run_code, write

import gnnguard

on_pip = pytest.mark.skipif(
    os.environ.get("GNNGUARD_STACK", "pip") != "pip", reason="one is enough"
)


@on_pip
@pytest.mark.parametrize("library", ["torch_geometric", "torch_scatter", "dgl"])
def test_every_difference_from_the_old_releases_has_an_answer(library):
    from gnnguard.core import matrix, versions

    require(library)
    if library != "dgl" and versions.of(library) != matrix.load().tested[library]:
        pytest.skip("the table is for the tested release")
    assert python(ROOT / "tools" / "old_releases" / "gaps.py", library).stdout == ""


def test_the_tables_are_well_formed():
    for path in (ROOT / "gnnguard" / "patches").glob("*/old_names.csv"):
        heading, *rows = csv.reader(path.read_text().splitlines())
        assert {len(row) for row in rows} == {len(heading)}
        assert len({row[0] for row in rows}) == len(rows)


PROBES = """
    import contextlib, importlib.util, inspect, sys
    from torch_geometric import nn, utils

    conv = nn.GCNConv(1, 1)
    print(hasattr(utils, "scatter_"), getattr(utils, "scatter_", None), "scatter_" in dir(utils))
    print(hasattr(conv, "weight"), hasattr(nn.GCNConv, "norm"), "weight" in dir(conv))
    print(importlib.util.find_spec("torch_geometric.read"))
    print(inspect.signature(utils.add_self_loops), inspect.getfullargspec(utils.softmax))
    try:
        from torch_geometric.utils import scatter_
    except ImportError as error:
        print(error)
    try:
        import torch_geometric.read
    except:
        print("absent")
    with contextlib.suppress(AttributeError):
        print(conv.weight)
    try:
        nn.inits.zeros(tensor=conv.bias)
    except TypeError as error:
        print(error)
"""


def test_code_that_probes_gets_upstreams_answers(tmp_path, capsys):
    import runpy

    from support import bare

    require("torch_geometric", "2.3.1")
    script = str(write(tmp_path / "probes.py", PROBES))
    bare(lambda: runpy.run_path(script))
    theirs = capsys.readouterr().out
    runpy.run_path(script)
    assert capsys.readouterr().out == theirs and "absent" in theirs


def test_a_handler_that_gives_up_or_guards_a_whole_job_is_no_probe():
    utils = require("torch_geometric.utils", "2.3.1")
    try:
        from torch_geometric.utils import scatter_
    except ImportError:
        raise SystemExit("install PyG") from None
    try:
        for _ in range(2):
            found = utils.scatter_
    except Exception:
        found = None
    assert found is scatter_


def test_disable_takes_the_old_names_away():
    utils = require("torch_geometric.utils", "2.3.1")
    assert utils.accuracy(torch.ones(2), torch.ones(2)) == 1
    gnnguard.disable()
    assert "__getattr__" not in vars(utils)


@on_pip
def test_the_report_lists_old_spellings_and_strict_mode_takes_them(tmp_path):
    require("torch_geometric", "2.3.1")
    code = "import numpy\nfrom torch_geometric.nn import PointConv\nnumpy.int\n"
    script = write(tmp_path / "old.py", code)
    report = python("-m", "gnnguard", "run", "--strict", "--report", script, GNNGUARD_OLD_NUMPY="1")
    rows = [line.split() for line in report.stderr.partition("Old spellings:")[2].splitlines()]
    assert [f"{script}:2", "torch_geometric.nn.PointConv", "PointNetConv"] in rows
    assert [f"{script}:3", "np.int", "int"] in rows


def test_torch_scatter_starts_from_the_fill_value():
    scatter = require("torch_scatter")
    if not older("torch_scatter", "2") and older("torch_scatter", "2.1"):
        pytest.skip("neither the old release, nor one that gnnguard extends")
    from torch_scatter.add import scatter_add

    x, index = torch.tensor([2.0, 4.0]), torch.tensor([0, 0])
    assert scatter_add(x, index, 0, None, 2, 1).tolist() == [7, 1]
    assert scatter.scatter_sub(x, index, dim_size=2, fill_value=1).tolist() == [-5, 1]
    assert scatter.scatter_div(x, index, dim_size=2).tolist() == [1 / 8, 1]
    assert scatter.scatter_mean(x, index, dim_size=2, fill_value=2).tolist() == [4, 2]
    values, places = scatter.scatter_max(x, index, dim_size=2, fill_value=-9)
    assert (values.tolist(), places.tolist()) == ([4, -9], [1, -1])


def test_numpys_aliases_come_back_on_request_only(tmp_path):
    import numpy

    from gnnguard.core.old_numpy import ALIASES

    if int(numpy.__version__[0]) < 2:
        pytest.skip("this NumPy has most of them")
    with gnnguard.enable(old_numpy=True):
        assert numpy.int is int and numpy.math.pi == numpy.pi and not hasattr(numpy, "int")
        assert None not in [getattr(numpy, name) for name in ALIASES]
    assert run_code("import gnnguard, numpy; numpy.int", check=False).returncode == 1
    script = write(tmp_path / "old.py", "import numpy; numpy.float_")
    advice = python("-m", "gnnguard", "run", script, check=False)
    assert "removed np.float_. Set GNNGUARD_OLD_NUMPY=1" in advice.stderr
