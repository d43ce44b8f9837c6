"""Modules that have moved or are gone, and names that have left a module."""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from ...core import hooks
from ...core.ledger import Ledger
from ...core.probes import is_probing
from .table import Row, Table

_ABSENT = object()


def install(ledger: Ledger, table: Table) -> None:
    finder = _OldModules(ledger, table)
    hooks.add_finder(ledger, finder)
    parents = {name.rpartition(".")[0] for name in table.modules}
    with_names = {row.module for row in table.rows.values() if row.path and "." not in row.path}
    for name in parents | with_names:
        hooks.when_imported(ledger, name, finder.answer_for)


class _OldModules:
    def __init__(self, ledger: Ledger, table: Table) -> None:
        self._ledger = ledger
        self._table = table
        self._values: dict[Row, Any] = {}

    def answer_for(self, module: ModuleType) -> None:
        """Give one of today's modules the names that it has lost."""
        if isinstance(getattr(module.__spec__, "loader", None), _OldModules):
            return
        earlier = vars(module).get("__getattr__")
        children = [name for name in self._table.modules if name.startswith(f"{module.__name__}.")]

        def __getattr__(name: str) -> Any:
            if name == "__path__" and _being_imported(sys._getframe(1)) in children:
                return []  # it was a package, and Python is importing one of its modules
            row = self._row(module.__name__, name)
            if row is not None and not is_probing(hooks.importer(2), "attribute"):
                return self._value(row)
            if earlier is not None:
                return earlier(name)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        self._ledger.set(module, "__getattr__", __getattr__)

    def _row(self, module: str, name: str) -> Row | None:
        rows = self._table.rows
        return rows.get(f"{module}:{name}") or rows.get(f"{module}.{name}")

    def _value(self, row: Row) -> Any:
        if not row.path:
            return importlib.import_module(row.module)
        if row not in self._values:
            self._values[row] = self._table.value(row)
        self._table.used(row)
        return self._values[row]

    def _module_row(self, name: str) -> Row | None:
        """Its own, or that of a package which is gone as a whole."""
        if name in self._table.modules:
            return self._table.modules[name]
        parent = self._module_row(name.rpartition(".")[0]) if "." in name else None
        return parent if parent is not None and parent.by == "gone" else None

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if self._module_row(name) is None or is_probing(hooks.importer(), "import"):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        row = self._module_row(module.__name__)
        assert row is not None
        vars(module)["__getattr__"] = functools.partial(self._content, module.__name__, row)
        parent, _, child = module.__name__.rpartition(".")
        _skip_binding(sys.modules[parent], child)
        self._ledger.on_undo(lambda: sys.modules.pop(module.__name__, None))
        self._table.used(row)

    def _content(self, module: str, about: Row, name: str) -> Any:
        homes = [] if about.by == "gone" else map(importlib.import_module, about.today.split())
        if name == "__all__":
            listed = (getattr(home, "__all__", None) or vars(home) for home in homes)
            return sorted({each for names in listed for each in names if each[0] != "_"})
        if not name.startswith("__"):
            if f"{module}:{name}" in self._table.rows:
                return self._value(self._table.rows[f"{module}:{name}"])
            for home in homes:
                row = self._row(home.__name__, name)
                found = vars(home).get(name, _ABSENT)
                if found is not _ABSENT or (row is not None and row.path):
                    return self._value(row) if row and found is _ABSENT else found
            if f"{module}.{name}" in self._table.modules:
                return importlib.import_module(f"{module}.{name}")
            if about.by == "gone":
                return self._table.placeholder(about._replace(module=module, path=name))
        raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _being_imported(frame: FrameType) -> str | None:
    return frame.f_locals["name"] if frame.f_code.co_name == "_find_and_load_unlocked" else None


def _skip_binding(package: ModuleType, child: str) -> None:
    """Python is about to bind the module in its package, where it may hide a function."""
    usual = type(package)

    def __setattr__(self: ModuleType, name: str, value: Any) -> None:
        if name == child:
            object.__setattr__(self, "__class__", usual)
        else:
            usual.__setattr__(self, name, value)

    package.__class__ = type(usual.__name__, (usual,), {"__setattr__": __setattr__})
