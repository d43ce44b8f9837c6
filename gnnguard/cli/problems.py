"""From `gnnguard doctor`'s findings to what is wrong: each cause once, with its remedy."""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple

from ..core import settings
from ..core.libraries import LIBRARIES
from . import devices, dgl_training, remedies
from .outcomes import PIP, RIGHT

UNUSABLE = ("broken", "crashes")


class Problem(NamedTuple):
    problem: str
    command: str


def find(diagnosis: dict[str, Any]) -> list[Problem]:
    libraries = diagnosis["libraries"]
    found = [*_of_settings(libraries), *_of_libraries(libraries), *_of_devices(diagnosis)]
    found += [
        Problem(
            f"The patch {fault['id']} cannot be applied ({fault['reason']}). Take a later "
            f"gnnguard, or go without it: GNNGUARD_SKIP={fault['id']}.",
            f"{PIP} install --upgrade gnnguard",
        )
        for fault in diagnosis["faults"]
        if fault["state"] == "failed"
    ]
    return list(dict.fromkeys(found))


def _of_settings(libraries: dict[str, Any]) -> Iterator[Problem]:
    is_named_elsewhere = any("imports_without" in found for found in libraries.values())
    if settings.chosen() is None and not is_named_elsewhere:
        yield Problem("GNNGUARD_DISABLE turns every patch off.", "unset GNNGUARD_DISABLE")


def _of_libraries(libraries: dict[str, Any]) -> Iterator[Problem]:
    states = {name: found["with_gnnguard"] for name, found in libraries.items()}
    needed = ["torch", "numba", *["triton"] * bool(libraries["torch"].get("gpu"))]
    causes = {name: _cause(name, libraries) for name, state in states.items() if state in UNUSABLE}
    for name, found in libraries.items():
        victims = [each for each, cause in causes.items() if cause == name != each]
        also = f" That also stops {', '.join(victims)}." * bool(victims)
        if states[name] == "missing" and name in needed:
            effect = "" if name == "torch" else ", so gnnguard's kernels are slow"
            text = f"{name} is not installed{effect}.{also}"
            yield Problem(text, remedies.to_get(name, libraries))
        elif causes.get(name) == name:
            advice, command = _remedy(name, libraries)
            yield Problem(found["problem"].strip() + also + advice, command)
        elif states[name] == "stand-in" and found["state"] == "broken":
            advice = " gnnguard's stand-in takes its place, with a warning until you remove it."
            yield Problem(found["problem"] + advice, f"{PIP} uninstall -y {name}")


def _cause(name: str, libraries: dict[str, Any]) -> str:
    """The library to mend first."""
    if name in LIBRARIES and libraries["torch"]["state"] != "ok":
        return "torch"
    found = libraries[name]
    # PyG imports every extension that it finds. An error has the extension's name, a crash has not.
    for extension in remedies.EXTENSIONS if name == "torch_geometric" else ():
        fails_alike = libraries[extension]["with_gnnguard"] == found["with_gnnguard"]
        if fails_alike and (found["with_gnnguard"] == "crashes" or extension in found["problem"]):
            return extension
    return name


def _remedy(name: str, libraries: dict[str, Any]) -> tuple[str, str]:
    variables = libraries[name].get("imports_without")
    if variables:
        return f" It imports without {' and '.join(variables)}.", f"unset {' '.join(variables)}"
    if name == "pyg_lib":
        return f" With gnnguard, PyG does without {name}.", f"{PIP} uninstall -y {name}"
    if _has_stand_in(name, libraries["torch"]):
        return f" gnnguard has a stand-in for {name}.", f"{PIP} uninstall -y {name}"
    return "", remedies.to_get(name, libraries)


def _has_stand_in(name: str, torch: dict[str, Any]) -> bool:
    from ..core import engine, matrix

    return any(
        entry.when.ranges["torch"].contains(re.split(r"[^\d.]", torch["version"])[0].rstrip("."))
        for entry in matrix.load().patches.values()
        if entry.stands_in and entry.library == name and not engine.excluded(entry.id)
    )


def _of_devices(diagnosis: dict[str, Any]) -> Iterator[Problem]:
    for state in diagnosis["devices"]:
        compiler = {"cpu": "numba", "cuda": "triton"}.get(state["device"].partition(":")[0])
        # A compiler that does not import is a problem of its own already.
        has_compiler = compiler and diagnosis["libraries"][compiler]["state"] == "ok"
        if (has_compiler and not state["passed"]) or (not compiler and devices.died(state)):
            yield Problem(f"Kernels on {devices.summary(state)}", "")
        trained = state.get("dgl")
        if trained and trained["outcome"] != RIGHT:
            text = f"On {state['device']}, {dgl_training.finding(trained)}"
            yield Problem(text, dgl_training.remedy(trained))
