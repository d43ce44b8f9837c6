"""Tell whether the user's function deals with an error itself. It then has to get that error."""

from __future__ import annotations

import ast
import functools
import linecache
import sys
from types import CodeType, FrameType
from typing import Any

from ..core.entry import in_library

_ANYTHING = ast.Name("BaseException", ast.Load())


def may_be_caught(kind: type[Exception], within: CodeType) -> bool:
    """Whether a function of the user's, between here and `within`, is ready to catch `kind`."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code is not within:
        if not in_library(frame) and _catches(frame, kind):
            return True
        frame = frame.f_back
    return False


def _catches(frame: FrameType, kind: type[Exception]) -> bool:
    code = frame.f_code
    source = "".join(linecache.getlines(code.co_filename, frame.f_globals))
    try:
        handlers = _handlers(source, code.co_firstlineno, frame.f_lineno)
        if source:
            return any(issubclass(kind, _value(handler, frame)) for handler in handlers)
    except (SyntaxError, LookupError, AttributeError, TypeError):
        pass
    # The source is missing or has changed, so a mention of the error has to do.
    return any(base.__name__ in code.co_names for base in kind.__mro__[:-1])


@functools.lru_cache(maxsize=64)
def _handlers(source: str, function_start: int, line: int) -> list[ast.expr]:
    """What each `try` and `suppress` catches that is around this line, within its function."""
    found: list[ast.expr] = []
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, (ast.Try, ast.With)) or node.lineno <= function_start:
            continue
        last = max(getattr(part, "lineno", 0) for part in ast.walk(node.body[-1]))
        if not node.body[0].lineno <= line <= last:
            continue
        if isinstance(node, ast.Try):
            found += [handler.type or _ANYTHING for handler in node.handlers]
            continue
        for call in (item.context_expr for item in node.items):
            if isinstance(call, ast.Call) and "'suppress'" in ast.dump(call.func):
                found += call.args
    return found


def _value(node: ast.expr, frame: FrameType) -> Any:
    """Look a name up without running any expression of the user's."""
    if isinstance(node, ast.Tuple):
        return tuple(_value(part, frame) for part in node.elts)
    if isinstance(node, ast.Attribute):
        return getattr(_value(node.value, frame), node.attr)
    if isinstance(node, ast.Name):
        return {**frame.f_builtins, **frame.f_globals, **frame.f_locals}[node.id]
    return BaseException
