"""What the surveyed releases had and this one lacks, despite gnnguard: `python gaps.py LIBRARY`.

Each line is a row for the library's old_names.csv, with a hint in the place of today's spelling.
"""

from __future__ import annotations

import fnmatch
import gzip
import importlib
import inspect
import itertools
import json
import sys
from pathlib import Path
from typing import Any, Iterator

import yaml

import gnnguard

SURVEYS = Path(__file__).resolve().parents[2] / "tests" / "old_surveys"
FOLDERS = {"torch_geometric": "pyg", "torch_scatter": "scatter", "dgl": "dgl"}
_MISSING = object()
_SUBJECTS = ("self", "cls")


def surveys(library: str) -> list[tuple[str, dict[str, Any]]]:
    paths = sorted(SURVEYS.glob(f"{library}-*.json.gz"))
    return [(path.name.split("-")[1][:-8], json.load(gzip.open(path))) for path in paths]


def use(name: str) -> Any:
    """As a program does that relies on the name. Within a `try` this would be a probe."""
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for part in filter(None, path.split(".")):
        found = getattr(found, part)
    return found


def find(name: str) -> Any:
    try:
        return use(name)
    except (ImportError, AttributeError):
        return _MISSING


def function_of(found: Any) -> Any:
    found = found.__init__ if inspect.isclass(found) else found
    return inspect.unwrap(getattr(found, "__func__", found))


def accepted(name: str, function: Any) -> set[str]:
    """Its parameters, and for `**kwargs` in a method those of the bases' methods."""
    parameters = inspect.signature(function).parameters
    names = set(parameters)
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        module, _, path = name.partition(":")
        owner, _, method = path.partition(".")
        for base in getattr(find(f"{module}:{owner}"), "__mro__", ()):
            if inspect.isfunction(vars(base).get(method)):
                names |= set(inspect.signature(vars(base)[method]).parameters)
    return names


def is_static(name: str) -> bool:
    owner, _, member = name.rpartition(".")
    return isinstance(inspect.getattr_static(find(owner), member, None), staticmethod)


def call_gaps(name: str, old: list[str], rows: dict[str, Any]) -> Iterator[tuple[str, str]]:
    function = function_of(find(name))
    if not inspect.isfunction(function) or function.__module__.startswith("gnnguard"):
        return
    today = list(inspect.signature(function).parameters.values())
    is_method = "self" in old[:1] and "." in name.partition(":")[2] and not is_static(name)
    today = [each for each in today[is_method:] if each.name not in _SUBJECTS]
    old = [each for each in old if each not in _SUBJECTS]
    name = name.replace(".__init__", "")
    hint = f"{' '.join(old)} -> {' '.join(each.name for each in today)}"
    takes = accepted(name if "." in name.partition(":")[2] else f"{name}.__init__", function)
    for keyword in (each.rstrip("=") for each in old if each[0] != "*"):
        if keyword not in takes and keyword not in rows:
            yield f"{name}({keyword})", hint
    names = [each.rstrip("=") for each in itertools.takewhile(lambda each: each[0] != "*", old)]
    renamed = [rows[n].today.rstrip("=") if n in rows and not rows[n].by else n for n in names]
    places = [each.name for each in today if each.kind is each.POSITIONAL_OR_KEYWORD]
    if any(each.kind is each.VAR_POSITIONAL for each in today):
        renamed = renamed[: len(places)]
    is_moved = any(n in places and places.index(n) != i for i, n in enumerate(renamed))
    needed = sum(each.default is each.empty for each in today[: len(places)])
    needs_more = needed > sum(each[-1] not in "=*" for each in old)
    is_answered = any(row.keyword == "..." or row.order for row in rows.values())
    if (is_moved or needs_more or len(renamed) > len(places)) and not is_answered:
        yield f"{name}(...)", hint


def gaps(library: str) -> dict[str, list[str]]:
    """Each old spelling without an answer -> its first release, its last, and a hint."""
    importlib.import_module(library)
    table = importlib.import_module(f"gnnguard.patches.{FOLDERS[library]}.old_names").TABLE
    keywords: dict[Any, dict[str, Any]] = {}
    for row in table.rows.values():
        if row.keyword and find(f"{row.module}:{row.path}") is not _MISSING:
            function = function_of(find(f"{row.module}:{row.path}"))
            keywords.setdefault(function, {})[row.keyword] = row

    found: dict[str, list[str]] = {}
    for release, survey in surveys(library):
        for name, old in survey.items():
            module, _, path = name.partition(":")
            owner = f"{module}:{path.rpartition('.')[0]}".rstrip(":") if path else library
            if find(owner) is _MISSING or type(find(owner)).__name__ == "_Gone":
                continue
            if find(name) is _MISSING:
                lacking = [(name, "")]
            else:
                rows = keywords.get(function_of(find(name)), {}) if old else {}
                lacking = list(call_gaps(name, old, rows)) if old else []
            for spelling, hint in lacking:
                found[spelling] = [found.get(spelling, [release])[0], release, hint]
    explained = yaml.safe_load((SURVEYS / f"{library}.yaml").read_bytes())
    for pattern in itertools.chain(*explained.values()):
        for spelling in fnmatch.filter(found, pattern):
            del found[spelling]
    return found


if __name__ == "__main__":
    gnnguard.enable()
    for spelling, fields in sorted(gaps(sys.argv[1]).items()):
        print(spelling, *fields, sep=",")
