"""The counts behind `gnnguard run --report`, from every process of the program."""

from __future__ import annotations

import collections
import contextlib
import os

from .table import printable

VARIABLE = "GNNGUARD_REPORT_FOLDER"
FOLDER = os.environ.get(VARIABLE)
_sites: dict[tuple[int, str, str, int], tuple[str, int]] = {}  # -> its file, and its count


def record(patch_id: str, filename: str, line: int) -> None:
    """Written at once, to a file per process and site: workers end without running any cleanup."""
    site = (os.getpid(), patch_id, filename, line)
    name, times = _sites.get(site) or (os.urandom(8).hex(), 0)
    _sites[site] = name, times + 1
    with contextlib.suppress(OSError), open(f"{FOLDER}/{name}", "r+b" if times else "wb") as file:
        file.write(f"{times + 1} {patch_id} {printable(filename)}:{line}".encode())


def collect(folder: str) -> collections.Counter[tuple[str, str]]:
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for entry in os.scandir(folder):
        with open(entry.path, encoding="utf-8") as file, contextlib.suppress(ValueError):
            times, patch_id, site = file.read().split(" ", 2)  # empty if its process was killed
            counts[patch_id, site] += int(times)
    return counts
