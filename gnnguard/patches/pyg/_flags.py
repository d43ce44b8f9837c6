"""Answers for programs that import one of PyG's feature flags by name, as its examples do."""

from __future__ import annotations

import ast
import sys
from opcode import opmap
from types import FrameType, ModuleType
from typing import Any, Callable

import torch_geometric

from ...core.ledger import Ledger
from ...core.site import in_library
from ...core.sources import syntax_tree
from ..handlers import callers_catch

_EXITS = {"builtins.quit", "builtins.exit", "sys.exit"}
_UNKNOWN = "?"


class _Watched(ModuleType):
    """The class of `torch_geometric.typing` for as long as one of its flags is watched."""


def on_import_of(ledger: Ledger, flag: str, supplies: Callable[[FrameType], bool]) -> None:
    """Until somebody sets `flag`, an import of it finds it true if `supplies(importer)`."""
    flags = torch_geometric.typing

    def read(module: ModuleType) -> Any:
        frame = sys._getframe(1)
        imports = frame.f_code.co_code[frame.f_lasti] == opmap["IMPORT_FROM"]
        return (imports and not in_library(frame) and supplies(frame)) or vars(module)[flag]

    def write(module: ModuleType, value: Any) -> None:
        stop()
        setattr(module, flag, value)

    def delete(module: ModuleType) -> None:
        stop()
        delattr(module, flag)

    def stop() -> None:
        if flag in vars(_Watched):
            delattr(_Watched, flag)
        if not any(isinstance(member, property) for member in vars(_Watched).values()):
            flags.__class__ = ModuleType

    ledger.on_undo(stop)
    setattr(_Watched, flag, property(read, write, delete))
    flags.__class__ = _Watched


def only_quits_without(flag: str, importer: FrameType) -> bool:
    """Whether the file has `if not FLAG: quit()` at its top level, and no other use of the flag.

    An importer that catches the exit has a way to go on, and has to get it.
    """
    source = syntax_tree(importer)
    if source is None:
        return False
    uses = [node for node in ast.walk(source) if isinstance(node, ast.Name) and node.id == flag]
    demands = [term for statement in source.body for term in _demands(statement, source)]
    return len(uses) == 1 and uses[0] in demands and not callers_catch(importer, SystemExit)


def _demands(statement: ast.stmt, source: ast.Module) -> list[ast.expr]:
    """A and B, for `if not A or not B: quit()`."""
    if not isinstance(statement, ast.If) or not _is_exit(statement.body[0], source):
        return []
    test = statement.test
    terms = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or) else [test]
    return [t.operand for t in terms if isinstance(t, ast.UnaryOp) and isinstance(t.op, ast.Not)]


def _is_exit(statement: ast.stmt, source: ast.Module) -> bool:
    """With a message: a silent exit reports success, which a caller may rely on."""
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not call.args:
        return False
    says_why = isinstance(getattr(call.args[0], "value", None), str)
    return says_why and _origins(call.func, source) <= _EXITS


def _origins(node: ast.expr, source: ast.Module) -> set[str]:
    """What a dotted name may stand for. The file has not run yet, so its imports have to tell."""
    if isinstance(node, ast.Attribute):
        return {f"{owner}.{node.attr}" for owner in _origins(node.value, source)}
    if not isinstance(node, ast.Name):
        return {_UNKNOWN}
    found = set()
    for other in ast.walk(source):
        if isinstance(other, (ast.Import, ast.ImportFrom)):
            home = f"{other.module}." if isinstance(other, ast.ImportFrom) else ""
            found |= {home + a.name for a in other.names if (a.asname or a.name) == node.id}
        elif isinstance(other, (ast.FunctionDef, ast.ClassDef)) and other.name == node.id:
            found.add(_UNKNOWN)
        elif isinstance(other, ast.Name) and other.id == node.id:
            found |= {_UNKNOWN} if isinstance(other.ctx, ast.Store) else set()
    return found or {f"builtins.{node.id}"}
