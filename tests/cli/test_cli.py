import collections
import json
import re
import signal

import pytest
from support import ROOT, python, require, search_path, write

from gnnguard.cli import doctor

pytestmark = pytest.mark.tooling
SHOW = """
    import sys
    settings = sys.modules["gnnguard.core.settings"]
    print(__name__, sys.argv[1:], settings.active.strict)
    sys.exit(7)
"""


def gnnguard(*arguments, **options):
    return python("-m", "gnnguard", *arguments, check=False, **options)


@pytest.mark.parametrize("program", [["show me.py"], ["-m", "show me"]])
def test_run_passes_arguments_and_keeps_the_exit_status(tmp_path, program):
    write(tmp_path / "show me.py", SHOW)
    arguments = ["--strict", "-m", "$HOME; x", "--", "-h"]
    result = gnnguard("run", *program, *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (7, f"__main__ {arguments} False\n")
    assert gnnguard("run", "--strict", *program, cwd=tmp_path).stdout == "__main__ [] True\n"


def test_run_keeps_a_fatal_signal(tmp_path):
    script = write(tmp_path / "die.py", "import os, signal; os.kill(os.getpid(), signal.SIGTERM)")
    assert gnnguard("run", script).returncode == -signal.SIGTERM


def test_run_keeps_the_environments_sitecustomize(tmp_path):
    write(tmp_path / "sitecustomize.py", "MARK = 'theirs'")
    script = write(tmp_path / "main.py", "import sys; print(sys.modules['sitecustomize'].MARK)")
    assert gnnguard("run", script, PYTHONPATH=search_path(tmp_path)).stdout == "theirs\n"


@pytest.mark.parametrize(
    "arguments,message",
    [
        (["run"], "name a script"),
        (["run", "missing.py"], "missing.py"),
        (["verify", "pyg.neerest"], "did you mean 'pyg.nearest'"),
        ([], "usage"),
    ],
)
def test_mistakes_give_a_message_and_no_traceback(arguments, message):
    result = gnnguard(*arguments)
    assert result.returncode == 2 and message in result.stderr and "Traceback" not in result.stderr


def test_verify_prints_progress_and_a_table():
    require("torch_geometric")
    result = gnnguard("verify", "pyg.edge_conv_no_edges")
    assert result.returncode == 0 and result.stderr == "Verifying: 0 of 1 done\n"
    assert "cannot reshape" in result.stdout
    assert result.stdout.endswith("\nRight: 1 of 1 reproducer (1 only with the patch).\n")


def test_verify_fails_if_a_patched_run_is_wrong(tmp_path):
    require("torch_geometric")
    write(tmp_path / "sitecustomize.py", "import os, torch; torch.equal = lambda *_: os.abort()")
    result = gnnguard("verify", "pyg.edge_conv_no_edges", PYTHONPATH=search_path(tmp_path))
    assert result.returncode == 1 and "crashes: SIGABRT" in result.stdout


def test_verify_tries_every_kernel_on_each_device():
    torch = require("torch", "2.0")
    result = gnnguard("verify", "--kernels")
    assert result.returncode == 0 and f"torch {torch.__version__}" in result.stdout
    assert re.search(r"cpu \(.*\): numba; version \d.*\n  29 of 29 kernels", result.stdout)
    assert result.stdout.count(" kernels that were tried") >= 1 + torch.cuda.device_count()


@pytest.mark.parametrize(
    "fault,outcome", [("lambda *_: False", "is wrong"), ("lambda *_: os.abort()", "SIGABRT")]
)
def test_verify_names_a_kernel_that_is_wrong_or_crashes(tmp_path, fault, outcome):
    require("torch", "2.0")
    program = f"""
        import os, torch
        equal = torch.equal
        torch.equal = lambda a, b: ({fault})() if len(a) == 1000 else equal(a, b)
    """
    write(tmp_path / "sitecustomize.py", program)
    result = gnnguard("verify", "--kernels", "--json", PYTHONPATH=search_path(tmp_path))
    trials = json.loads(result.stdout)["devices"][0]["trials"]
    assert result.returncode == 1 and outcome in trials["neighbours.k_nearest"]


def test_verify_fails_if_a_device_cannot_be_named(tmp_path):
    require("torch", "2.0")
    program = """
        import torch
        torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 1
        torch.cuda.get_device_capability = lambda index: 1 / 0
    """
    write(tmp_path / "sitecustomize.py", program)
    result = gnnguard("verify", "--kernels", PYTHONPATH=search_path(tmp_path))
    assert result.returncode == 1 and "the next device (unknown): no back end" in result.stdout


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


@pytest.mark.parametrize("has_wheel", [True, False])
def test_doctor_installs_dgl_from_a_wheel_that_exists(has_wheel, monkeypatch):
    monkeypatch.setattr(doctor, "_FIRST_PYTHON_WITHOUT_DGL", (9 if has_wheel else 3, 0))
    absent = collections.defaultdict(lambda: {"state": "missing", "with_gnnguard": "missing"})
    (command,) = (item["command"] for item in doctor._missing(absent) if item["library"] == "dgl")
    assert ("--python-version 3.12" in command) != has_wheel


def test_report_counts_the_users_lines_in_workers_too(tmp_path):
    require("torch_geometric", "2.3.1")
    program = """\
        import torch, torch_geometric.nn as nn
        class Samples(list):
            def __getitem__(self, index):
                return nn.nearest(torch.ones(1), torch.ones(1))
        list(torch.utils.data.DataLoader(Samples(range(5)), num_workers=2))
        raise SystemExit(3)
    """
    result = gnnguard("run", "--report", write(tmp_path / "train.py", program))
    assert result.returncode == 3
    assert result.stderr.splitlines()[-1].split() == [
        "pyg.nearest",
        "5",
        f"{tmp_path / 'train.py'}:4",
    ]
    assert re.search(r"why\n.*pyg.nearest +5 +nearest: whether upstream's rounding", result.stderr)


@pytest.mark.parametrize(
    "arguments,status",
    [(["good"], 0), (["lone"], 0), (["lone", "--strict"], 1), (["bad"], 1), (["absent"], 2)],
)
def test_check_has_an_exit_status_for_ci(tmp_path, arguments, status):
    require("torch_geometric", "2.3.1")
    module = """
        import torch, torch_geometric.data as data
        print("loading")
        good, lone = data.Data(x=torch.ones(1, 1)), [data.Data(x=torch.ones(0, 1))]
        def bad():
            yield data.Data(x=torch.ones(1, 1), edge_index=torch.tensor([[0], [5]]))
    """
    write(tmp_path / "graphs.py", module)
    result = gnnguard("check", f"graphs:{arguments[0]}", "--json", *arguments[1:], cwd=tmp_path)
    assert result.returncode == status and "Traceback" not in result.stderr
    assert status == 2 or len(json.loads(result.stdout)["findings"]) == (arguments != ["good"])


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


@pytest.mark.parametrize(
    "flags,expected", [([], "None"), (["--gnnguard"], "False"), (["--gnnguard=strict"], "True")]
)
def test_the_pytest_plugin_acts_only_when_asked(tmp_path, flags, expected):
    test = """
        import sys
        def test_it():
            settings = sys.modules.get("gnnguard.core.settings")
            print("strict:", settings and settings.active.strict)
    """
    write(tmp_path / "test_it.py", test)
    arguments = ["-m", "pytest", "-p", "pytest_gnnguard", "-s", *flags, "test_it.py"]
    assert (
        f"strict: {expected}"
        in python(*arguments, cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout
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
    assert re.search(f"On cuda:0, .*{words}", result.stdout) and result.returncode == cuda_build


def test_verify_trains_a_dgl_model():
    require("torch", "2.0")
    require("dgl", "1.1.3")
    for device in json.loads(gnnguard("verify", "--kernels", "--json").stdout)["devices"]:
        assert device["dgl"]["outcome"] == "right"
