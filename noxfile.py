"""One session per stack of compat_matrix.yaml: `nox --list`, then `nox -s torch2.3`."""

import os
import sys
import tempfile
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent / "tools"))
import stacks

nox.options.sessions = list(stacks.STACKS)  # `upstream` needs arguments

# Tests marked `tooling` do not depend on upstream's version: the oldest Python and the newest do.
TOOLING_STACKS = ("torch1.1", "pip")


def test_on_stack(session: nox.Session) -> None:
    """Build the stack if it is not cached, and test gnnguard's wheel on it."""
    python = stacks.build(session.name)
    selection = [] if session.name in TOOLING_STACKS else ["-m", "not tooling"]
    with tempfile.TemporaryDirectory() as scratch:
        session.run(
            sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, stacks.ROOT
        )
        wheel = next(Path(scratch).glob("*.whl"))
        session.run(python, "-m", "pip", "install", "-q", "--no-deps", "--force-reinstall", wheel)
        with session.chdir(scratch):  # away from the checkout, so that the wheel is what runs
            arguments = ["-q", *selection, stacks.ROOT / "tests", *session.posargs]
            session.run(python, "-m", "pytest", *arguments, env={"GNNGUARD_STACK": session.name})


@nox.session(python=False)
def upstream(session: nox.Session) -> None:
    """Run a suite of upstream's bare and guarded: `-- SUITE CHECKOUT`, on the pip stack.

    GNNGUARD_PYTHON names another interpreter, which has to have the library installed.
    """
    python = os.environ.get("GNNGUARD_PYTHON") or stacks.build("pip")
    session.run(python, "-m", "pip", "install", "-q", "pytest", "pytest-timeout", "pytest-xdist")
    session.run(python, "-m", "pip", "install", "-q", "--no-deps", "--force-reinstall", stacks.ROOT)
    session.run(python, stacks.ROOT / "tools" / "upstream_suites.py", *session.posargs)


for name in stacks.STACKS:
    nox.session(test_on_stack, name=name, python=False)
