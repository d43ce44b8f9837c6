"""One session per stack of compat_matrix.yaml: `nox --list`, then `nox -s torch2.3`."""

import os
import sys
import tempfile
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent / "tools"))
import stacks

nox.options.sessions = [*stacks.STACKS, "triton"]  # `upstream` needs arguments

# Tests marked `tooling` do not depend on upstream's version: the oldest Python and the newest do.
TOOLING_STACKS = ("torch1.1", "pip")
# Every release in the matrix's range for the CUDA kernels.
TRITONS = "2.3.1 3.0.0 3.1.0 3.2.0 3.3.0 3.3.1 3.4.0 3.5.0 3.5.1 3.6.0 3.7.0 3.7.1 3.8.0 3.9.0"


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
def triton(session: nox.Session) -> None:
    """Compile the CUDA kernels on each Triton, or on `-- RELEASE...`. Needs the test extra."""
    for release in session.posargs or TRITONS.split():
        with tempfile.TemporaryDirectory() as scratch:  # all of them would take 8 GB
            install = ["install", "-q", "--no-deps", "--no-compile", "--no-cache-dir", "--target"]
            session.run(sys.executable, "-m", "pip", *install, scratch, f"triton=={release}")
            path = os.pathsep.join([scratch, str(stacks.ROOT)])
            session.run(
                *(sys.executable, "-m", "pytest", "-q", "tests/kernels/test_triton_compiles.py"),
                env={"PYTHONPATH": path, "TRITON_CACHE_DIR": scratch, "GNNGUARD_TEST_DEAL": "1"},
            )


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
