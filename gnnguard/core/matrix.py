"""Read and validate compat_matrix.yaml."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any, Collection, NamedTuple

import yaml
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from . import versions
from .errors import SetupError, unknown
from .libraries import PATCHED

KINDS = ("guard", "fix", "provide", "speed")
DEVICES = ("cpu", "cuda")
_PACKAGE = Path(__file__).resolve().parent.parent
_SWITCHES = ("early", "stands_in", "on_stand_in")
_RECIPE_STEPS = ("conda", "pip", "source", "pip_no_deps", "pip_for_3_12")


class Condition(NamedTuple):
    """Version ranges that must all hold, and the device types concerned (empty: all)."""

    ranges: dict[str, SpecifierSet]
    devices: tuple[str, ...]

    def unmet(self) -> str | None:
        """Why this does not hold for the imported libraries, or None if it does."""
        for name, wanted in self.ranges.items():
            found = versions.of(name)
            if found is None or found not in wanted:
                shown = "absent" if found is None else found
                return f"for {name} {wanted}, and this one is {shown}"
        return None

    def covers(self, device_type: str) -> bool:
        return not self.devices or device_type in self.devices


class PatchEntry(NamedTuple):
    id: str
    kind: str
    summary: str
    symptom: str
    link: str
    after: str
    early: bool
    stands_in: bool
    on_stand_in: bool
    needs: tuple[str, ...]
    when: Condition
    cases: dict[str, Condition]
    differs: dict[str, str]
    fails_on: tuple[str, ...]

    @property
    def library(self) -> str:
        return self.after.partition(".")[0]


class Matrix(NamedTuple):
    tested: dict[str, Version]
    kernels: dict[str, Condition]
    adapters: dict[str, dict[str, Condition]]
    patches: dict[str, PatchEntry]
    stacks: dict[str, dict[str, list[str]]]


@functools.lru_cache(maxsize=None)
def load() -> Matrix:
    # A wheel has the file inside the package, a checkout beside it.
    inside = _PACKAGE / "compat_matrix.yaml"
    return parse((inside if inside.exists() else _PACKAGE.parent / inside.name).read_bytes())


def check_id(patch_id: str, where: str = "gnnguard") -> None:
    if patch_id not in load().patches:
        raise SetupError(f"{where}: {unknown('patch id', patch_id, load().patches)}")


@functools.lru_cache(maxsize=None)
def adapter(api: str) -> str:
    """The first of an API's calling conventions that fits the imported libraries."""
    return next(name for name, when in load().adapters[api].items() if when.unmet() is None)


def parse(text: str | bytes) -> Matrix:
    try:
        document = yaml.load(text, _UniqueKeyLoader)
    except yaml.YAMLError as error:
        raise _invalid("syntax", str(error)) from None
    sections = ("tested", "kernels", "adapters", "patches", "stacks")
    _mapping("top level", document, sections, required=sections)

    stacks = _mapping("stacks", document["stacks"])
    for name, recipe in stacks.items():
        for step, items in _mapping(f"stack {name}", recipe, _RECIPE_STEPS, ["conda"]).items():
            _names(f"stack {name}: {step}", items)
    tested = {
        name: _parsed(f"tested: {name}", Version, text)
        for name, text in _mapping("tested", document["tested"], versions.SOURCES).items()
    }
    patches = _mapping("patches", document["patches"])
    adapters = {
        api: _conditions(f"adapters: {api}", raw)
        for api, raw in _mapping("adapters", document["adapters"]).items()
    }
    entries = {id: _entry(id, raw, patches, stacks) for id, raw in patches.items()}
    return Matrix(tested, _conditions("kernels", document["kernels"]), adapters, entries, stacks)


def _entry(
    patch_id: str, raw: Any, patches: Collection[str], stacks: Collection[str]
) -> PatchEntry:
    where = f"patch {patch_id}"
    texts = ("kind", "summary", "symptom", "link", "after")
    _mapping(
        where,
        raw,
        (*texts, *_SWITCHES, "needs", "when", "cases", "differs", "fails_on"),
        (*texts, "when", "fails_on"),
    )
    kind, summary, symptom, link, after = (_text(f"{where}: {key}", raw[key]) for key in texts)
    _names(f"{where}: kind", [kind], KINDS)
    _names(f"{where}: after", [after.partition(".")[0]], PATCHED)
    if not _PACKAGE.joinpath("patches", *str(patch_id).split(".")).with_suffix(".py").exists():
        raise _invalid(where, "there is no file of that name under gnnguard/patches")
    cases = _conditions(f"{where}: cases", raw.get("cases", {}))
    differs = {
        name: _text(f"{where}: differs: {name}", text)
        for name, text in _mapping(f"{where}: differs", raw.get("differs", {})).items()
    }
    early, stands_in, on_stand_in = switches = [raw.get(key, False) for key in _SWITCHES]
    if not all(isinstance(switch, bool) for switch in switches):
        raise _invalid(where, f"{', '.join(_SWITCHES)} are either true or false")
    when = _condition(f"{where}: when", raw["when"])
    fails_on = _names(f"{where}: fails_on", raw["fails_on"], stacks)
    return PatchEntry(
        patch_id,
        kind,
        summary,
        symptom,
        link,
        after,
        early,
        stands_in,
        on_stand_in,
        _names(f"{where}: needs", raw.get("needs", []), patches),
        when,
        cases,
        differs,
        fails_on,
    )


def _conditions(where: str, raw: Any) -> dict[str, Condition]:
    return {name: _condition(f"{where}: {name}", c) for name, c in _mapping(where, raw).items()}


def _condition(where: str, raw: Any) -> Condition:
    _mapping(where, raw, (*versions.SOURCES, "devices"))
    ranges = {
        name: _parsed(f"{where}: {name}", SpecifierSet, text)
        for name, text in raw.items()
        if name != "devices"
    }
    return Condition(ranges, _names(f"{where}: devices", raw.get("devices", []), DEVICES))


def _mapping(
    where: str, raw: Any, keys: Collection[str] | None = None, required: Collection[str] = ()
) -> dict[str, Any]:
    if not isinstance(raw, dict):
        raise _invalid(where, f"expected a mapping, found {raw!r}")
    for key in raw:
        if keys is not None and key not in keys:
            raise _invalid(where, unknown("key", key, keys))
    for key in required:
        if key not in raw:
            raise _invalid(where, f"the key {key!r} is missing")
    return raw


def _names(where: str, raw: Any, choices: Collection[str] | None = None) -> tuple[str, ...]:
    if not isinstance(raw, list):
        raise _invalid(where, f"expected a list, found {raw!r}")
    for item in raw:
        if _text(where, item) not in (raw if choices is None else choices):
            raise _invalid(where, unknown("value", item, choices or ()))
    return tuple(raw)


def _text(where: str, raw: Any) -> str:
    if not isinstance(raw, str):  # unquoted, the version 2.10 would be read as the number 2.1
        raise _invalid(where, f"expected quoted text, found {raw!r}")
    return raw


def _parsed(where: str, kind: Any, raw: Any) -> Any:
    try:
        return kind(_text(where, raw))
    except (InvalidSpecifier, InvalidVersion) as error:
        raise _invalid(where, str(error)) from None


def _invalid(where: str, problem: str) -> SetupError:
    return SetupError(f"compat_matrix.yaml: {where}: {problem}")


class _UniqueKeyLoader(yaml.CSafeLoader):  # in Python, parsing would be half of the start-up
    """YAML would let a pasted entry silently replace the one that it was copied from."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise _invalid(f"line {key.start_mark.line + 1}", f"{key.value!r} appears twice")
        return super().construct_mapping(node, deep)
