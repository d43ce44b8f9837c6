"""What `gnnguard doctor` prints."""

from __future__ import annotations

import itertools
import textwrap
from typing import Any

from ..core.table import printable, table
from . import devices, dgl_training, remedies
from .outcomes import COLUMNS, RIGHT, counted, shortened

_LONGEST_PROBLEM = 6 * COLUMNS  # a linker's message can fill the screen


def rendered(diagnosis: dict[str, Any], verbose: bool) -> str:
    parts = [*_problems(diagnosis, verbose), _libraries(diagnosis, verbose)]
    parts += _details(diagnosis) if verbose else _outline(diagnosis)
    return "\n\n".join(filter(None, parts))


def _problems(diagnosis: dict[str, Any], verbose: bool) -> list[str]:
    problems = diagnosis["problems"]
    verdict = counted(len(problems), "problem") if problems else "Nothing is wrong"
    parts = [f"{verdict} (gnnguard {diagnosis['gnnguard']}, Python {diagnosis['python']})."]
    for each in problems:
        text = each["problem"]
        if not verbose and len(text) > _LONGEST_PROBLEM:  # the advice is at its end
            text = f"{text[: _LONGEST_PROBLEM // 2]} ... {text[-_LONGEST_PROBLEM // 2 :]}"
        parts.append(_advice(text, each["command"]))
    return parts


def _advice(text: str, command: str) -> str:
    """The command is left whole, for pasting."""
    lines = textwrap.wrap(printable(text), COLUMNS, break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines + [f"    {printable(command)}"] * bool(command))


def _libraries(diagnosis: dict[str, Any], verbose: bool) -> str:
    rows = [
        (
            name,
            "" if found["with_gnnguard"] == "stand-in" else printable(found.get("version", "")),
            printable(found.get("build", "")),
            found["state"],
            found["with_gnnguard"],
        )
        for name, found in diagnosis["libraries"].items()
        if verbose or found["state"] != "missing"
    ]
    header = ("library", "version", "build", "without gnnguard", "with gnnguard")
    return table([header, *rows]) if rows else ""


def _outline(diagnosis: dict[str, Any]) -> list[str]:
    libraries = diagnosis["libraries"]
    stand_ins = [name for name, each in libraries.items() if each["with_gnnguard"] == "stand-in"]
    lines = [f"Stand-ins: {', '.join(stand_ins)}"] * bool(stand_ins)
    for _, group in itertools.groupby(diagnosis["devices"], lambda state: {**state, "device": ""}):
        alike = list(group)
        name = alike[0]["device"] + f" to {alike[-1]['device']}" * (len(alike) > 1)
        summary = devices.summary({**alike[0], "device": name})
        lines.append(shortened(f"Kernels on {summary}", COLUMNS))
        if (alike[0].get("dgl") or {}).get("outcome") == RIGHT:
            lines.append(f"On {name}, {dgl_training.summary(alike[0]['dgl'])}")
    applied = sum(fault["state"] == "applied" for fault in diagnosis["faults"])
    lines.append(f"Patches that apply: {applied}. `gnnguard doctor --verbose` shows everything.")

    absent = [name for name in ("torch_geometric", "dgl") if libraries[name]["state"] == "missing"]
    offered = absent if len(absent) == 2 else []
    if absent == ["dgl"] and not remedies.pip_finds_dgl():  # nobody would guess that command
        offered = absent
    offers = [
        _advice(f"If you want {each['needed_for']}:", each["command"])
        for each in diagnosis["missing"]
        if each["library"] in offered
    ]
    return ["\n".join(lines), "\n".join(offers)]


def _details(diagnosis: dict[str, Any]) -> list[str]:
    parts = [
        f"Without gnnguard, {printable(found['problem'])}"
        for found in diagnosis["libraries"].values()
        if "problem" in found and found["with_gnnguard"] == "ok"
    ]
    if diagnosis["devices"]:
        parts.append("\n  ".join(["Kernels:", *map(devices.summary, diagnosis["devices"])]))
    parts += [
        printable(f"On {state['device']}, {dgl_training.summary(state['dgl'])}")
        for state in diagnosis["devices"]
        if state.get("dgl")
    ]
    if diagnosis["faults"]:
        lines = (
            f"  {fault['id']} ({fault['state']})\n    without: {fault['symptom']}\n"
            f"    with:    {printable(fault['reason'])}"
            for fault in diagnosis["faults"]
        )
        parts.append("Known faults of this stack:\n" + "\n".join(lines))
    if diagnosis["missing"]:
        lines = (
            f"  {each['library']}, for {each['needed_for']}:\n    {printable(each['command'])}"
            for each in diagnosis["missing"]
        )
        parts.append("Absent or unusable:\n" + "\n".join(lines))
    return parts
