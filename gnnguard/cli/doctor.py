"""Say what is wrong with this installation, and which command mends it."""

from __future__ import annotations

import argparse
import functools
import json
import os
import subprocess
import sys
from typing import Any, Callable, Mapping

import gnnguard

from ..core.hooks import is_installed
from ..core.libraries import LIBRARIES, PATCHED
from . import devices, dgl_training, doctor_report, jobs, problems, remedies
from .outcomes import RIGHT, SECONDS_PER_RUN, ending

_COMPILERS = ("numba", "triton")
_DEVICES = "the devices"
_LEAVE_PATCHES_OUT = ("GNNGUARD_DISABLE", "GNNGUARD_ONLY", "GNNGUARD_SKIP")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="also list each patch, and what is absent"
    )
    parser.add_argument("--json", action="store_true", help="print all findings as JSON")


def execute(arguments: argparse.Namespace) -> int:
    diagnosis = _diagnosis()
    diagnosis["problems"] = [problem._asdict() for problem in problems.find(diagnosis)]
    if arguments.json:
        print(json.dumps(diagnosis, indent=2))
    else:
        print(doctor_report.rendered(diagnosis, arguments.verbose))
    trained = [state["dgl"] for state in diagnosis["devices"] if state.get("dgl")]
    return int(
        any(each["with_gnnguard"] in problems.UNUSABLE for each in diagnosis["libraries"].values())
        or any(each["outcome"] != RIGHT for each in trained)
        or any(fault["state"] == "failed" for fault in diagnosis["faults"])
    )


def _diagnosis() -> dict[str, Any]:
    from ..core import matrix

    names = [*LIBRARIES, *_COMPILERS]
    work: dict[str, Callable[[], Any]] = {_DEVICES: _examined_devices}
    work.update({name: functools.partial(_examined_library, name) for name in names})
    libraries = jobs.run_all("Examining", work)
    examined = libraries.pop(_DEVICES)
    faults = {row["id"]: row for found in libraries.values() for row in found.pop("patches", ())}
    entries = matrix.load().patches
    return {
        "gnnguard": gnnguard.__version__,
        "python": sys.version.split()[0],
        "libraries": libraries,
        "faults": [
            {**faults[id], "symptom": entries[id].symptom} for id in entries if id in faults
        ],
        "kernels": _back_ends(libraries, examined),
        "devices": examined,
        "missing": remedies.missing(libraries),
    }


def _examined_devices() -> list[dict[str, Any]]:
    examined = devices.examine(every_kernel=False)
    for state in examined:
        if state["device"] != "cpu":
            state["dgl"] = dgl_training.examine(state["device"], os.environ)
    return examined


def _examined_library(name: str) -> dict[str, Any]:
    is_present = is_installed(name)
    bare: dict[str, Any] = {"state": "missing"}
    if is_present:
        bare = _probe(name, {**os.environ, "GNNGUARD_DISABLE": "1"})
    patched = bare
    if name in PATCHED and (is_present or LIBRARIES[name].has_stand_in) and is_installed("torch"):
        environment = {**os.environ, "GNNGUARD_STRICT": "0"}
        patched = _probe(name, environment)
        variables = [each for each in _LEAVE_PATCHES_OUT if environment.pop(each, "")]
        may_be_settings = variables and patched["state"] in problems.UNUSABLE
        if may_be_settings and _probe(name, environment)["state"] not in problems.UNUSABLE:
            patched["imports_without"] = variables
    return {**bare, **patched, "state": bare["state"], "with_gnnguard": patched["state"]}


def _probe(library: str, environment: Mapping[str, str]) -> dict[str, Any]:
    from .probe import MARKER, failure

    command = [sys.executable, "-W", "ignore", "-m", "gnnguard.cli.probe", library]
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            errors="replace",
            env=environment,
            timeout=SECONDS_PER_RUN,
        )
    except subprocess.TimeoutExpired:
        return failure("crashes", f"import {library} does not finish.")
    if MARKER in done.stdout:
        return json.loads(done.stdout.rpartition(MARKER)[2].splitlines()[0])
    how = ": ".join([ending(done.returncode), *done.stderr.strip().splitlines()[-1:]])
    cause = " An extension built for another torch often does that." * (done.returncode < 0)
    return failure("crashes", f"import {library} kills the process ({how}).{cause}")


def _back_ends(libraries: dict[str, Any], examined: list[dict[str, Any]]) -> dict[str, str]:
    found = {state["device"]: state["kernels"] for state in examined}
    if not found and libraries["torch"]["state"] == libraries["numba"]["state"] == "ok":
        found["cpu"] = "numba"  # this torch is too old for a trial
    return {
        "cpu": "numba" if found.get("cpu") == "numba" else "none",
        "cuda": found.get("cuda:0", "no GPU"),
    }
