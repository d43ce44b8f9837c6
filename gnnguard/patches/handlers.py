"""Tell whether the user's function deals with an error itself. It then has to get that error."""

from __future__ import annotations

import ast
import contextlib
import dis
import functools
import sys
from types import CodeType, FrameType
from typing import Any, Union

from ..core.site import in_library
from ..core.sources import syntax_tree

_Handler = Union[ast.ExceptHandler, ast.withitem]
_TRY = (ast.Try, getattr(ast, "TryStar", ast.Try))
_LET_ERRORS_PASS = {"torch", "dgl", "torch_geometric"}  # in their context managers
_HANDLER_OPCODES = {"POP_EXCEPT", "SETUP_WITH"}


def may_be_caught(kind: type[Exception], within: CodeType) -> bool:
    """Whether a function of the user's, between here and `within`, is ready to catch `kind`."""
    return callers_catch(sys._getframe(), kind, within)


def callers_catch(
    callee: FrameType, kind: type[BaseException], within: CodeType | None = None
) -> bool:
    """The same for the frames above `callee`. Without `within`, all of them count."""
    frame = callee.f_back
    while frame is not None and frame.f_code is not within:
        if not in_library(frame) and _catches(frame, kind):
            return True
        frame = frame.f_back
    return False


def _catches(frame: FrameType, kind: type[BaseException]) -> bool:
    code = frame.f_code
    tree = syntax_tree(frame)
    if tree is not None:
        start = 0 if code.co_name == "<module>" else code.co_firstlineno
        handlers = _handlers(tree, start, frame.f_lineno)
        with contextlib.suppress(LookupError, AttributeError, TypeError):
            return any(issubclass(kind, _caught(handler, frame)) for handler in handlers)
    # The source is missing or has changed, so any handler in the function counts.
    return any(step.opname in _HANDLER_OPCODES for step in dis.get_instructions(code))


@functools.lru_cache(maxsize=64)
def _handlers(tree: ast.AST, function_start: int, line: int) -> list[_Handler]:
    """Each `except` and `with` that covers this line, within its function."""
    found: list[_Handler] = []
    node: Any
    for node in ast.walk(tree):
        if not isinstance(node, (*_TRY, ast.With)) or node.lineno <= function_start:
            continue
        last = max(getattr(part, "lineno", 0) for part in ast.walk(node.body[-1]))
        if node.body[0].lineno <= line <= last:
            found += node.items if isinstance(node, ast.With) else node.handlers
    return found


def _caught(handler: _Handler, frame: FrameType) -> Any:
    """The errors that it may catch. For an unknown context manager, that is all."""
    if isinstance(handler, ast.ExceptHandler):
        return BaseException if handler.type is None else _value(handler.type, frame)
    call = handler.context_expr
    manager = _value(call.func if isinstance(call, ast.Call) else call, frame)
    if manager is contextlib.suppress and isinstance(call, ast.Call):
        return tuple(_value(argument, frame) for argument in call.args)
    return () if str(manager.__module__).partition(".")[0] in _LET_ERRORS_PASS else BaseException


def _value(node: ast.expr, frame: FrameType) -> Any:
    """Look a name up without running any expression of the user's."""
    if isinstance(node, ast.Tuple):
        return tuple(_value(part, frame) for part in node.elts)
    if isinstance(node, ast.Attribute):
        return getattr(_value(node.value, frame), node.attr)
    if isinstance(node, ast.Name):
        return {**frame.f_builtins, **frame.f_globals, **frame.f_locals}[node.id]
    return BaseException
