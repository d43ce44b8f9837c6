"""Run jobs side by side, and show on stderr how far they are."""

from __future__ import annotations

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Callable, Mapping

_MOST_AT_ONCE = 4  # each job is a process with torch in its memory
_STEPS_IN_A_LOG = 4


def run_all(title: str, jobs: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
    """Each job's result under its name, in the order given."""
    with ThreadPoolExecutor(min(_MOST_AT_ONCE, os.cpu_count() or 1)) as pool:
        futures = {name: pool.submit(job) for name, job in jobs.items()}
        try:
            _show(title, 0, len(jobs), next(iter(jobs), ""))
            for done, finished in enumerate(as_completed(futures.values()), 1):
                finished.result()  # an error ends it now, not after all the others
                oldest = next((name for name, each in futures.items() if not each.done()), "")
                _show(title, done, len(jobs), oldest)
        finally:
            for future in futures.values():
                future.cancel()
            if sys.stderr.isatty():
                _overwrite("")
    return {name: future.result() for name, future in futures.items()}


def _show(title: str, done: int, total: int, under_way: str) -> None:
    line = f"{title}: {done} of {total} done"
    if sys.stderr.isatty():
        _overwrite(f"{line}, waiting for {under_way}" if under_way else line)
    elif done < total and done * _STEPS_IN_A_LOG % total < _STEPS_IN_A_LOG:
        print(line, file=sys.stderr, flush=True)


def _overwrite(line: str) -> None:
    width = (shutil.get_terminal_size().columns or 80) - 1  # a line that wraps cannot be replaced
    print(f"\r{line[:width]:{width}}\r", end="", file=sys.stderr, flush=True)
