"""The counts behind `gnnguard run --report`, from every process of the program."""

from __future__ import annotations

import atexit
import collections
import contextlib
import os
import sys
import time

from .table import printable, table

FOLDER_VARIABLE = "GNNGUARD_REPORT_FOLDER"
PROCESS_VARIABLE = "GNNGUARD_REPORT_PROCESS"
FOLDER = os.environ.get(FOLDER_VARIABLE)
_files: dict[tuple[object, ...], tuple[str, int]] = {}  # what is counted -> its file and count


def record(
    patch_id: str, filename: str, line: int, reason: str, today: str = "", fusion: bool = False
) -> None:
    """Written at once, to a file per process and line: workers end without running any cleanup.

    With `today`, the reason is an old spelling. With `fusion`, it says which path a layer took.
    """
    key = (os.getpid(), patch_id, filename, line, reason)
    name, times = _files.get(key) or (os.urandom(8).hex(), 0)
    _files[key] = name, times + 1
    with contextlib.suppress(OSError), open(f"{FOLDER}/{name}", "r+b" if times else "wb") as file:
        place = f"{printable(filename)}:{line}"
        fields = times + 1, patch_id, printable(reason), today, int(fusion), place
        file.write("\n".join(map(str, fields)).encode())


def show(folder: str) -> None:
    """Print the counts, and remove their folder."""
    import shutil

    places: collections.Counter[tuple[str, str]] = collections.Counter()
    reasons: collections.Counter[tuple[str, str]] = collections.Counter()
    paths: collections.Counter[tuple[str, str]] = collections.Counter()
    spellings = set()
    for entry in os.scandir(folder):
        with open(entry.path, encoding="utf-8") as file, contextlib.suppress(ValueError):
            # The file of a killed process may be empty.
            times, patch_id, reason, today, fusion, place = file.read().split("\n", 5)
            if int(fusion):
                paths[patch_id, reason] += int(times)
                continue
            places[patch_id, place] += int(times)
            if today:
                filename, _, line = place.rpartition(":")
                spellings.add((filename, int(line), reason, today))
            elif reason:
                reasons[patch_id, reason] += int(times)
    shutil.rmtree(folder, ignore_errors=True)
    text = (
        f"gnnguard stepped in:\n{_table(places, 'at')}" if places else "gnnguard stepped in: never."
    )
    if reasons:
        text = f"gnnguard's kernels ran in upstream's place:\n{_table(reasons, 'why')}\n\n{text}"
    if paths:
        text = f"Message passing:\n{_table(paths, 'path')}\n\n{text}"
    if spellings:
        rows = [(f"{name}:{line}", old, today) for name, line, old, today in sorted(spellings)]
        text += f"\n\nOld spellings:\n{table([('at', 'old', 'today'), *rows])}"
    print(text, file=sys.stderr, flush=True)


def _table(counts: collections.Counter[tuple[str, str]], heading: str) -> str:
    rows = [(patch_id, str(times), what) for (patch_id, what), times in counts.most_common()]
    return table([("patch", "times", heading), *rows])


def show_at_the_end() -> None:
    """In the program's first process, start a watcher that reports however that process ends.

    A parent that relayed signals could not relay SIGKILL, and would double those that a terminal
    or a scheduler sends to the whole group.
    """
    program = os.getpid()
    if FOLDER is None or os.environ.get(PROCESS_VARIABLE) != str(program):
        return
    import socket

    os.makedirs(FOLDER, exist_ok=True)  # without /proc, gone if the program has called exec
    line, watchers_end = socket.socketpair()
    starter = os.fork()
    if starter == 0:
        try:
            os.setsid()  # out of reach of the program's signals, and below of its os.wait()
            if os.fork() == 0:
                line.close()
                if not watchers_end.recv(1):  # it was killed, or has only closed the line
                    _wait_for(program)
                show(FOLDER)
        finally:
            os._exit(0)
    with contextlib.suppress(ChildProcessError):  # if SIGCHLD is ignored
        os.waitpid(starter, 0)
    watchers_end.close()
    descriptor = line.detach()
    identity = os.fstat(descriptor)

    def is_ours() -> bool:
        """A program may close all descriptors, and the number then goes to a file of its own."""
        with contextlib.suppress(OSError):
            return os.path.samestat(os.fstat(descriptor), identity)
        return False

    os.register_at_fork(after_in_child=lambda: os.close(descriptor) if is_ours() else None)

    @atexit.register
    def wait_for_the_report() -> None:
        with contextlib.suppress(OSError, ValueError, AttributeError):  # whatever it has closed
            sys.stdout.flush()
        if is_ours():
            with contextlib.suppress(OSError):
                os.write(descriptor, b".")
                os.read(descriptor, 1)


def _wait_for(process: int) -> None:
    """Until it is gone or a zombie: its parent may reap it only after our output has ended."""
    with contextlib.suppress(OSError):
        while True:
            with open(f"/proc/{process}/stat", "rb") as status:
                if status.read().rpartition(b")")[2].split()[:1] in ([], [b"Z"]):
                    return
            time.sleep(0.1)
