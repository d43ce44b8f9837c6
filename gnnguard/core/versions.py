"""Versions of imported libraries, read from their modules: distribution names vary too much."""

from __future__ import annotations

import re
import sys

from packaging.version import Version

# Name in the matrix -> the module and attribute that hold its version.
SOURCES = {
    "torch": ("torch", "__version__"),
    "cuda": ("torch.version", "cuda"),
    "torch_geometric": ("torch_geometric", "__version__"),
    "torch_cluster": ("torch_cluster", "__version__"),
    "torch_scatter": ("torch_scatter", "__version__"),
    "dgl": ("dgl._ffi.libinfo", "__version__"),
}


def of(name: str) -> Version | None:
    """The release number, without suffixes such as `a0`, `.post4` or `+cu118`."""
    module, attribute = SOURCES[name]
    release = re.match(r"\d+(\.\d+)*", str(getattr(sys.modules.get(module), attribute, None)))
    return Version(release.group()) if release else None
