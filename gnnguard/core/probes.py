"""Tell code that asks whether a name exists from code that relies on it.

The first kind has a way to go on without the name, so it has to get upstream's answer.
"""

from __future__ import annotations

import ast
import dis
from types import CodeType, FrameType
from typing import Any, Iterator

from .sources import syntax_tree

_ASKING = {"hasattr", "find_spec", "find_loader"}
_COLLECTING = {"list", "tuple", "sorted", "zip"}  # over `map` they call from C, with no frame
_DELEGATING = {"__getattr__", "__getattribute__"}  # a proxy asks on behalf of its caller
_CATCH_ALL = {"Exception", "BaseException"}
_CAUGHT_AS = {
    "attribute": {"AttributeError"},
    "import": {"ImportError", "ModuleNotFoundError"},
    "call": {"TypeError"},
    "value": {"DGLError", "TypeError"},  # a call that binds, and that DGL turns down
    "result": {"ValueError"},  # of a call, as it is unpacked
}
_LEAVING = {"exit", "quit", "_exit"}
# A catch-all around more statements than this, or around a loop, guards a job, not a name.
_LONGEST_PROBE = 5
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_verdicts: dict[tuple[int, int, str], tuple[bool, CodeType]] = {}


def is_probing(frame: FrameType, use: str) -> bool:
    """`use` is what the frame is doing now: one of the keys of `_CAUGHT_AS`."""
    if frame.f_code.co_name in _DELEGATING and frame.f_back and is_probing(frame.f_back, use):
        return True
    key = id(frame.f_code), frame.f_lasti, use  # hashing the code itself would walk all of it
    if key not in _verdicts:
        _verdicts[key] = _is_probing(frame, use), frame.f_code  # which keeps that id taken
    return _verdicts[key][0]


def _is_probing(frame: FrameType, use: str) -> bool:
    if str(frame.f_globals.get("__name__")).startswith("torch._dynamo"):  # its guards ask from C++
        return True
    steps = list(dis.get_instructions(frame.f_code))
    current = [step for step in steps if step.offset <= frame.f_lasti][-1]
    if use in ("attribute", "import") and "CALL" in current.opname:
        names = _names_on_line(frame, steps)
        if names & _ASKING or ("getattr" in names and current.arg == 3):
            return True
    if use == "result" and _names_on_line(frame, steps) & _COLLECTING:
        return True
    errors = _CAUGHT_AS["import" if current.opname.startswith("IMPORT") else use]
    tree = syntax_tree(frame)
    if tree is None:
        return _is_covered(frame) and bool((errors | _CATCH_ALL) & set(frame.f_code.co_names))
    return any(_goes_on(block, errors) for block in _blocks_around(tree, frame.f_lineno))


def _names_on_line(frame: FrameType, steps: list[dis.Instruction]) -> set[str]:
    starts, line, names = dict(dis.findlinestarts(frame.f_code)), None, set()
    for step in steps:
        line = starts.get(step.offset, line)
        if line == frame.f_lineno and step.opcode in dis.hasname:
            names.add(step.argval)
    return names


def _is_covered(frame: FrameType) -> bool:
    """Without source. Before Python 3.11 any handler in the function counts."""
    entries = getattr(dis.Bytecode(frame.f_code), "exception_entries", None)
    return entries is None or any(each.start <= frame.f_lasti < each.end for each in entries)


def _blocks_around(tree: ast.AST, line: int) -> list[Any]:
    """The statements whose body has this line, within its function."""
    nodes: list[Any] = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    around = [n for n in nodes if hasattr(n, "body") and n.body[0].lineno <= line <= _end(n)]
    start = max((node.lineno for node in around if isinstance(node, _SCOPES)), default=0)
    return [node for node in around if node.lineno > start]


def _end(block: Any) -> int:
    return max(getattr(part, "lineno", 0) for part in ast.walk(block.body[-1]))


def _goes_on(block: Any, errors: set[str]) -> bool:
    inside = [part for each in block.body for part in ast.walk(each) if isinstance(part, ast.stmt)]
    has_loop = any(isinstance(part, (ast.For, ast.While)) for part in inside)
    if len(inside) <= _LONGEST_PROBE and not has_loop:
        errors = errors | _CATCH_ALL
    return any(errors & caught for caught in _survived(block))


def _survived(block: Any) -> Iterator[set[str]]:
    """The errors after which the program goes on, for each handler."""
    for item in getattr(block, "items", ()):
        names = _names(item.context_expr)
        if names & {"suppress", "raises", "assertRaises"}:
            yield names
    for handler in getattr(block, "handlers", ()):
        last = handler.body[-1]
        gives_up = isinstance(last, ast.Raise) or (
            isinstance(last, ast.Expr) and _names(last) & _LEAVING
        )
        if not gives_up:
            yield _CATCH_ALL if handler.type is None else _names(handler.type)


def _names(node: ast.AST) -> set[str]:
    return {getattr(part, "id", None) or getattr(part, "attr", "") for part in ast.walk(node)}
