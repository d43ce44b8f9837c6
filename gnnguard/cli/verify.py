"""Run each patch's reproducer bare and patched, and try each kernel on each device."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import json
import multiprocessing
import os
import sys
import warnings
from typing import Any

import gnnguard

from ..core import settings
from ..core.table import printable, table
from . import devices, dgl_training
from .outcomes import RIGHT, SECONDS_PER_RUN, described, ending

_NOT_APPLICABLE = "not applicable: "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("patches", nargs="*", metavar="PATCH", help="only these patch ids")
    parser.add_argument("--kernels", action="store_true", help="only the kernels")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def execute(arguments: argparse.Namespace) -> int:
    everything = not arguments.patches and not arguments.kernels
    environment = dict(os.environ)  # the reproducers' runs start bare
    results, left_out = (
        _reproduced(arguments.patches) if everything or arguments.patches else ([], {})
    )
    tried = []
    if everything or arguments.kernels:
        print("Trying the kernels on each device...", file=sys.stderr, flush=True)
        tried = devices.examine(every_kernel=True)
        for device in tried:
            device["dgl"] = dgl_training.examine(device["device"], environment)

    if arguments.json:
        report = {"results": results, "not_applicable": left_out, "devices": tried}
        print(json.dumps(report, indent=2))
    else:
        if everything or arguments.patches:
            _print_report(results, left_out)
        if everything or arguments.kernels:
            print("\n" * bool(results or left_out) + _kernel_report(tried))
    outcomes = [result["patched"] for result in results]
    outcomes += [outcome for device in tried for outcome in device["trials"].values()]
    outcomes += [device["dgl"]["outcome"] for device in tried if device["dgl"]]
    return int(any(outcome != RIGHT for outcome in outcomes) or any(map(devices.died, tried)))


def _reproduced(patch_ids: list[str]) -> tuple[list[dict[str, str]], dict[str, str]]:
    """The outcomes, and the reason for each patch that has none."""
    from ..core import matrix

    gnnguard.enable(only=patch_ids or None)
    wanted = [row.id for row in gnnguard.status() if row.state != "skipped"]
    entries = [matrix.load().patches[patch_id] for patch_id in wanted]
    # Patches build on each other, so the patched runs get all that the user has not skipped.
    skip = sorted(settings.active.skip)
    gnnguard.disable()
    os.environ["GNNGUARD_DISABLE"] = "1"  # every run starts bare
    context = _process_context()

    results = []
    left_out = {}
    for done, entry in enumerate(entries):
        print(f"[{done + 1}/{len(entries)}] {entry.id}", file=sys.stderr, flush=True)
        patched = _in_subprocess(context, entry.id, skip)
        if patched.startswith(_NOT_APPLICABLE):
            left_out[entry.id] = patched[len(_NOT_APPLICABLE) :]
        else:
            bare = _in_subprocess(context, entry.id, None)
            results.append({"id": entry.id, "bare": bare, "patched": patched})
    return results, left_out


def _kernel_report(tried: list[dict[str, Any]]) -> str:
    if not tried:
        return "No kernel was tried: they need a torch of 1.8 or later that imports."
    python = sys.version.split()[0]
    lines = [f"gnnguard {gnnguard.__version__}, torch {tried[0]['torch']}, Python {python}"]
    for device in tried:
        wrong = {name: found for name, found in device["trials"].items() if found != RIGHT}
        count = len(device["trials"])
        lines.append(devices.summary(device))
        lines.append(f"  {count - len(wrong)} of {count} kernels that were tried are right")
        lines += [f"  {name}: {printable(_shortened(found, 300))}" for name, found in wrong.items()]
        if device["dgl"]:
            lines.append(f"  {printable(dgl_training.summary(device['dgl']))}")
    return "\n".join(lines)


def _print_report(results: list[dict[str, str]], left_out: dict[str, str]) -> None:
    if results:
        rows = [(r["id"], _shortened(r["bare"], 64), r["patched"]) for r in results]
        print(table([("patch", "without gnnguard", "with gnnguard"), *rows]))
        before, after = (sum(r[key] != RIGHT for r in results) for key in ("bare", "patched"))
        print(f"\nOf {len(results)} reproducers, {before} fail without gnnguard, {after} with it.")
    else:
        print("Nothing to verify: no enabled patch applies. Is torch-geometric or dgl installed?")
    for patch_id, reason in left_out.items():
        print(f"Not run: {patch_id} ({_shortened(reason, 100)})")


def _shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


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
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(SECONDS_PER_RUN) else "hangs"
    except EOFError:
        process.join()
        return f"crashes: {ending(process.exitcode)}"
    finally:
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
        try:
            importlib.import_module(entry.library)
            with contextlib.suppress(ModuleNotFoundError):  # a version without that part
                importlib.import_module(entry.after)
        except Exception as error:
            if entry.early and entry.when.unmet() is None:  # it exists to make this import work
                raise
            return f"{_NOT_APPLICABLE}{entry.library} cannot be imported: {described(error)}"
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
