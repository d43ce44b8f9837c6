"""What gnnguard knows of each library, without importing it."""

from __future__ import annotations

from typing import NamedTuple


class Library(NamedTuple):
    patched: bool = False
    has_stand_in: bool = False
    version_in: str | None = None  # the module with `__version__`, if not the package itself


LIBRARIES = {
    "torch": Library(),
    "torch_geometric": Library(patched=True),
    "torch_cluster": Library(patched=True, has_stand_in=True),
    "torch_scatter": Library(patched=True, has_stand_in=True),
    "dgl": Library(patched=True, version_in="dgl._ffi.libinfo"),
    "torch_sparse": Library(patched=True, has_stand_in=True),
    "torch_spline_conv": Library(patched=True, has_stand_in=True),
    "pyg_lib": Library(),
}
# The matrix is not read until one of these is imported.
PATCHED = tuple(name for name, library in LIBRARIES.items() if library.patched)
