import os
import signal

import pytest
from support import python, require, write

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
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    assert gnnguard("run", script, PYTHONPATH=path).stdout == "theirs\n"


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
    assert result.returncode == 0 and "[1/1] pyg.edge_conv_no_edges" in result.stderr
    assert (
        "cannot reshape" in result.stdout and "1 fail without gnnguard, 0 with it" in result.stdout
    )


def test_verify_fails_if_a_patched_run_is_wrong(tmp_path):
    require("torch_geometric")
    write(tmp_path / "sitecustomize.py", "import os, torch; torch.equal = lambda *_: os.abort()")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    result = gnnguard("verify", "pyg.edge_conv_no_edges", PYTHONPATH=path)
    assert result.returncode == 1 and "crashes: SIGABRT" in result.stdout
