"""The one mechanism behind each library's `old_keys.csv`. docs/old-files.md has the format."""

from __future__ import annotations

import csv
import functools
import re
from typing import Any, NamedTuple

import torch

from ...core.patch import Patch
from . import conversions
from .loading import code_of, contents, has_shape, table_of

SAVE_AGAIN = "a file saved by this release"


class Row(NamedTuple):
    releases: str
    old: str
    today: str
    how: str
    caution: str


@functools.lru_cache(maxsize=None)
def _rows(patch: Patch) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    with table_of(patch).open(encoding="utf-8", newline="") as file:
        for layers, *rest in list(csv.reader(file))[1:]:
            for layer in layers.split():
                rows.setdefault(layer, []).append(Row(*rest))
    return rows


def convert(
    patch: Patch, name: str, layer: Any, saved: dict[str, Any], modules: set[str], strict: bool
) -> dict[str, Any]:
    """`saved` under today's keys. `modules` are the paths that the saved layer had, if known."""
    code = code_of(patch, "formulas")
    conversion = _Conversion(layer, saved, modules, code)
    rows, site = _rows(patch).get(name, []), patch.site(type(layer).__name__)
    # With strict=False, a part of one of today's files looks the same to these rows, and works.
    is_older = bool(modules) and any(k[-1] == "." and k not in modules for k in conversion.wanted)
    rows = [row for row in rows if strict or is_older or not row.releases.endswith("?")]
    for module, series in getattr(code, "LACKED_BY", {}).items():
        if any(f".{path}".endswith(f".{module}") for path in modules):
            rows = [row for row in rows if not row.releases.split("-")[-1].startswith(series)]
    for row in rows:
        if conversion.apply(row):
            old = f"{site.name} saved by {code.LIBRARY} {row.releases.rstrip('?')}"
            site.old_spelling(old, SAVE_AGAIN, row.caution and code.CAUTIONS[row.caution])
    result, wanted = conversion.result(), conversion.wanted
    terms = {term for row in rows for term in row.old.split() if term[0] not in "?!"}
    left = [key for key in result if key not in wanted and any(_match(t, key) for t in terms)]
    lacking = [key for key in wanted if key not in result and not key.endswith(".")]
    if left and any(_match(row.today, key) for row in rows for key in lacking):
        caution = f"{', '.join(left)} cannot be converted to this layer's shapes, and is not loaded"
        site.old_spelling(f"{site.name} saved by an old {code.LIBRARY}", SAVE_AGAIN, caution)
    return result


class _Conversion:
    """Every row reads the keys as they were saved. The first row to supply a key wins."""

    def __init__(self, layer: Any, saved: dict[str, Any], modules: set[str], code: Any) -> None:
        self.layer = layer
        self.saved = saved
        self.known = {*saved, *modules}
        self.code = code
        self.wanted = dict(contents(layer))
        self.supplied: dict[str, Any] = {}
        self.used: set[str] = set()

    def result(self) -> dict[str, Any]:
        kept = {key: value for key, value in self.saved.items() if key not in self.used}
        return {**kept, **self.supplied}

    def apply(self, row: Row) -> bool:
        if not row.today:
            return self._adapt_layer(row)
        matches = [(key, _match(row.today, key)) for key in self.wanted]
        step = self._move_module if row.today.endswith(".") else self._supply
        return sum(step(row, key, match.groups()) for key, match in matches if match) > 0

    def _sources(self, row: Row, parts: tuple[str, ...]) -> list[str] | None:
        """The saved keys that the row reads, or None if it is not about this file."""
        sources: list[str] = []
        for term in row.old.split():
            pattern = term.lstrip("?!")
            for part in parts:
                pattern = pattern.replace("*", part, 1)
            found = sorted((key for key in self.known if _match(pattern, key)), key=_numbered)
            if bool(found) == term.startswith("!"):
                return None
            sources += found if term[0] not in "?!" else []
        return sources

    def _supply(self, row: Row, key: str, parts: tuple[str, ...]) -> bool:
        sources, like = self._sources(row, parts), self.wanted[key]
        if sources is None or key in self.supplied or key.endswith("."):
            return False
        if key in self.saved and (key not in sources or all(map(self._has_a_place, sources))):
            return False
        name = row.how or "same"
        how = getattr(self.code, name, None) or getattr(conversions, name)
        try:
            with torch.no_grad():
                target = conversions.Target(self.layer, like, parts)
                value = how(target, *(self.saved[source] for source in sources))
        except conversions.Misfit:
            return False
        if not has_shape(value, like):
            return False
        self.supplied[key] = value
        self.used.update(source for source in sources if not self._has_a_place(source))
        return True

    def _has_a_place(self, key: str) -> bool:
        return key in self.wanted and has_shape(self.saved[key], self.wanted[key])

    def _move_module(self, row: Row, path: str, parts: tuple[str, ...]) -> bool:
        """Whatever it holds, which that module then converts in its turn."""
        old = row.old
        for part in parts:
            old = old.replace("*", part, 1)
        inside = [key for key in self.saved if key.startswith(old)]
        if old in self.wanted or any(key.startswith(path) for key in self.saved):
            return False
        self.supplied.update({path + key[len(old) :]: self.saved[key] for key in inside})
        self.used.update(inside)
        return bool(inside)

    def _adapt_layer(self, row: Row) -> bool:
        """A row without a key of today drops its sources, warns, or runs code on the layer."""
        sources = self._sources(row, ())
        if sources is None or any(map(self._has_a_place, sources)):
            return False
        if not row.how:
            self.used.update(sources)
            return True
        self.saved = dict(self.saved)
        has_acted = getattr(self.code, row.how)(self.layer, self.saved)
        self.known = {*self.saved, *(key for key in self.known if key.endswith("."))}
        self.wanted = dict(contents(self.layer))
        return bool(has_acted)


def _match(pattern: str, key: str) -> re.Match[str] | None:
    """`*` is one step of a path, and `**` any rest."""
    return re.fullmatch(re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "([^.]+?)"), key)


def _numbered(key: str) -> tuple[int, str]:
    return len(key), key  # lins.10 comes after lins.9
