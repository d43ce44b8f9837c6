"""Errors that existing `except DGLError` clauses still catch."""

from __future__ import annotations

from dgl import DGLError

from ...core import stored
from ...core.errors import GuardIndexError, GuardValueError
from ...core.patch import Patch
from ...core.site import Site


@stored.public
class DGLGuardValueError(GuardValueError, DGLError):
    """An argument of a DGL function has no meaning."""


@stored.public
class DGLGuardIndexError(GuardIndexError, DGLError):
    """An id given to a DGL function is out of range."""


def dgl_site(patch: Patch, name: str) -> Site:
    return Site(name, patch.id, DGLGuardValueError, DGLGuardIndexError)
