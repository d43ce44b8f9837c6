"""A library's old spellings, and what stands for each of them today."""

from __future__ import annotations

import abc
import csv
import functools
import importlib
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ...core.site import Site

_PATCHES = Path(__file__).resolve().parent.parent


class Row(NamedTuple):
    module: str
    path: str  # within the module; empty if the row is about the module itself
    keyword: str  # `...` for any call that today's signature does not take, `->2` for a result
    first: str
    last: str
    today: str
    by: str

    @property
    def order(self) -> list[str]:
        """For a row about the old order of arguments, their names."""
        return [each.partition("/")[0] for each in self.keyword.split() if " " in self.keyword]

    @property
    def old(self) -> str:
        name = f"{self.module}.{self.path}".rstrip(".")
        if self.order:
            return f"{name}({', '.join(self.order)})"
        if self.keyword.startswith("->"):
            return f"{self.keyword[2:]} results of {name}"
        return f"{name}({self.keyword}{'=' * (self.keyword != '...')})" if self.keyword else name

    @property
    def advice(self) -> str:
        if not self.path and not self.by:
            return self.today.split()[0]
        return self.today.replace(":", ".") or ("keywords" if self.order else "nothing")


class Table:
    def __init__(self, folder: str, title: str) -> None:
        self.folder = folder
        self.title = title
        self.modules: dict[str, Row] = {}
        self.by_module: dict[str, list[Row]] = {}
        self.rows: dict[str, Row] = {}
        with open(_PATCHES / folder / "old_names.csv", encoding="utf-8", newline="") as file:
            for old, *rest in list(csv.reader(file))[1:]:
                name, _, keyword = old.rstrip(")").partition("(")
                module, _, path = name.partition(":")
                self.rows[old] = row = Row(module, path, keyword, *rest)
                if not path:
                    self.modules[module] = row
                elif row.by != "patch":
                    self.by_module.setdefault(module, []).append(row)

    def used(self, row: Row | str, caution: str = "") -> None:
        """Count a use. `caution` is for a call whose meaning differed between releases."""
        row = self.rows[row] if isinstance(row, str) else row
        self._site(row).old_spelling(row.old, row.advice, caution)

    def refuse(self, row: Row | str) -> NoReturn:
        row = self.rows[row] if isinstance(row, str) else row
        remedy = f"Use {row.advice}" if row.today else "Nothing replaces it"
        problem = f"{self.title} {row.last} was the last release that had this"
        self._site(row).refuse(problem, remedy, kind="missing", value=row.old)

    def value(self, row: Row) -> Any:
        """What the old name stands for."""
        if row.by == "gone":
            return self.placeholder(row)
        if row.by:
            module, _, name = row.by.partition(".")
            return locate(f"gnnguard.patches.{self.folder}.old.{module}:{name}")
        return locate(row.today if ":" in row.today else f"{row.module}:{row.today}")

    def placeholder(self, row: Row) -> type:
        """Can be imported, subclassed and tested for, and refuses to be called."""
        members = {"__new__": lambda *_, **__: self.refuse(row), "__module__": row.module}
        return _Gone(row.path.rpartition(".")[2], (), members)

    def _site(self, row: Row) -> Site:
        return Site(row.old, f"{self.folder}.old_names")


class _Gone(abc.ABCMeta):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


def locate(target: str) -> Any:
    module, _, path = target.partition(":")
    return functools.reduce(getattr, path.split("."), importlib.import_module(module))
