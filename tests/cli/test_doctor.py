import json
import os
import re
import shlex

import pytest
from commands import PYG_ALONE, WITHOUT_TORCH, Installation, gnnguard
from support import ROOT, require, search_path, write

from gnnguard.cli import doctor_report, problems, remedies
from gnnguard.cli.probe import failure
from gnnguard.core.libraries import LIBRARIES

pytestmark = pytest.mark.tooling
MISMATCH = "import torch; raise OSError('_version_cpu.so: undefined symbol: _ZN3c10')"


def commands_in(result):
    return [line.strip() for line in result.stdout.splitlines() if line.startswith("    ")]


def pip_of(installation):
    return f"{shlex.quote(str(installation.python))} -m pip"


def findings(torch="2.3.1", **libraries):
    """A diagnosis in which torch and numba work, and what is not named is missing."""
    found = {name: {"state": "missing"} for name in [*LIBRARIES, "triton"]}
    found["torch"] = {"state": "ok", "version": torch, "build": "CPU"}
    found.update({"numba": {"state": "ok"}, **libraries})
    found = {name: {"with_gnnguard": each["state"], **each} for name, each in found.items()}
    return {"gnnguard": "1", "python": "3", "libraries": found, "faults": [], "devices": []}


def test_a_healthy_install_fits_one_screen():
    require("torch_geometric")
    result = gnnguard("doctor")
    lines = result.stdout.splitlines()
    assert result.returncode == 0 and lines[0].startswith("Nothing is wrong")
    assert len(lines) <= 24 and "--verbose" in result.stdout
    assert max(len(line) for line in lines if " -m pip " not in line) <= 100


def test_verbose_lists_each_patch_and_what_is_absent(tmp_path):
    require("torch_geometric", "2.3.1")
    result = Installation(tmp_path, PYG_ALONE).gnnguard("doctor", "--verbose")
    assert result.returncode == 0 and result.stdout.startswith("Nothing is wrong")
    assert "pyg.layer_input (applied)\n    without: " in result.stdout
    assert re.search(r"torch_scatter +missing +stand-in", result.stdout)
    assert "dgl, for DGL:" in result.stdout


def test_a_machine_with_every_library_and_eight_cards_fits_one_screen():
    diagnosis = findings(**{name: {"state": "ok"} for name in [*LIBRARIES, "triton"]})
    card = {"hardware": "a card", "kernels": "Triton", "reason": "", "dgl": {"outcome": "right"}}
    diagnosis["devices"] = [{**card, "device": f"cuda:{index}"} for index in range(8)]
    text = doctor_report.rendered({**diagnosis, "problems": [], "missing": []}, verbose=False)
    assert len(text.splitlines()) <= 24 and "Kernels on cuda:0 to cuda:7" in text


def test_it_says_what_to_install_where_there_is_nothing(tmp_path):
    installation = Installation(tmp_path, WITHOUT_TORCH)
    result = installation.gnnguard("doctor")
    assert result.returncode == 0 and "torch is not installed" in result.stdout
    torch, pyg, dgl = commands_in(result)
    assert torch == f"{pip_of(installation)} install torch"
    assert pyg.endswith("install torch-geometric") and " dgl" in dgl


def test_json_keeps_the_released_keys(tmp_path):
    found = json.loads(Installation(tmp_path, WITHOUT_TORCH).gnnguard("doctor", "--json").stdout)
    assert found.keys() >= {"gnnguard", "python", "libraries", "faults", "kernels", "missing"}
    assert found["libraries"]["torch"] == {"state": "missing", "with_gnnguard": "missing"}
    assert found["missing"][0].keys() == {"library", "needed_for", "command"}
    assert [each["problem"] for each in found["problems"]] == ["torch is not installed."]


def test_a_broken_extension_comes_first_with_its_remedy(tmp_path):
    torch = require("torch", "1.13")
    installation = Installation(tmp_path, (*PYG_ALONE, "torch_geometric"))
    write(installation.packages / "torch_scatter.py", MISMATCH)
    result = installation.gnnguard("doctor")
    verdict, problem = result.stdout.split("\n\n")[:2]
    assert verdict.startswith("1 problem") and result.returncode == 0  # the stand-in serves
    assert f"another torch than {torch.__version__}" in " ".join(problem.split())
    assert problem.endswith(f"\n    {pip_of(installation)} uninstall -y torch_scatter")


def test_an_extension_that_kills_pyg_is_one_problem(tmp_path):
    require("torch_geometric", "2.3.1")
    installation = Installation(tmp_path, PYG_ALONE)
    write(installation.packages / "torch_sparse.py", "import os; os.abort()")
    result = installation.gnnguard("doctor")
    assert result.returncode == 1 and "also stops torch_geometric" in " ".join(
        result.stdout.split()
    )
    assert commands_in(result)[0] == f"{pip_of(installation)} uninstall -y torch_sparse"
    assert result.stdout.startswith("1 problem")


