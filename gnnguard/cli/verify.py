"""Run each patch's reproducer without and with it, and try each kernel on each device."""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib
import json
import multiprocessing.connection
import os
import sys
import threading
import warnings
from typing import TYPE_CHECKING, Any, Callable, Mapping

import gnnguard

from ..core import settings
from . import devices, dgl_training, jobs, verify_report
from .outcomes import CANNOT_BE_IMPORTED, RIGHT, SECONDS_PER_RUN, described, ending

if TYPE_CHECKING:
    from ..core.matrix import PatchEntry

_NOT_APPLICABLE = "not applicable: "
_KERNELS = "the kernels"
_SECONDS_TO_CLEAN_UP = 5
# Starting a process polls all others, and only one thread can read a process's exit status.
_process_table = threading.Lock()


class _ForkServerDiedError(Exception):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patches", nargs="*", metavar="PATCH", help="only these patch ids")
    parser.add_argument("--kernels", action="store_true", help="only the kernels")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def execute(arguments: argparse.Namespace) -> int:
    with_patches = bool(arguments.patches) or not arguments.kernels
    with_kernels = arguments.kernels or not arguments.patches
    environment = dict(os.environ)  # the reproducers' runs start bare
    work = _reproducers(arguments.patches, also_bare=arguments.json) if with_patches else {}
    if with_kernels:  # first, since compiling them may take longest
        work = {_KERNELS: functools.partial(_tried_kernels, environment), **work}
    summaries = sys.stderr if arguments.json else sys.stdout
    try:
        found = jobs.run_all("Verifying", work)
    except _ForkServerDiedError:
        message = "Wrong: importing the libraries kills the process. `gnnguard doctor` says more."
        if arguments.json:
            print(json.dumps({"results": [], "not_applicable": {}, "devices": []}, indent=2))
        print(message, file=summaries)
        return 1

    tried = found.pop(_KERNELS, [])
    report = {
        "results": [result for result in found.values() if not isinstance(result, str)],
        "not_applicable": {id: reason for id, reason in found.items() if isinstance(reason, str)},
        "devices": tried,
    }
    if arguments.json:
        print(json.dumps(report, indent=2), flush=True)
    else:
        if with_patches:
            print(verify_report.of_reproducers(report), end="\n\n")
        if with_kernels:
            print(verify_report.of_kernels(tried), end="\n\n")
    print(verify_report.summary(report), file=summaries)
    return int(bool(verify_report.failures(report)))


def needs_of(patch_id: str, patches: Mapping[str, PatchEntry]) -> set[str]:
    """All that it needs, directly or not. Never itself, even if one of those needs it."""
    found: set[str] = set()
    latest = {patch_id}
    while latest:
        latest = {need for each in latest for need in patches[each].needs} - found - {patch_id}
        found |= latest
    return found


def _tried_kernels(environment: Mapping[str, str]) -> list[dict[str, Any]]:
    tried = devices.examine(every_kernel=True)
    for device in tried:
        device["dgl"] = dgl_training.examine(device["device"], environment)
    return tried


def _reproducers(patch_ids: list[str], also_bare: bool) -> dict[str, Callable[[], Any]]:
    from ..core import matrix

    for patch_id in patch_ids:
        matrix.check_id(patch_id)
    gnnguard.enable(only=patch_ids or None)
    wanted = [row.id for row in gnnguard.status() if row.state != "skipped"]
    # Patches build on each other, so the patched runs get all that the user has not skipped.
    skip = sorted(settings.active.skip)
    gnnguard.disable()
    os.environ["GNNGUARD_DISABLE"] = "1"  # every run starts bare
    context = _process_context()
    return {id: functools.partial(_compared, context, id, skip, also_bare) for id in wanted}


def _compared(
    context: Any, patch_id: str, skip: list[str], also_bare: bool
) -> dict[str, Any] | str:
    """The reproducer's outcomes, or the reason why it has none."""
    from ..core import matrix

    patched = _in_subprocess(context, patch_id, skip)
    if patched.startswith(_NOT_APPLICABLE):
        return patched[len(_NOT_APPLICABLE) :]
    patches = matrix.load().patches
    needs = needs_of(patch_id, patches) - set(skip)
    without = _in_subprocess(context, patch_id, sorted(patches.keys() - needs) if needs else None)
    result = {"id": patch_id, "needs": sorted(needs), "without": without, "patched": patched}
    if also_bare:
        result["bare"] = _in_subprocess(context, patch_id, None) if needs else without
    return result


def _process_context() -> Any:
    if os.name == "nt":
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["gnnguard.cli.preload"])
    return context


def _in_subprocess(context: Any, patch_id: str, skip: list[str] | None) -> str:
    """The reproducer's outcome, bare if `skip` is None. A crash or a hang is an outcome too."""
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_report, args=(sender, patch_id, skip))
    try:
        with _process_table:
            process.start()
    except (EOFError, ConnectionError) as error:
        raise _ForkServerDiedError from error
    sender.close()
    try:
        if not receiver.poll(SECONDS_PER_RUN):
            return "hangs"
        outcome: str = receiver.recv()
        # Killed at once, it would leave its semaphores, and Python would warn after the summary.
        multiprocessing.connection.wait([process.sentinel], _SECONDS_TO_CLEAN_UP)
        return outcome
    except EOFError:
        with _process_table:
            process.join()
            return f"crashes: {ending(process.exitcode)}"
    finally:
        with _process_table:
            process.kill()
            process.join()


def _report(sender: Any, patch_id: str, skip: list[str] | None) -> None:
    warnings.simplefilter("ignore")
    with open(os.devnull, "w") as null:
        for stream in (1, 2):  # native code writes there as it dies
            os.dup2(null.fileno(), stream)
    try:
        outcome = _reproduce(patch_id, skip)
    except Exception as error:
        outcome = described(error)
    sender.send(outcome)


def _reproduce(patch_id: str, skip: list[str] | None) -> str:
    from ..core import matrix

    entry = matrix.load().patches[patch_id]
    if skip is not None:
        del os.environ["GNNGUARD_DISABLE"]
        gnnguard.enable(strict=False, only=matrix.load().patches, skip=skip)
    if skip is not None and patch_id not in skip:
        try:
            importlib.import_module(entry.library)
            with contextlib.suppress(ModuleNotFoundError):  # a version without that part
                importlib.import_module(entry.after)
        except Exception as error:
            if entry.early and entry.when.unmet() is None:  # it exists to make this import work
                raise
            return f"{_NOT_APPLICABLE}{entry.library} {CANNOT_BE_IMPORTED}: {described(error)}"
        row = next(row for row in gnnguard.status() if row.id == patch_id)
        if row.state == "failed":
            return f"not applied: {row.reason}"
        if row.state != "applied":
            return _NOT_APPLICABLE + row.reason
        if not entry.when.covers("cpu") and not sys.modules["torch"].cuda.is_available():
            return _NOT_APPLICABLE + "needs a GPU"
    importlib.import_module(entry.after)
    importlib.import_module(f"gnnguard.patches.{patch_id}").reproduce()
    return RIGHT
