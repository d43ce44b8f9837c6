import json
import re
from types import SimpleNamespace

import pytest
from commands import PYG_ALONE, WITHOUT_TORCH, Installation, gnnguard
from support import require, search_path, write

from gnnguard.cli import verify, verify_report

pytestmark = pytest.mark.tooling


def test_verify_prints_progress_and_a_table():
    require("torch_geometric")
    result = gnnguard("verify", "pyg.edge_conv_no_edges")
    assert result.returncode == 0 and re.search(r"Verifying: .* 0/1(?s:.*) 1/1", result.stderr)
    assert "cannot reshape" in result.stdout
    assert result.stdout.endswith("\nRight: 1 of 1 reproducer (1 only with the patch).\n")


def test_verify_fails_if_a_patched_run_is_wrong(tmp_path):
    require("torch_geometric")
    write(tmp_path / "sitecustomize.py", "import os, torch; torch.equal = lambda *_: os.abort()")
    result = gnnguard("verify", "pyg.edge_conv_no_edges", PYTHONPATH=search_path(tmp_path))
    assert result.returncode == 1 and "crashes: SIGABRT" in result.stdout
    assert result.stdout.splitlines()[-1].startswith("Wrong: pyg.edge_conv_no_edges.")


def test_no_warning_follows_the_summary_when_a_run_holds_a_semaphore(tmp_path):
    require("torch_geometric")
    program = """
        import multiprocessing.util, time, torch
        equal, locks = torch.equal, []
        def equal_with_a_lock(a, b):  # as a progress bar makes one
            locks.append(multiprocessing.RLock())
            multiprocessing.util.Finalize(None, time.sleep, (0.1,), exitpriority=1)
            return equal(a, b)
        torch.equal = equal_with_a_lock
    """
    write(tmp_path / "sitecustomize.py", program)
    result = gnnguard("verify", "pyg.edge_conv_no_edges", PYTHONPATH=search_path(tmp_path))
    assert result.returncode == 0 and "leaked" not in result.stderr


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


def test_verify_trains_a_dgl_model():
    require("torch", "2.0")
    require("dgl", "1.1.3")
    for device in json.loads(gnnguard("verify", "--kernels", "--json").stdout)["devices"]:
        assert device["dgl"]["outcome"] == "right"


def test_needs_are_followed_through_others_and_round_a_cycle():
    needs = {"a": ["b"], "b": ["c"], "c": ["a"], "d": ["a"]}
    patches = {id: SimpleNamespace(needs=each) for id, each in needs.items()}
    assert verify.needs_of("a", patches) == {"b", "c"}
    assert verify.needs_of("d", patches) == {"a", "b", "c"}


def test_without_a_patch_its_own_fault_shows_even_if_dgl_needs_others_to_import():
    require("dgl", "1.1.3")
    result = gnnguard("verify", "--json", "dgl.reduce_no_edges")
    (found,) = json.loads(result.stdout)["results"]
    assert found["without"] == "the reducer's output field does not exist"
    assert found["patched"] == "right" != found["bare"] and "dgl.torchdata" in found["needs"]
    assert result.stderr.splitlines()[-1] == "Right: 1 of 1 reproducer (1 only with the patch)."


def test_the_summary_is_one_line_however_much_is_wrong():
    results = [{"id": f"p{n}", "without": "no", "patched": "no\nno"} for n in range(50)]
    line = verify_report.summary({"results": results, "not_applicable": {}, "devices": []})
    assert line.startswith("Wrong: p0, p1, p2 and 47 more. Right: 0 of 50") and "\n" not in line


def test_nothing_installed_is_not_called_right(tmp_path):
    result = Installation(tmp_path, WITHOUT_TORCH).gnnguard("verify")
    summary = result.stdout.splitlines()[-1]
    assert summary.startswith("Nothing was verified.") and "gnnguard doctor" in summary
    assert result.returncode == 0 and "Error" not in result.stderr


def test_an_import_that_kills_the_process_fails_with_json_and_a_pointer(tmp_path):
    require("torch_geometric", "2.3.1")
    installation = Installation(tmp_path, PYG_ALONE)
    write(installation.packages / "torch_sparse.py", "import os; os.abort()")
    result = installation.gnnguard("verify", "--json", "pyg.nearest")
    assert result.returncode == 1 and json.loads(result.stdout)["results"] == []
    assert "gnnguard doctor" in result.stderr.splitlines()[-1] and "Traceback" not in result.stderr
