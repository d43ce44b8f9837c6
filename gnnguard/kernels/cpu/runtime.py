"""Compile kernels, and spread them over as many threads as torch may use."""

from __future__ import annotations

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

import numba
import torch

_WORK_PER_THREAD = 100_000  # about 100 microseconds; waking a thread for less does not pay
_PIECES_PER_THREAD = 4

# Without numba's runtime, kernels cannot allocate, but neither do their threads contend for the
# reference counts of shared arrays.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
helper: Any = numba.njit(inline="always", **_OPTIONS)
subroutine: Any = numba.njit(no_cpython_wrapper=True, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the result on disk if any cache folder is writable."""
    try:
        return numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:
        return numba.njit(function, nogil=True, **_OPTIONS)


def in_parallel(
    function: Callable[..., Any],
    count: int,
    work: float,
    *arguments: Any,
    scratch: Callable[[], tuple[Any, ...]] = tuple,
) -> None:
    """Call `function(start, stop, *arguments, *scratch())` on pieces of range(count).

    Tensors are passed as arrays, and each thread has a scratch of its own.
    `work` estimates the whole job in nanoseconds. numba's own parallel loops are avoided: they
    load a second OpenMP runtime and do not survive the fork into a DataLoader worker.
    """
    arrays = [a.numpy() if isinstance(a, torch.Tensor) else a for a in arguments]
    threads = int(min(torch.get_num_threads(), count, work // _WORK_PER_THREAD))
    if threads <= 1:
        function(0, count, *arrays, *scratch())
        return
    # Short pieces balance the load and let Ctrl-C through.
    step = -(-count // int(max(threads * _PIECES_PER_THREAD, work // 2e8)))
    starts = iter(range(0, count, step))

    def drain() -> None:
        own = scratch()
        try:
            for start in starts:
                function(start, min(start + step, count), *arrays, *own)
        finally:
            for _ in starts:  # after an error, the other threads stop too
                pass

    try:
        others = [_pool(os.getpid()).submit(drain) for _ in range(threads - 1)]
    except RuntimeError:  # the interpreter is shutting down
        others = []
    drain()
    for other in others:
        if not other.cancel():
            other.result()


@functools.lru_cache(maxsize=None)
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="gnnguard")
