"""One package per foreign API, with its names and calling conventions."""

from ..core import stored

stored.keep_old_paths(__name__)
