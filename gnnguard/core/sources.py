"""The source of a running frame, for the patches that ask what a program will do next."""

from __future__ import annotations

import ast
import functools
import linecache
import warnings
from types import FrameType


def syntax_tree(frame: FrameType) -> ast.Module | None:
    """Of its whole file, shared between callers. None if that is missing or no longer parses."""
    return _parsed("".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals)))


@functools.lru_cache(maxsize=16)
def _parsed(source: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python has had its say about this source
        try:
            return ast.parse(source) if source else None
        except (SyntaxError, ValueError):
            return None
