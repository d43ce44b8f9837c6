"""Compile kernels, and spread them over as many threads as torch may use."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import mmap
import os
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Callable

import numba
import numpy
import torch

from ...tensors import as_array
from .cache import KernelCache

if numba.config.DISABLE_JIT:
    raise ImportError("NUMBA_DISABLE_JIT is set")

_WORK_PER_THREAD = 100_000  # about 100 microseconds; waking a thread for less does not pay
_WORK_PER_TEAM_THREAD = 400_000  # torch's threads each have to enter Python first
_PIECES_PER_THREAD = 4  # so that a thread that starts late or runs slowly is made up for
_WORK_PER_PIECE = 2e8  # Ctrl-C waits for about this many nanoseconds
_HUGE_PAGES_FROM = 2**25  # bytes; from here on malloc maps fresh pages for every block
_MADV_HUGEPAGE = 14
_TEAM_JOB = ctypes.CFUNCTYPE(None, ctypes.c_void_p)

# Without numba's runtime, kernels cannot allocate, but neither do their threads contend for the
# reference counts of shared arrays.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
helper: Any = numba.njit(inline="always", **_OPTIONS)
subroutine: Any = numba.njit(no_cpython_wrapper=True, **_OPTIONS)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, and keep the result on disk if any cache folder is writable."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS, **options)
    with contextlib.suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return compiled


reordering_kernel = functools.partial(kernel, fastmath={"reassoc"})  # so that a sum can use SIMD


def on_huge_pages(fresh: torch.Tensor) -> torch.Tensor:
    """Ask Linux for large pages, as NumPy does. Faults on small ones can outlast a kernel."""
    size = fresh.numel() * fresh.element_size()
    if sys.platform == "linux" and size >= _HUGE_PAGES_FROM:
        skipped = -fresh.data_ptr() % mmap.PAGESIZE
        region = ctypes.c_void_p(fresh.data_ptr() + skipped), ctypes.c_size_t(size - skipped)
        _libc().madvise(*region, _MADV_HUGEPAGE)
    return fresh


@functools.lru_cache(maxsize=None)
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def in_parallel(
    function: Callable[..., Any],
    count: int,
    work: float,
    *arguments: Any,
    scratch: Callable[[], tuple[Any, ...]] = tuple,
    between_ops: bool = False,
) -> None:
    """Call `function(start, stop, *arguments, *scratch())` on pieces of range(count).

    Tensors are passed as arrays, and each thread has a scratch of its own.
    `work` estimates the whole job in nanoseconds. numba's own parallel loops are avoided: they
    load a second OpenMP runtime and do not survive the fork into a DataLoader worker.
    `between_ops` says that one of torch's parallel ops has just run, or would in its place.
    """
    arrays = [as_array(a) if isinstance(a, torch.Tensor) else a for a in arguments]
    least = _WORK_PER_TEAM_THREAD if between_ops else _WORK_PER_THREAD
    threads = max(int(min(torch.get_num_threads(), count, work // least)), 1)
    if count <= 1 or (threads == 1 and work < _WORK_PER_PIECE):
        function(0, count, *arrays, *scratch())
        return
    # Short pieces balance the load and let Ctrl-C through.
    step = -(-count // int(max(threads * _PIECES_PER_THREAD, work // _WORK_PER_PIECE)))
    starts = deque(range(0, count, step))  # without the GIL, threads cannot share an iterator

    def drain() -> None:
        own = scratch()
        try:
            while True:
                try:
                    start = starts.popleft()
                except IndexError:
                    return
                function(start, min(start + step, count), *arrays, *own)
        finally:
            starts.clear()  # after an error, the other threads stop too

    if between_ops and _openmp() is not None:
        function(0, 0, *arrays, *scratch())  # compiles it here, where an error can be raised
        return _on_torchs_threads(drain)
    try:
        others = [_pool(os.getpid()).submit(drain) for _ in range(threads - 1)]
    except RuntimeError:  # the interpreter is shutting down
        others = []
    drain()
    for other in others:
        if not other.cancel():
            other.result()


def _on_torchs_threads(job: Callable[[], None]) -> None:
    """After an op they spin for a while, on the cores that threads of our own would need."""
    errors: list[BaseException] = []

    def guarded(_: object) -> None:
        try:
            job()
        except BaseException as error:  # it cannot pass through C
            errors.append(error)

    _openmp()(_TEAM_JOB(guarded), None, torch.get_num_threads(), 0)
    if errors:
        raise errors.pop()


@functools.lru_cache(maxsize=None)
def _openmp() -> Any:
    """How the OpenMP runtime that torch has loaded starts its team. GNU's and LLVM's have it."""
    is_linked = sys.platform == "linux" and torch.backends.openmp.is_available()
    return getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None) if is_linked else None


def interruptibly(job: Callable[[numpy.ndarray], None], work: float) -> None:
    """Run `job(stop)`, whose pieces are too long for Ctrl-C to wait. It ends once `stop[0]` is set.

    Python handles signals on the main thread only, and only between kernels.
    """
    stop = numpy.zeros(1, bool)
    if work < _WORK_PER_PIECE:
        return job(stop)
    try:
        running = _pool(os.getpid()).submit(job, stop)
    except RuntimeError:  # the interpreter is shutting down
        return job(stop)
    try:
        while not running.done():
            wait([running], _WORK_PER_PIECE / 4e9)
    finally:
        stop[0] = True
    return running.result()


@functools.lru_cache(maxsize=None)
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="gnnguard")
