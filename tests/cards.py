"""A real GPU and the simulated one, behind one interface."""

import contextlib
import importlib.util
import warnings
from types import SimpleNamespace

import fake_device
import torch


@contextlib.contextmanager
def simulated():
    def syncs(call):
        with card.counting() as seen:
            call()
        return seen.syncs

    def captured(call):
        with card.setting(capturing=True):
            call()
        return call

    with fake_device.simulate() as card:
        card.triton = importlib.util.find_spec("triton") is not None
        yield SimpleNamespace(is_real=False, has_triton=card.triton, syncs=syncs, captured=captured)


@contextlib.contextmanager
def real():
    def syncs(call):
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                call()
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("called a synchronizing" in str(warning.message) for warning in seen)

    def captured(call):
        """A function that replays `call`."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = call()
        return lambda: graph.replay() or result

    has_triton = importlib.util.find_spec("triton") is not None
    yield SimpleNamespace(is_real=True, has_triton=has_triton, syncs=syncs, captured=captured)
