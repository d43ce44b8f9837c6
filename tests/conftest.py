import contextlib
import importlib.util
import os
import random
import sys

import numpy
import pytest
import sample_data
import torch
from support import GPUS, REAL_GPU, SIMULATED, require

import gnnguard
from gnnguard.core import site

os.environ.setdefault("DGLBACKEND", "pytorch")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def clean_slate():
    torch.manual_seed(0)
    random.seed(0)
    numpy.random.seed(0)
    if "dgl" in sys.modules:
        sys.modules["dgl"].seed(0)
    site._warned.clear()
    with gnnguard.enable():
        yield


@pytest.fixture(autouse=True)
def generic_sequential(monkeypatch):
    """Building one of PyG's Sequentials replaces the `forward` of the whole class."""
    sequential = getattr(sys.modules.get("torch_geometric.nn"), "Sequential", None)
    if isinstance(sequential, type):
        monkeypatch.setattr(sequential, "forward", sequential.forward)


@pytest.fixture(params=["gnnguard.ops", "torch_cluster", "torch_geometric.nn"])
def library(request):
    """Each module that offers the point-cloud ops."""
    return require(request.param)


@pytest.fixture(params=["real", "generated"])
def dataset(request):
    """Loads a graph or a scan by name."""
    return getattr(sample_data, request.param)


@pytest.fixture(params=["simulated", pytest.param("real", marks=pytest.mark.cuda)])
def card(request):
    """A GPU, on which `card.syncs(call)` counts how often the host waits."""
    require("torch", "2.7")
    import cards

    if request.param == "simulated" and torch.cuda.is_available():
        pytest.skip("the simulator stands in for a missing GPU")
    with getattr(cards, request.param)() as found:
        yield found


@contextlib.contextmanager
def _device_for(name):
    if not name.startswith("simulated"):
        yield torch.device("cuda" if name.startswith("cuda") else "cpu")
        return
    require("torch", "2.7")
    import fake_device

    if torch.cuda.is_available():
        pytest.skip("the simulator stands in for a missing GPU")
    with fake_device.simulate(name.split()[1]) as card:
        card.triton = False
        yield card.device(card.kind)


@pytest.fixture(params=["cpu", REAL_GPU, *SIMULATED])
def device(request):
    with _device_for(request.param) as found:
        yield found


@pytest.fixture(params=["numba", "trees", "reference", "interpreter", *GPUS])
def backend(request, monkeypatch):
    """Send the ops to one back end, and return the device that their input belongs on."""
    from gnnguard import kernels
    from gnnguard.kernels.trials import TRITON_TRIALS

    def force(name):
        def run(kernel, device, *arguments):
            try:
                return kernels.load(name if kernel in TRITON_TRIALS else "reference", kernel)(
                    *arguments
                )
            except NotImplementedError:
                return kernels.load("reference", kernel)(*arguments)

        monkeypatch.setattr(kernels, "run", run)

    if request.param == "trees":
        monkeypatch.setattr("gnnguard.kernels.cpu.neighbours._estimates", lambda *_: (2e6, 1e6))
        monkeypatch.setattr("gnnguard.kernels.cpu.neighbours._SCANNED_PER_NEIGHBOUR", 2**40)
        monkeypatch.setattr("gnnguard.kernels.cpu.farthest._scans", lambda *_: False)
    elif request.param in ("reference", "cuda without Triton"):
        force("reference")
    elif request.param == "interpreter":
        if torch.cuda.is_available() or not importlib.util.find_spec("triton"):
            pytest.skip("Triton's interpreter stands in for a missing GPU")
        force("cuda")
    with _device_for(request.param) as found:
        yield found
