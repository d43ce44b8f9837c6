"""Which back end runs the kernels on each device that is present, and whether it is right."""

from __future__ import annotations

import contextlib
import importlib
import platform
from typing import Iterator, NamedTuple

import torch

from .. import kernels
from ..kernels.trials import TRIALS, TRITON_TRIALS

PLAIN_TORCH = "torch ops"
_COMPILERS = {"cpu": "numba", "cuda": "Triton"}
_QUICKEST_TO_COMPILE = {"cpu": "graphs.fill_owners", "cuda": "pick.upper_bounds"}


class Backend(NamedTuple):
    device: str
    hardware: str
    kernels: str  # a compiler's name, or PLAIN_TORCH
    reason: str  # the compiler's version, or why there is none
    passed: bool = False  # whether a compiler serves the device, and was right in its first trial


def devices() -> Iterator[tuple[torch.device, str]]:
    """Each with the name of its hardware."""
    yield torch.device("cpu"), platform.machine()
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        capability = "sm_{}{}".format(*torch.cuda.get_device_capability(index))
        yield torch.device("cuda", index), f"{torch.cuda.get_device_name(index)}, {capability}"
    if hasattr(torch.backends, "mps") and torch.backends.mps.is_available():
        yield torch.device("mps", 0), "Apple GPU"


def chosen(device: torch.device, hardware: str) -> Backend:
    """A compiler that imports may still lack a driver, a C compiler or support for the card."""
    if device.type not in _COMPILERS:
        return Backend(str(device), hardware, PLAIN_TORCH, "no compiler serves this device")
    compiler = _COMPILERS[device.type]
    try:
        _try(device.type, _QUICKEST_TO_COMPILE[device.type], device)
        passed = True
    except ArithmeticError:
        passed = False
    except Exception as error:
        return Backend(str(device), hardware, PLAIN_TORCH, f"{compiler} cannot run: {error!r}")
    version = importlib.import_module(compiler.lower()).__version__
    outcome = (
        "passes a trial" if passed else "fails a trial, which `gnnguard verify --kernels` shows"
    )
    return Backend(str(device), hardware, compiler, f"version {version} {outcome}", passed)


def kernels_of(backend: Backend) -> list[str]:
    """On the CPU, segments are reduced as scatters."""
    return [name for name in TRIALS if backend.device != "cpu" or not name.startswith("segments.")]


def check(backend: Backend, kernel: str) -> None:
    """Raise an error unless the code that would be tried first for `kernel` passes its trial."""
    device = torch.device(backend.device)
    compiled = device.type == "cpu" or (device.type == "cuda" and kernel in TRITON_TRIALS)
    _try(device.type if compiled and _imports(device.type, kernel) else "reference", kernel, device)


def _imports(backend: str, kernel: str) -> bool:
    try:
        kernels.load(backend, kernel)
    except ImportError:
        return False
    return True


def _try(backend: str, kernel: str, device: torch.device) -> None:
    with torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext():
        kernels.put_on_trial(backend, kernel, device)
