"""The source and the instructions of a running frame, for patches that ask what it will do next."""

from __future__ import annotations

import ast
import dis
import functools
import linecache
import warnings
from types import CodeType, FrameType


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


def now_and_next(frame: FrameType) -> list[tuple[str, object]]:
    """The name and argument of the instruction that it is at, and of the one after that."""
    return _steps_from(frame.f_code, frame.f_lasti)


@functools.lru_cache(maxsize=256)
def _steps_from(code: CodeType, offset: int) -> list[tuple[str, object]]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    place = max(sum(step.offset <= offset for step in steps) - 1, 0)
    return [(step.opname, step.argval) for step in steps[place : place + 2]]
