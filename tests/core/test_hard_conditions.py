"""gnnguard's own machinery never ends a program that would work without it."""

import os
import signal
import subprocess
import sys
from unittest import mock

import pytest
from support import python, require, run_code, write

import gnnguard
from gnnguard.core.ledger import Ledger

pytestmark = pytest.mark.tooling
torch = require("torch", "1.13")


@pytest.mark.parametrize("mocked", ["dgl", "torch_scatter", "torch_geometric"])
def test_a_library_replaced_by_a_mock(mocked):
    require("torch_geometric")
    code = f"""
        import sys, unittest.mock
        sys.modules[{mocked!r}] = unittest.mock.MagicMock()
        import gnnguard, torch_geometric
        print(sum(row.state == "failed" for row in gnnguard.status()))
    """
    result = run_code(code)
    assert result.stdout == "0\n" and "GuardWarning" not in result.stderr


def test_a_numba_that_will_not_import():
    code = """
        import sys
        sys.modules["numba"] = None
        import gnnguard.ops as ops, torch
        x = torch.tensor([0.0, 1.0, 3.0])
        print(ops.knn_graph(x, 1)[0].tolist(), ops.fps(x, random_start=False).tolist())
    """
    result = run_code(code)
    assert result.stdout == "[1, 0, 1] [0, 2]\n" and result.stderr.count("GuardWarning: ") == 1


def test_a_torch_without_its_numpy_bridge():
    pyg, missing = require("torch_geometric", "2.3.1"), RuntimeError("Numpy is not available")
    data = pyg.data.Data(x=torch.rand(2, 2), edge_index=torch.tensor([[0], [1]]))
    with mock.patch.object(torch.Tensor, "numpy", side_effect=missing), mock.patch.object(
        torch, "from_numpy", side_effect=missing
    ):
        batch = pyg.data.Batch.from_data_list([data] * 150)
        edges = pyg.nn.knn_graph(batch.x, 1, batch.batch)
        assert pyg.nn.GCNConv(2, 3)(batch.x, edges).shape == (300, 3)


def test_a_fork_while_another_thread_compiles():
    code = """
        import os, signal, threading, time, torch
        from gnnguard import ops
        from numba.core.compiler_lock import global_compiler_lock
        compiling = threading.Event()

        def compile_for_a_while():
            with global_compiler_lock:
                compiling.set()
                time.sleep(1)

        threading.Thread(target=compile_for_a_while).start()
        compiling.wait()
        if os.fork() == 0:
            signal.alarm(300)
            os._exit(ops.knn_graph(torch.rand(9, 3), 2).size(1))
        print(os.WEXITSTATUS(os.wait()[1]))
    """
    assert run_code(code).stdout == "18\n"


@pytest.mark.parametrize("call", ["knn_graph(x, 4)", "fps(x, ratio=0.9)"])
def test_ctrl_c_gets_through_a_kernel_that_would_take_an_hour(call):
    code = f"""
        import signal, torch
        from gnnguard import ops
        torch.set_num_threads(1)
        x = torch.rand(300, 32)
        ops.{call}
        x = torch.rand(1_500_000, 32)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(3)
        try:
            ops.{call}
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_code(code).stdout == "interrupted\n"


def test_ctrl_c_while_patching():
    require("torch_geometric.nn")
    states = [row.state for row in gnnguard.status()]
    gnnguard.disable()
    with pytest.raises(KeyboardInterrupt), mock.patch.object(
        Ledger, "wrap", side_effect=KeyboardInterrupt
    ):
        gnnguard.enable()
    gnnguard.enable()
    assert [row.state for row in gnnguard.status()] == states


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGUSR1", "SIGKILL"])
def test_a_signal_to_run_report_reaches_the_program_once(tmp_path, name):
    code = f"""
        import os, signal, sys
        if {name!r} != "SIGKILL":  # no print, since the signal may come inside the one below
            signal.signal(signal.{name}, lambda *_: os.write(1, b"signalled\\n"))
        print("ready", flush=True)
        sys.stdin.read()
    """
    command = [
        sys.executable,
        "-m",
        "gnnguard",
        "run",
        "--report",
        write(tmp_path / "wait.py", code),
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as run:
        assert run.stdout.readline() == "ready\n"
        os.kill(run.pid, getattr(signal, name))
        output, report = run.communicate(timeout=300)
    assert (output, run.returncode) == (("", -9) if name == "SIGKILL" else ("signalled\n", 0))
    assert report == "gnnguard stepped in: never.\n"


@pytest.mark.parametrize(
    "step",
    [
        "os.closerange(3, 256)",
        "os.closerange(3, 256); early = open('early', 'w'); os.fork() and os._exit(os.wait()[1])",
        "sys.argv[1:] or os.execv(sys.executable, [sys.executable, *sys.argv, 'again'])",
    ],
)
def test_run_report_leaves_the_programs_files_alone_and_reports_once_at_the_end(tmp_path, step):
    code = f"""
        import os, sys, time
        {step}
        file = globals().get("early") or open("early", "w")
        file.write("result")
        time.sleep(0.3)
        print("done", file=sys.stderr)
    """
    script = write(tmp_path / "daemon.py", code)
    result = python("-m", "gnnguard", "run", "--report", script, cwd=tmp_path)
    assert (tmp_path / "early").read_text() == "result"
    assert result.stderr == "done\ngnnguard stepped in: never.\n"


def test_a_watched_librarys_spec_can_be_copied():
    require("torch_geometric")
    code = """
        import copy, importlib.util, pickle, gnnguard
        spec = importlib.util.find_spec("torch_geometric")
        print(type(copy.deepcopy(spec).loader).__name__, b"gnnguard.core" in pickle.dumps(spec))
    """
    assert run_code(code).stdout.split() == ["SourceFileLoader", "False"]


def test_usage_errors_are_status_two_without_a_traceback(tmp_path):
    write(tmp_path / "quits.py", "raise SystemExit(0)")
    for result in (
        python("-m", "gnnguard", "check", "quits:dataset", cwd=tmp_path, check=False),
        python("-m", "gnnguard", "doctor", check=False, GNNGUARD_SKIP="nope"),
    ):
        assert result.returncode == 2 and "Traceback" not in result.stderr
