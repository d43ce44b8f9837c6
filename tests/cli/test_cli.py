import json
import re
import signal

import pytest
from commands import gnnguard
from support import python, require, search_path, write

pytestmark = pytest.mark.tooling
SHOW = """
    import sys
    settings = sys.modules["gnnguard.core.settings"]
    print(__name__, sys.argv[1:], settings.active.strict)
    sys.exit(7)
"""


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
