"""Methods and attributes that have left a class."""

from __future__ import annotations

import functools
import sys
from typing import Any

from ...core.ledger import Ledger
from ...core.probes import is_probing
from ...guards.mode import compiling
from .table import Row, Table


def install(ledger: Ledger, table: Table, module: object, rows: list[Row]) -> None:
    for row in rows:
        owner, _, name = row.path.rpartition(".")
        cls = vars(module).get(owner)
        if isinstance(cls, type) and not any(_has(base, name) for base in cls.__mro__):
            ledger.set(cls, name, _OldMember(table, row, cls, name))
            if not getattr(cls.__dir__, "hides_old_members", False):
                _hide_from_dir(ledger, cls)


def _has(cls: type, name: str) -> bool:
    return name in vars(cls) and not isinstance(vars(cls)[name], _OldMember)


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
        if instance is not None and hasattr(owner, "__getattr__"):
            try:  # first, since Dynamo can follow this much
                return owner.__getattr__(instance, self._name)  # a parameter, or a graph's field
            except AttributeError:
                pass
        if compiling():  # where a probe cannot be told from a use
            raise AttributeError(self._name)
        subject = owner if instance is None else instance
        bases = owner.__mro__
        for base in bases[bases.index(self._home) + 1 :]:
            if _has(base, self._name):
                return _bound(vars(base)[self._name], instance, owner)
        if is_probing(sys._getframe(1), "attribute"):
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
