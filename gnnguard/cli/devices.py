"""Try the kernels on each device, in a subprocess, since a compiler or a kernel may crash."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

from ..core.hooks import is_installed
from ..core.table import printable
from .outcomes import RIGHT, SECONDS_PER_RUN, described, ending

_MARKER = "gnnguard-devices: "
_NONE = "no back end"
_FIRST_TORCH_WITH_KERNELS = (1, 8)
_FIRST_TORCH_FOR_ALL_TRIALS = (2, 0)  # before it, some of the reference kernels cannot run


def examine(every_kernel: bool) -> list[dict[str, Any]]:
    """Each device's back end, and with `every_kernel` the outcome of each trial."""
    if not is_installed("torch"):
        return []
    command = [sys.executable, "-W", "ignore", "-m", __name__, *["--trials"] * every_kernel]
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            env={**os.environ, "GNNGUARD_DISABLE": "1"},
            timeout=2 * SECONDS_PER_RUN,
        )
        printed = done.stdout
        failure = f"crashes: {ending(done.returncode)}" if done.returncode else ""
    except subprocess.TimeoutExpired as error:
        printed, failure = error.stdout or b"", "hangs"
    found = {}
    for line in printed.decode(errors="replace").splitlines():
        if line.startswith(_MARKER):
            state = json.loads(line[len(_MARKER) :])
            found[state["device"]] = state
    states = list(found.values())
    if states and failure and states[-1]["reason"] and all(states[-1]["trials"].values()):
        unknown = {"device": "the next device", "hardware": "unknown", "kernels": _NONE}
        states.append({**states[-1], **unknown, "reason": "", "passed": False, "trials": {}})
    for state in states:  # what was under way when the process ended
        state["reason"] = state["reason"] or failure
        state["trials"] = {name: result or failure for name, result in state["trials"].items()}
    return states


def died(state: dict[str, Any]) -> bool:
    """Whether the process ended before a back end was chosen."""
    return state["kernels"] == _NONE


def summary(state: dict[str, Any]) -> str:
    return printable("{device} ({hardware}): {kernels}; {reason}".format(**state))


def _report(every_kernel: bool) -> None:
    """Prints a device's whole state before each step, and after the last."""
    import torch

    from ..core import versions

    release = versions.of("torch").release  # type: ignore[union-attr]
    if release < _FIRST_TORCH_WITH_KERNELS:
        return
    from ..graph import backends

    def show() -> None:
        print(f"\n{_MARKER}{json.dumps(state)}", flush=True)

    has_reference = release >= _FIRST_TORCH_FOR_ALL_TRIALS
    for device, hardware in backends.devices():
        state: dict[str, Any] = {
            **backends.Backend(str(device), hardware, _NONE, "")._asdict(),
            "torch": torch.__version__,
            "trials": {},
        }
        show()
        backend = backends.chosen(device, hardware)
        state.update(backend._asdict())
        for kernel in backends.kernels_of(backend) if every_kernel and has_reference else ():
            state["trials"][kernel] = ""
            show()
            try:
                backends.check(backend, kernel)
                state["trials"][kernel] = RIGHT
            except Exception as error:
                state["trials"][kernel] = described(error)
        show()


if __name__ == "__main__":
    _report("--trials" in sys.argv)
