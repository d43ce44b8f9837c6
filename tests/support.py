"""Helpers shared by the tests."""

import contextlib
import importlib
import importlib.machinery
import os
import re
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy
import pytest

import gnnguard
from gnnguard.core import versions

ROOT = Path(__file__).resolve().parent.parent
NEEDED_TO_IMPORT = ["dgl.graphbolt_library", "dgl.sparse_library", "dgl.torchdata"]
REAL_GPU = pytest.param("cuda", marks=pytest.mark.cuda)
# These run the plain-torch kernels, since Triton's interpreter is too slow for most tests.
SIMULATED = [
    pytest.param(f"simulated {kind}", marks=pytest.mark.tooling) for kind in ("cuda", "mps")
]
GPUS = [REAL_GPU, pytest.param("cuda without Triton", marks=pytest.mark.cuda), *SIMULATED]
on_each_backend = pytest.mark.parametrize("backend", ["numba", "reference", *GPUS], indirect=True)


def require(module, at_least=None):
    """Import an upstream module, or skip if this stack has no usable one."""
    try:
        imported = importlib.import_module(module)
    except (ImportError, OSError) as error:
        if module.startswith("dgl") and _has_files(module):
            raise  # making DGL import is gnnguard's job
        pytest.skip(f"{module}: {error}", allow_module_level=True)
    if at_least and older(module.partition(".")[0], at_least):
        pytest.skip(f"needs {module} {at_least}", allow_module_level=True)
    return imported


def _has_files(module):
    """Whether it is installed, without running any of it."""
    package, *path = module.split(".")
    spec = importlib.machinery.PathFinder.find_spec(package)
    return spec is not None and Path(spec.origin).parent.joinpath(*path).exists()


def older(library, version):
    return versions.of(library).release < tuple(map(int, version.split(".")))


def python(*arguments, check=True, cwd=None, **env):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=1200,
        cwd=cwd,
        env={key: value for key, value in {**os.environ, **env}.items() if value is not None},
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def run_code(code, **options):
    return python("-c", textwrap.dedent(code), **options)


def search_path(folder):
    """A PYTHONPATH with `folder` in front."""
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


def write(path, code):
    path.write_text(textwrap.dedent(code))
    return path


def bare(call):
    """The result of `call()` on upstream, patched only where DGL would otherwise not import."""
    with gnnguard.enable(only=NEEDED_TO_IMPORT):
        return call()


def row(patch_id):
    return next(found for found in gnnguard.status() if found.id == patch_id)


def refused(match):
    return pytest.raises(gnnguard.GuardError, match=match)


@contextlib.contextmanager
def warned(match):
    """The block gives a GuardWarning that matches, perhaps among others."""
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        yield
    messages = [str(w.message) for w in seen if w.category is gnnguard.GuardWarning]
    assert any(re.search(match, message) for message in messages), messages


def pairs(edge_index):
    return {tuple(pair) for pair in edge_index.t().tolist()}


def assert_frequencies(counts, probabilities, draws):
    """Each count lies within five standard deviations of its binomial mean."""
    counts, probabilities = numpy.asarray(counts, float), numpy.asarray(probabilities, float)
    slack = 5 * numpy.sqrt(draws * probabilities * (1 - probabilities)) + 1e-6
    assert (abs(counts - draws * probabilities) <= slack).all(), (counts, draws * probabilities)
