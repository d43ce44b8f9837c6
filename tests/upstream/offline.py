"""A pytest plugin for upstream's suites: no network, no servers, and a fixed seed for every test."""

import contextlib
import os
import random
import runpy
import sys
from pathlib import Path

import numpy
import pytest
import torch

LIBRARY = os.environ["GNNGUARD_SUITE_LIBRARY"]
SESSION = contextlib.ExitStack()


def skip_network(event, arguments):
    """Python calls this before it acts, so neither a look-up nor a packet leaves."""
    if event == "socket.getaddrinfo" or (
        event == "socket.connect" and isinstance(arguments[1], tuple)
    ):
        pytest.skip("needs the network", allow_module_level=True)


def seed(test):
    random.seed(test)  # PyG names generated classes by it, and two must not share a name
    numpy.random.seed(0)
    torch.manual_seed(0)
    if LIBRARY == "dgl":
        sys.modules["dgl"].seed(0)


def pytest_configure():
    sys.addaudithook(skip_network)
    torch.distributed.init_process_group = lambda *_, **__: pytest.skip("starts a server")
    __import__(LIBRARY)
    if os.environ.get("DGLTESTDEV") == "gpu" and not torch.cuda.is_available():
        simulate_a_card()
    if LIBRARY == "torch_geometric":
        import torch_geometric.testing

        # The real one calls a public address while the tests are collected.
        torch_geometric.testing.onlyOnline = pytest.mark.skip("needs the network")
        if "gnnguard" in sys.modules:
            count_stand_ins_as_extensions(torch_geometric.testing.decorators)


def pytest_unconfigure():
    SESSION.close()


def simulate_a_card():
    """From before collection, at which the tests' parameters are already moved there."""
    path = Path(__file__).parents[1] / "fake_device.py"
    # Under this name, gnnguard does not take its frames for those of the program.
    simulate = runpy.run_path(str(path), run_name="gnnguard.simulator")["simulate"]
    SESSION.enter_context(simulate()).triton = False  # its interpreter would take days
    # Only for the tests' own skips: torch would go on to ask a driver.
    __import__("backend").is_cuda_available = lambda: True


def count_stand_ins_as_extensions(decorators):
    """Run the tests of the features that PyG takes from pyg-lib and METIS, although neither imports."""
    __import__("torch_sparse")
    has_package = decorators.has_package
    decorators.has_package = lambda package: package == "pyg_lib" or has_package(package)
    decorators.WITH_METIS = True


def pytest_collectstart(collector):
    seed(collector.nodeid)  # parameters are drawn at random too


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    seed(item.nodeid)
