"""List a library's public names and signatures: `python survey.py LIBRARY`.

It runs on the old release's own Python, without gnnguard, and writes to tests/old_surveys.
"""

from __future__ import annotations

import gzip
import importlib
import inspect
import json
import pkgutil
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Iterator

FOLDER = Path(__file__).resolve().parents[2] / "tests" / "old_surveys"
# Other back ends, C bindings, test helpers, and programs that are configured, not imported.
LEFT_OUT = re.compile(
    r"\._|\.(mxnet|tensorflow|backend|graphgym|testing|distributed|distgnn|mock_sparse\d?)\b"
)


def modules(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", []), f"{package.__name__}."):
        if not LEFT_OUT.search(found.name):
            try:
                module = importlib.import_module(found.name)
            except Exception as error:  # it wants a package that is not installed
                print(f"left out {found.name}: {error!r}", file=sys.stderr)
            else:
                yield from modules(module)


def parameters(function: Any) -> list[str] | None:
    """Such as `["src", "dim=", "*", "**"]`, where `=` marks a default."""
    if not inspect.isfunction(function):
        return None
    found: list[str] = []
    for each in inspect.signature(function).parameters.values():
        if each.kind in (each.VAR_POSITIONAL, each.KEYWORD_ONLY) and "*" not in found:
            found.append("*")
        if each.kind is each.VAR_KEYWORD:
            found.append("**")
        elif each.kind is not each.VAR_POSITIONAL:
            found.append(each.name + "=" * (each.default is not each.empty))
    return found


def members(cls: type, library: str) -> Iterator[tuple[str, Any]]:
    """Its own, and those of bases that are private."""
    for base in reversed(cls.__mro__):
        if base is cls or (base.__module__.startswith(library) and base.__name__[0] == "_"):
            for name, member in vars(base).items():
                if name[0] != "_" or name in ("__init__", "__call__"):
                    yield name, getattr(member, "__func__", member)


def survey(library: str) -> dict[str, list[str] | None]:
    """`module`, `module:name` or `module:Class.member`, with the parameters of a function."""
    found: dict[str, list[str] | None] = {}
    described = set()
    for module in list(modules(importlib.import_module(library))):  # parents before children
        found[module.__name__] = None
        for name, value in sorted(vars(module).items()):
            home = str(getattr(value, "__module__", ""))
            is_offered = hasattr(module, "__path__") and home.startswith(library)
            is_listed = name in getattr(module, "__all__", ())
            if name[0] == "_" or not (is_offered or is_listed or home == module.__name__):
                continue
            path = f"{module.__name__}:{name}"
            found[path] = None
            if id(value) not in described:
                described.add(id(value))
                found[path] = parameters(value)
                if inspect.isclass(value):
                    found.update({f"{path}.{n}": parameters(m) for n, m in members(value, library)})
    return found


if __name__ == "__main__":
    library = sys.argv[1]
    release = ".".join(importlib.import_module(library).__version__.split(".")[:2])
    with gzip.GzipFile(FOLDER / f"{library}-{release}.json.gz", "wb", mtime=0) as file:
        file.write(json.dumps(survey(library), indent=0).encode())
