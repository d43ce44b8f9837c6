"""Show what is installed, what is broken and why, and what gnnguard does about it."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gnnguard

from ..core.hooks import is_installed
from ..core.libraries import LIBRARIES, PATCHED
from ..core.table import printable, table
from . import devices, dgl_training
from .outcomes import PIP, RIGHT, SECONDS_PER_RUN, ending

_FIRST_PYTHON_WITHOUT_DGL = (3, 13)
_COMPILERS = ("numba", "triton")
# Library -> what goes missing without it, and its pip requirements.
_WANTED = {
    "torch": ("everything", "torch"),
    "torch_geometric": ("PyG", "torch-geometric"),
    "dgl": ("DGL", "dgl pandas pydantic setuptools"),
    "numba": ("gnnguard's CPU kernels", "numba"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def execute(arguments: argparse.Namespace) -> int:
    from ..core import matrix

    names = [*LIBRARIES, *_COMPILERS]
    present = [name for name in names if is_installed(name)]
    guarded = [name for name in PATCHED if name in present or LIBRARIES[name].has_stand_in]
    print("Importing each library in a process of its own...", file=sys.stderr, flush=True)
    jobs = [(name, False) for name in present] + [
        (name, True) for name in guarded if "torch" in present
    ]
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        examined = pool.submit(devices.examine, every_kernel=False)
        results = dict(zip(jobs, pool.map(lambda job: _probe(*job), jobs)))

    for state in examined.result():
        if state["device"] != "cpu":
            state["dgl"] = dgl_training.examine(state["device"], os.environ)

    libraries = {}
    faults = {}
    for name in names:
        bare = results.get((name, False), {"state": "missing"})
        patched = results.get((name, True), bare)
        faults.update({row["id"]: row for row in patched.get("patches", ())})
        libraries[name] = {
            **bare,
            **patched,
            "state": bare["state"],
            "with_gnnguard": patched["state"],
        }
        libraries[name].pop("patches", None)
    entries = matrix.load().patches
    diagnosis = {
        "gnnguard": gnnguard.__version__,
        "python": sys.version.split()[0],
        "libraries": libraries,
        "faults": [
            {**faults[id], "symptom": entries[id].symptom} for id in entries if id in faults
        ],
        "kernels": _back_ends(libraries, examined.result()),
        "devices": examined.result(),
        "missing": _missing(libraries),
    }
    print(json.dumps(diagnosis, indent=2) if arguments.json else _rendered(diagnosis))
    unusable = any(found["with_gnnguard"] in ("broken", "crashes") for found in libraries.values())
    trained = [state["dgl"]["outcome"] for state in examined.result() if state.get("dgl")]
    unusable = unusable or any(outcome != RIGHT for outcome in trained)
    return int(unusable or any(fault["state"] == "failed" for fault in faults.values()))


def _probe(library: str, guarded: bool) -> dict[str, Any]:
    from .probe import MARKER

    command = [sys.executable, "-W", "ignore", "-m", "gnnguard.cli.probe", library]
    environment = {
        **os.environ,
        **({"GNNGUARD_STRICT": "0"} if guarded else {"GNNGUARD_DISABLE": "1"}),
    }
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            errors="replace",
            env=environment,
            timeout=SECONDS_PER_RUN,
        )
    except subprocess.TimeoutExpired:
        return {"state": "crashes", "problem": f"import {library} does not finish."}
    if MARKER in done.stdout:
        return json.loads(done.stdout.rpartition(MARKER)[2].splitlines()[0])
    last_words = "".join(done.stderr.strip().splitlines()[-1:])
    cause = "An extension built for another torch often does that."
    return {
        "state": "crashes",
        "problem": f"import {library} kills the process ({ending(done.returncode)}). "
        f"{cause} {last_words}",
    }


def _back_ends(libraries: dict[str, Any], examined: list[dict[str, Any]]) -> dict[str, str]:
    found = {state["device"]: state["kernels"] for state in examined}
    if not found and libraries["torch"]["state"] == libraries["numba"]["state"] == "ok":
        found["cpu"] = "numba"  # this torch is too old for a trial
    return {
        "cpu": "numba" if found.get("cpu") == "numba" else "none",
        "cuda": found.get("cuda:0", "no GPU"),
    }


def _missing(libraries: dict[str, Any]) -> list[dict[str, str]]:
    wanted = dict(_WANTED)
    torch = libraries["torch"]
    if torch.get("gpu"):
        wanted["triton"] = ("gnnguard's fastest CUDA kernels", "triton")
    if torch["state"] == "ok":
        build = "cu" + torch["build"][5:].replace(".", "") if "CUDA" in torch["build"] else "cpu"
        wheels = f"https://data.pyg.org/whl/torch-{'.'.join(torch['version'].split('.')[:2])}.0+{build}.html"
        for name in (name for name, library in LIBRARIES.items() if library.has_stand_in):
            if (
                libraries["torch_geometric"]["state"] != "missing"
                or libraries[name]["state"] != "missing"
            ):
                wanted[name] = ("code that imports it", f"{name} --no-index --find-links {wheels}")
        if libraries["pyg_lib"]["state"] != "missing":  # PyG needs it for nothing
            wanted["pyg_lib"] = (
                "code that imports it",
                f"pyg_lib --no-index --find-links {wheels}",
            )
    found = []
    for name, (use, requirements) in wanted.items():
        state = libraries[name]["with_gnnguard"]
        if state not in ("ok", "stand-in"):
            again = "" if state == "missing" or name == "dgl" else "--force-reinstall "
            command = f"{PIP} install {again}{requirements}"
            if name == "dgl" and sys.version_info >= _FIRST_PYTHON_WITHOUT_DGL:
                command = _dgl_from_an_older_wheel()
            found.append({"library": name, "needed_for": use, "command": command})
    return found


def _dgl_from_an_older_wheel() -> str:
    """That wheel reaches its C library through ctypes, and so runs on any later Python."""
    folder = shlex.quote(sysconfig.get_path("platlib"))
    return (
        f"{PIP} uninstall -y dgl && "
        f"{PIP} install networkx pandas psutil pydantic requests scipy setuptools tqdm && "
        f"{PIP} install --no-deps --only-binary :all: --python-version 3.12 --target {folder} "
        "dgl==2.1.0"
    )


def _rendered(diagnosis: dict[str, Any]) -> str:
    libraries = diagnosis["libraries"]
    rows = [
        (
            name,
            found.get("version", ""),
            found.get("build", ""),
            found["state"],
            found["with_gnnguard"],
        )
        for name, found in libraries.items()
    ]
    parts = [
        f"gnnguard {diagnosis['gnnguard']} on Python {diagnosis['python']}",
        table([("library", "version", "build", "without gnnguard", "with gnnguard"), *rows]),
        *(printable(found["problem"]) for found in libraries.values() if "problem" in found),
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
            f"  {f['id']} ({f['state']})\n    without: {f['symptom']}\n    with:    {f['reason']}"
            for f in diagnosis["faults"]
        )
        parts.append("Known faults of this stack:\n" + "\n".join(lines))
    if diagnosis["missing"]:
        lines = (
            f"  {m['library']}, for {m['needed_for']}:\n    {m['command']}"
            for m in diagnosis["missing"]
        )
        parts.append("Still missing:\n" + "\n".join(lines))
    return "\n\n".join(parts)
