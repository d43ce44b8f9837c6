"""Run jobs side by side, and show on stderr how far they are."""

from __future__ import annotations

import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Any, Callable, Collection, Iterable, Mapping

_MOST_AT_ONCE = 4  # each job is a process with torch in its memory
_SECONDS_BETWEEN_UPDATES_OF_A_LOG = 10


def run_all(title: str, jobs: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
    """Each job's result under its name, in the order given."""
    with ThreadPoolExecutor(min(_MOST_AT_ONCE, os.cpu_count() or 1)) as pool:
        futures = {name: pool.submit(job) for name, job in jobs.items()}
        try:
            for finished in _with_progress(title, futures.values()):
                finished.result()  # an error ends it now, not after all the others
        finally:
            for future in futures.values():
                future.cancel()
    return {name: future.result() for name, future in futures.items()}


def _with_progress(title: str, futures: Collection[Future[Any]]) -> Iterable[Future[Any]]:
    from tqdm import tqdm  # only now, since `gnnguard run` should start at once

    is_log = not sys.stderr.isatty()
    return tqdm(
        as_completed(futures),
        title,
        len(futures),
        leave=is_log,  # a log cannot take the line back
        mininterval=_SECONDS_BETWEEN_UPDATES_OF_A_LOG * is_log,
        miniters=1,
        disable=not futures,
        bar_format="{l_bar}{bar}| {n}/{total} [{elapsed}]",  # the jobs are too unlike for a rate
    )
