"""What `gnnguard verify` prints."""

from __future__ import annotations

import sys
from typing import Any

import gnnguard

from ..core.table import printable, table
from . import devices, dgl_training
from .outcomes import CANNOT_BE_IMPORTED, COLUMNS, RIGHT, counted, shortened

_HEADER = ("patch", "without the patch", "with it")
_LONGEST_ERROR = 300
_FAILURES_NAMED = 3


def of_reproducers(report: dict[str, Any]) -> str:
    results, left_out = report["results"], report["not_applicable"]
    if results:
        room = COLUMNS - max(len(r["id"]) for r in results) - len(f"    {_HEADER[2]}")
        rows = [(r["id"], shortened(_without(r), room), printable(r["patched"])) for r in results]
        lines = [table([_HEADER, *rows])]
    else:
        lines = ["No patch was run." + " `gnnguard doctor` says why." * (not left_out)]
    by_reason: dict[str, list[str]] = {}
    for patch_id, reason in left_out.items():
        by_reason.setdefault(reason, []).append(patch_id)
    for reason, ids in by_reason.items():
        lines.append(f"Not run: {_listed(ids, 1)} ({shortened(reason, _LONGEST_ERROR)})")
    return "\n".join(lines)


def _without(result: dict[str, Any]) -> str:
    is_helped = result["without"] == RIGHT and result["needs"]  # a stand-in may lack the fault
    return f"{RIGHT}, with the patches that it needs" if is_helped else result["without"]


def of_kernels(tried: list[dict[str, Any]]) -> str:
    if not tried:
        return "No kernel was tried: they need a torch of 1.8 or later that imports."
    python = sys.version.split()[0]
    lines = [f"gnnguard {gnnguard.__version__}, torch {tried[0]['torch']}, Python {python}"]
    for device in tried:
        wrong = {name: found for name, found in device["trials"].items() if found != RIGHT}
        count = len(device["trials"])
        lines.append(devices.summary(device))
        lines.append(f"  {count - len(wrong)} of {count} kernels that were tried are right")
        lines += [f"  {name}: {shortened(found, _LONGEST_ERROR)}" for name, found in wrong.items()]
        if device["dgl"]:
            lines.append(f"  {printable(dgl_training.summary(device['dgl']))}")
    return "\n".join(lines)


def failures(report: dict[str, Any]) -> list[str]:
    found = [result["id"] for result in report["results"] if result["patched"] != RIGHT]
    for device in report["devices"]:
        outcomes = dict(device["trials"])
        if device["dgl"]:
            outcomes["DGL's training"] = device["dgl"]["outcome"]
        wrong = [name for name, outcome in outcomes.items() if outcome != RIGHT]
        wrong += ["the back end"] * devices.died(device)
        found += [f"{name} on {device['device']}" for name in wrong]
    return found


def summary(report: dict[str, Any]) -> str:
    results, wrong = report["results"], failures(report)
    trials = [outcome for device in report["devices"] for outcome in device["trials"].values()]
    parts = []
    if results:
        mended = sum(result["without"] != result["patched"] == RIGHT for result in results)
        share = _share([result["patched"] for result in results], "reproducer")
        parts.append(f"{share} ({mended} only with the patch)")
    if trials:
        parts.append(_share(trials, "kernel"))
    counts = " and ".join(parts)
    if wrong:
        line = f"Wrong: {_listed(wrong, _FAILURES_NAMED)}." + f" Right: {counts}." * bool(counts)
    else:
        line = f"Right: {counts}." if counts else "Nothing was verified."
    unimported = sum(CANNOT_BE_IMPORTED in reason for reason in report["not_applicable"].values())
    if unimported:
        line += f" An import fails for {unimported}: run `gnnguard doctor`."
    return line


def _share(outcomes: list[str], noun: str) -> str:
    return f"{outcomes.count(RIGHT)} of {counted(len(outcomes), noun)}"


def _listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
