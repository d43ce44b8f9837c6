"""Kernels on checked input.

The modules here declare each kernel and its contract. `cpu`, `cuda` and `reference` have modules of
the same names, which implement them.
"""

from __future__ import annotations

import functools
import importlib
import os
import sys
import threading
import warnings
from typing import Any, Callable, TypeVar, cast

import torch

from ..core.errors import GuardWarning, is_interruption

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
_without_numba: set[str] = set()
_without_triton: set[str] = set()
_warned_of: set[str] = set()
_passed_trials: set[tuple[str, torch.device]] = set()
_importing = threading.RLock()
_held_over_fork: list[Any] = []


def dispatched(declaration: Kernel) -> Kernel:
    """Run on the device of the first argument, or of its first field."""
    name = _name_of(declaration)

    @functools.wraps(declaration)
    def dispatch(*arguments: Any) -> Any:
        first = arguments[0]
        return run(name, (first[0] if isinstance(first, tuple) else first).device, *arguments)

    return cast(Kernel, dispatch)


def in_plain_torch(kernel: Kernel) -> Kernel:
    """Its reference version, which needs no compiler to be loaded."""
    return load("reference", _name_of(kernel))


def is_loaded(kernel: Kernel) -> bool:
    """Whether its CPU version has been imported, which takes numba about a second."""
    return f"{__name__}.cpu.{_name_of(kernel).partition('.')[0]}" in sys.modules


def _name_of(kernel: Callable[..., Any]) -> str:
    return f"{kernel.__module__.rpartition('.')[2]}.{kernel.__name__}"


def run(kernel: str, device: torch.device, *arguments: Any) -> Any:
    """Call `module.function` of the best back end for `device`. If that breaks, torch ops do it."""
    backend = device.type
    if backend in ("cpu", "cuda") and kernel not in _unusable(backend):
        try:
            if backend == "cpu":
                return load(backend, kernel)(*arguments)
            with torch.cuda.device(device):
                if _is_trusted(kernel, device):
                    return load(backend, kernel)(*arguments)
        except Exception as error:
            if is_interruption(error):
                raise
            _give_up(backend, kernel, error)
    return load("reference", kernel)(*arguments)


def try_ahead(device: torch.device, *wanted: Callable[..., Any]) -> None:
    """Hold their trials now, in place of at each one's first call."""
    for kernel in map(_name_of, wanted if device.type == "cuda" else ()):
        if kernel in _without_triton or (kernel, device) in _passed_trials:
            continue
        try:
            with torch.cuda.device(device):
                _is_trusted(kernel, device)
        except Exception as error:
            if is_interruption(error):
                raise
            _give_up("cuda", kernel, error)


def _is_trusted(kernel: str, device: torch.device) -> bool:
    """On each device, a Triton kernel first has to agree with the reference."""
    if (kernel, device) in _passed_trials:
        return True
    from .trials import TRITON_TRIALS

    if kernel not in TRITON_TRIALS:
        return False
    load("cuda", kernel)
    if torch.cuda.is_current_stream_capturing():  # a trial would end up in the graph
        return False
    put_on_trial("cuda", kernel, device)
    _passed_trials.add((kernel, device))
    return True


def put_on_trial(backend: str, kernel: str, device: torch.device) -> None:
    """Raise an error unless it does on `device` what the reference does on the CPU."""
    from .trials import TRIALS

    expected = TRIALS[kernel](load("reference", kernel), torch.device("cpu"))
    for found, right in zip(TRIALS[kernel](load(backend, kernel), device), expected):
        if not torch.equal(found.cpu(), right):
            raise ArithmeticError(f"its result on {device} is wrong")


def _unusable(backend: str) -> set[str]:
    return _without_numba if backend == "cpu" else _without_triton


def _give_up(backend: str, kernel: str, error: Exception) -> None:
    if backend == "cuda" and isinstance(error, NotImplementedError):  # for these arguments only
        return
    _unusable(backend).add(kernel)
    if backend not in _warned_of:
        _warned_of.add(backend)
        compiler = "numba" if backend == "cpu" else "Triton"
        message = (
            f"gnnguard: {compiler} cannot run {kernel}, so slower torch ops do: {error!r}. "
            "`gnnguard doctor` says more."
        )
        warnings.warn(message, GuardWarning, stacklevel=4)


def load(backend: str, kernel: str) -> Any:
    module, _, function = kernel.partition(".")
    with _importing:
        return getattr(importlib.import_module(f"{__name__}.{backend}.{module}"), function)


def _before_fork() -> None:
    """Wait for other threads' imports and compilations: the child would wait for them for ever."""
    _importing.acquire()
    _held_over_fork.append(_importing)
    compiling = getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None)
    if compiling is not None:
        compiling.acquire()
        _held_over_fork.append(compiling)


def _after_fork() -> None:
    for lock in [_held_over_fork.pop() for _ in range(len(_held_over_fork))]:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