def test_a_broken_torch_is_not_blamed_on_another_torch(tmp_path):
    installation = Installation(tmp_path, WITHOUT_TORCH)
    write(installation.packages / "torch.py", "raise ImportError('libcudnn.so.9: not found')")
    result = installation.gnnguard("doctor")
    assert "torch is installed but cannot be loaded (ImportError: libcudnn" in result.stdout
    assert result.returncode == 1 and commands_in(result)[0].endswith("--force-reinstall torch")


def test_it_says_that_gnnguard_is_turned_off(tmp_path):
    result = Installation(tmp_path, WITHOUT_TORCH).gnnguard("doctor", GNNGUARD_DISABLE="1")
    assert commands_in(result)[0] == "unset GNNGUARD_DISABLE"


def test_a_closed_pipe_gives_no_traceback(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = Installation(tmp_path, WITHOUT_TORCH).gnnguard("doctor", stdout=writer)
    os.close(writer)
    assert result.returncode == 141 and "Error" not in result.stderr


def test_an_old_pyg_gets_the_extension_that_it_lacks(monkeypatch):
    monkeypatch.setattr(remedies, "is_installed", lambda name: False)
    pyg = failure("broken", "No module named 'torch_sparse'", "torch_sparse")
    (found,) = problems.find(findings("1.10.2", torch_geometric=pyg))
    assert "install torch_sparse" in found.command and "torch-1.10.0+cpu.html" in found.command


def test_an_extension_without_a_stand_in_on_this_torch_is_reinstalled():
    broken = failure("broken", "torch_sparse/_version_cpu.so: undefined symbol.")
    (found,) = problems.find(findings("1.10.2", torch_geometric=broken, torch_sparse=broken))
    assert "also stops torch_geometric" in found.problem
    assert "--force-reinstall torch_sparse" in found.command


@pytest.mark.parametrize("has_wheel", [True, False])
def test_dgl_is_installed_from_a_wheel_that_exists(has_wheel, monkeypatch):
    monkeypatch.setattr(remedies, "_FIRST_PYTHON_WITHOUT_DGL", (9 if has_wheel else 3, 0))
    command = remedies.to_get("dgl", findings()["libraries"])
    assert ("--python-version 3.12" in command) != has_wheel


def test_doctor_says_why_a_device_gets_plain_torch(tmp_path):
    require("torch", "1.8")
    write(tmp_path / "numba.py", "raise ImportError('needs another NumPy')")
    result = gnnguard("doctor", PYTHONPATH=search_path(tmp_path))
    assert re.search(r"cpu \(.*\): torch ops; numba cannot run.*another NumPy", result.stdout)


def test_doctor_does_not_call_a_library_broken_that_is_only_missing():
    require("torch")
    result = gnnguard("doctor", "--json", GNNGUARD_SKIP="spline.stand_in")
    found = json.loads(result.stdout)["libraries"]["torch_spline_conv"]
    assert result.returncode == 0 and found["with_gnnguard"] == found["state"]


def test_doctor_reports_a_crash_as_a_finding(tmp_path):
    require("torch_geometric")
    write(
        tmp_path / "pyg_lib.py",
        "import os, sys\nif 'torch_geometric' not in sys.modules: os.abort()\nraise ImportError",
    )
    result = gnnguard("doctor", "--json", PYTHONPATH=search_path(tmp_path))
    found = json.loads(result.stdout)
    assert result.returncode == 1 and "SIGABRT" in found["libraries"]["pyg_lib"]["problem"]
    assert found["libraries"]["torch"]["state"] == "ok" and found["kernels"]["cpu"] == "numba"
    assert found["libraries"]["numba"]["state"] == "ok"
    assert "pyg.layer_input" in [fault["id"] for fault in found["faults"]]
    assert any(
        "pip install --force-reinstall pyg_lib" in item["command"] for item in found["missing"]
    )


_SIMULATED_CARD = """
    import sys
    if {{"gnnguard.cli.devices", "gnnguard.cli.dgl_training"}} & set(sys.orig_argv):
        sys.path.insert(0, {tests!r})
        import gnnguard, fake_device, torch
        if "gnnguard.cli.devices" in sys.orig_argv:
            torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 1
            torch.cuda.get_device_capability = lambda index: (12, 0)
            torch.cuda.get_device_name = lambda index: "a card"
        else:
            import dgl
            if {cuda_build}:
                dgl._ffi.function.register_func("device_api.cuda", lambda: None)
                sys.modules["gnnguard.patches.dgl.devices.contexts"].is_cuda_build.cache_clear()
        simulation = fake_device.simulate()
        simulation.__enter__().triton = False
"""


@pytest.mark.parametrize(
    "cuda_build,words",
    [(False, "trains as on the CPU"), (True, r"CUDA build of DGL fails .* CPU wheel .* install")],
)
def test_doctor_tries_dgl_on_a_card(tmp_path, cuda_build, words):
    require("torch", "2.7")
    require("dgl", "1.1.3")
    program = _SIMULATED_CARD.format(tests=str(ROOT / "tests"), cuda_build=cuda_build)
    write(tmp_path / "sitecustomize.py", program)
    result = gnnguard("doctor", PYTHONPATH=search_path(tmp_path))
    assert re.search(f"On cuda:0, .*{words}", " ".join(result.stdout.split()))
    assert result.returncode == cuda_build
