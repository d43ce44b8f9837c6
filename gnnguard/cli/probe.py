"""Import one library and describe it as JSON. `gnnguard doctor` runs this in a subprocess."""

from __future__ import annotations

import contextlib
import importlib
import json
import sys
from typing import Any

import gnnguard

from ..core import hooks, matrix, versions
from ..core.libraries import LIBRARIES
from ..core.mismatch import explain
from .outcomes import described

MARKER = "gnnguard-probe: "


def describe(library: str) -> dict[str, Any]:
    found = _imported(library)
    version = versions.of("dgl") if library == "dgl" else None
    if version is not None and version.release < (0, 2):
        problem = (
            f"dgl {version} is from 2018: pip takes it where DGL has no wheel for this Python."
        )
        return failure("broken", problem)
    return found


def failure(state: str, problem: str, missing_module: str | None = None) -> dict[str, Any]:
    return {"state": state, "problem": problem, "missing_module": missing_module}


def _imported(library: str) -> dict[str, Any]:
    try:
        module = importlib.import_module(library)
        if library == "dgl" and not module.__version__.startswith(("0.", "1.")):
            importlib.import_module("dgl.graphbolt")
    except Exception as error:
        has_failed = any(row.state == "failed" for row in gnnguard.status())
        if not hooks.is_installed(library) and not has_failed:
            return {"state": "missing"}  # its stand-in is skipped, or needs a later torch
        missing_module = error.name if isinstance(error, ModuleNotFoundError) else None
        if library != "torch" and library in LIBRARIES:
            problem = explain(library, error)
        else:  # not built against torch, so no mismatch with it is to blame
            problem = f"{library} is installed but cannot be loaded ({described(error)})."
        return failure("broken", problem, missing_module)
    for entry in matrix.load().patches.values():
        if entry.library == library:
            with contextlib.suppress(ImportError):  # a version without that part
                importlib.import_module(entry.after)
    found: dict[str, Any] = {
        "state": "stand-in" if hooks.is_stand_in(library) else "ok",
        "version": str(module.__version__),
        "patches": [
            row._asdict() for row in gnnguard.status() if row.state in ("applied", "failed")
        ],
    }
    if library == "torch":
        cuda = module.version.cuda
        found["build"] = (
            f"CUDA {cuda}" if cuda else "ROCm" if getattr(module.version, "hip", None) else "CPU"
        )
        found["gpu"] = module.cuda.get_device_name() if module.cuda.is_available() else None
    elif library == "dgl" and "dgl.graphbolt" in sys.modules:
        found["build"] = "native GraphBolt" if _has_native_graphbolt() else "gnnguard's GraphBolt"
    elif "+" in module.__version__:
        found["build"] = module.__version__.partition("+")[2]
    return found


def _has_native_graphbolt() -> bool:
    return any("graphbolt" in path for path in sys.modules["torch"].ops.loaded_libraries)


if __name__ == "__main__":
    print(f"\n{MARKER}{json.dumps(describe(sys.argv[1]))}", flush=True)
