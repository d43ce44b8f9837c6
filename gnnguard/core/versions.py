"""Versions of imported libraries, read from their modules: distribution names vary too much."""

from __future__ import annotations

import re
import sys

from packaging.version import Version

from .libraries import LIBRARIES

# Name in the matrix -> the module and attribute that hold its version.
SOURCES = {
    **{name: (library.version_in or name, "__version__") for name, library in LIBRARIES.items()},
    "cuda": ("torch.version", "cuda"),
    "triton": ("triton", "__version__"),
}


def of(name: str) -> Version | None:
    """The release number, without suffixes such as `a0`, `.post4` or `+cu118`."""
    module, attribute = SOURCES[name]
    release = re.match(r"\d+(\.\d+)*", str(getattr(sys.modules.get(module), attribute, None)))
    return Version(release.group()) if release else None
