"""The pip commands that install a library, or mend one."""

from __future__ import annotations

import shlex
import sys
import sysconfig
from typing import Any

from ..core.hooks import is_installed
from ..core.libraries import LIBRARIES
from .outcomes import PIP

_FIRST_PYTHON_WITHOUT_DGL = (3, 13)
EXTENSIONS = [*(name for name, library in LIBRARIES.items() if library.has_stand_in), "pyg_lib"]
_REQUIREMENTS = {"torch_geometric": "torch-geometric", "dgl": "dgl pandas pydantic setuptools"}
# DGL declares only some of these. Each module has the name of its distribution.
_DGL_IMPORTS = (
    "networkx",
    "pandas",
    "psutil",
    "pydantic",
    "requests",
    "scipy",
    "setuptools",
    "tqdm",
)


def missing(libraries: dict[str, Any]) -> list[dict[str, str]]:
    """What is absent or unusable, whether or not the user wants it."""
    wanted = {
        "torch": "everything",
        "torch_geometric": "PyG",
        "dgl": "DGL",
        "numba": "gnnguard's CPU kernels",
    }
    if libraries["torch"].get("gpu"):
        wanted["triton"] = "gnnguard's fastest CUDA kernels"
    has_pyg = libraries["torch_geometric"]["state"] != "missing"
    for name in EXTENSIONS if libraries["torch"]["state"] == "ok" else ():
        if libraries[name]["state"] != "missing" or (has_pyg and name != "pyg_lib"):
            wanted[name] = "code that imports it"
    return [
        {"library": name, "needed_for": use, "command": to_get(name, libraries)}
        for name, use in wanted.items()
        if libraries[name]["with_gnnguard"] not in ("ok", "stand-in")
    ]


def to_get(name: str, libraries: dict[str, Any]) -> str:
    """The command after which this library should import."""
    found = libraries[name]
    lacks = (found.get("missing_module") or "").partition(".")[0]
    lacks_a_package = lacks not in ("", name) and not is_installed(lacks)
    if lacks_a_package and lacks in EXTENSIONS and libraries["torch"]["state"] == "ok":
        return to_get(lacks, libraries)  # an old PyG needs these, and does not declare them
    if name == "dgl" and lacks_a_package and lacks in _DGL_IMPORTS:
        return f"{PIP} install {' '.join(each for each in _DGL_IMPORTS if not is_installed(each))}"
    if name == "dgl" and not pip_finds_dgl():
        return _dgl_from_an_older_wheel()
    requirements = _REQUIREMENTS.get(name, name)
    if name in EXTENSIONS:
        requirements += f" --no-index --find-links {_wheels(libraries['torch'])}"
    if found["state"] == "missing" or lacks_a_package:  # pip adds what an installed one lacks
        return f"{PIP} install {requirements}"
    if name == "dgl":  # through torchdata, its dependencies would replace torch
        return f"{PIP} install --force-reinstall --no-deps dgl"
    return f"{PIP} install --force-reinstall {requirements}"


def pip_finds_dgl() -> bool:
    return sys.version_info < _FIRST_PYTHON_WITHOUT_DGL


def _wheels(torch: dict[str, Any]) -> str:
    build = "cu" + torch["build"][5:].replace(".", "") if "CUDA" in torch["build"] else "cpu"
    release = ".".join(torch["version"].split(".")[:2])
    return f"https://data.pyg.org/whl/torch-{release}.0+{build}.html"


def _dgl_from_an_older_wheel() -> str:
    """That wheel reaches its C library through ctypes, and so runs on any later Python."""
    folder = shlex.quote(sysconfig.get_path("platlib"))
    return (
        f"{PIP} uninstall -y dgl && "
        f"{PIP} install {' '.join(_DGL_IMPORTS)} && "
        f"{PIP} install --no-deps --only-binary :all: --python-version 3.12 --target {folder} "
        "dgl==2.1.0"
    )
