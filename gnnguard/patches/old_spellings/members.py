"""Methods and attributes that have left a class."""

from __future__ import annotations

import contextlib
import functools
import sys
from types import FrameType
from typing import Any

from torch.nn import Module

from ...core.ledger import Ledger
from ...core.probes import is_probing
from ...guards.mode import compiling
from .table import Row, Table

# Dynamo takes a descriptor for proof that a layer has the attribute.
_OFTEN_ASKED_FOR = ("root", "weight")


def install(ledger: Ledger, table: Table, module: object, rows: list[Row]) -> None:
    for row in rows:
        owner, _, name = row.path.rpartition(".")
        cls = vars(module).get(owner)
        if isinstance(cls, type) and not any(_has(base, name) for base in cls.__mro__):
            member = _OldMember(table, row, cls, name)
            if issubclass(cls, Module) and name in _OFTEN_ASKED_FOR:
                _answer_last(ledger, cls, name, member)
                continue
            ledger.set(cls, name, member)
            if not getattr(cls.__dir__, "hides_old_members", False):
                _hide_from_dir(ledger, cls)


def _has(cls: type, name: str) -> bool:
    return name in vars(cls) and not isinstance(vars(cls)[name], _OldMember)


def _answer_last(ledger: Ledger, cls: Any, name: str, member: _OldMember) -> None:
    def __getattr__(self: Any, wanted: str) -> Any:
        if wanted != name or compiling():
            return super(cls, self).__getattr__(wanted)
        with contextlib.suppress(AttributeError):
            return super(cls, self).__getattr__(wanted)
        return member.answer(self, type(self), sys._getframe(1))

    ledger.set(cls, "__getattr__", __getattr__)


def _hide_from_dir(ledger: Ledger, cls: Any) -> None:
    own = vars(cls).get("__dir__")

    def __dir__(self: Any) -> list[str]:
        names = own(self) if own else super(cls, self).__dir__()
        bases = type(self).__mro__
        old = {n for base in bases for n, v in vars(base).items() if isinstance(v, _OldMember)}
        return [name for name in names if name not in old or hasattr(self, name)]

    vars(__dir__)["hides_old_members"] = True
    ledger.set(cls, "__dir__", __dir__)


class _OldMember:
    """Answers only where the lookup would fail without it."""

    def __init__(self, table: Table, row: Row, home: Any, name: str) -> None:
        self._table = table
        self._row = row
        self._home = home
        self._name = name
        self._code = functools.lru_cache(maxsize=None)(lambda: table.value(row))

    def __get__(self, instance: Any, owner: Any) -> Any:
        if isinstance(instance, Module) and self._name in instance._modules:
            return instance._modules[self._name]  # first, since Dynamo can follow this much
        if compiling():  # where a probe cannot be told from a use
            raise AttributeError(self._name)
        if instance is not None and hasattr(owner, "__getattr__"):
            with contextlib.suppress(AttributeError):  # a module's parameter, or a graph's field
                return owner.__getattr__(instance, self._name)
        bases = owner.__mro__
        for base in bases[bases.index(self._home) + 1 :]:
            if _has(base, self._name):
                return _bound(vars(base)[self._name], instance, owner)
        return self.answer(instance, owner, sys._getframe(1))

    def answer(self, instance: Any, owner: Any, caller: FrameType) -> Any:
        subject = owner if instance is None else instance
        if is_probing(caller, "attribute"):
            what = "type object" if instance is None else "object"
            raise AttributeError(f"{owner.__name__!r} {what} has no attribute {self._name!r}")
        if self._row.by == "gone" and instance is not None:
            self._table.refuse(self._row)
        if self._row.by:
            found = _bound(self._code(), instance, owner)
        else:
            found = functools.reduce(getattr, self._row.today.split("."), subject)
        self._table.used(self._row)
        return found


def _bound(member: Any, instance: Any, owner: type) -> Any:
    return member.__get__(instance, owner) if hasattr(type(member), "__get__") else member
