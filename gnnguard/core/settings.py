"""Settings: read from arguments and GNNGUARD_* variables, exported for child processes."""

from __future__ import annotations

import os
from typing import Iterable, NamedTuple

from .errors import SetupError, unknown

KERNEL_CHOICES = ("auto", "always")
_YES = ("1", "true", "yes", "on")
_NO = ("", "0", "false", "no", "off")


class Settings(NamedTuple):
    strict: bool = False
    only: frozenset[str] | None = None
    skip: frozenset[str] = frozenset()
    kernels: str = "auto"
    old_numpy: bool = False


_OFF = Settings()
active = _OFF
# Variable -> (the value that activate() wrote, the user's own value).
_exported: dict[str, tuple[str, str | None]] = {}


def chosen() -> Settings | None:
    """The active settings, or None while gnnguard is off."""
    return None if active is _OFF else active


def resolve(
    strict: bool | None,
    only: str | Iterable[str] | None,
    skip: str | Iterable[str] | None,
    kernels: str | None,
    old_numpy: bool | None = None,
) -> Settings | None:
    """Fill the gaps from the environment and validate. None means that gnnguard is off."""
    if _flag("DISABLE"):
        return None
    for name, value in (("strict", strict), ("old_numpy", old_numpy)):
        if value not in (None, True, False):
            raise SetupError(f"gnnguard: {name} must be True or False, not {value!r}")
    if only is None:
        only = _variable("ONLY") or None
    if kernels is None:
        kernels = _variable("KERNELS").lower() or "auto"
    if kernels not in KERNEL_CHOICES:
        raise SetupError(f"gnnguard: {unknown('kernels setting', kernels, KERNEL_CHOICES)}")
    return Settings(
        strict=_flag("STRICT") if strict is None else bool(strict),
        only=None if only is None else _patch_ids("only", only),
        skip=_patch_ids("skip", _variable("SKIP") if skip is None else skip),
        kernels=kernels,
        old_numpy=_flag("OLD_NUMPY") if old_numpy is None else bool(old_numpy),
    )


def activate(new: Settings | None) -> None:
    """Make `new` the settings of this process and of the programs that it starts."""
    global active
    active = new or _OFF
    for name, (ours, theirs) in _exported.items():
        if os.environ.get(name) == ours:
            del os.environ[name]
            os.environ.update({} if theirs is None else {name: theirs})
    _exported.clear()
    if new is None:
        return
    for key, value, default in (
        ("STRICT", str(int(new.strict)), "0"),
        ("ONLY", "" if new.only is None else ",".join(sorted(new.only)) or ",", ""),
        ("SKIP", ",".join(sorted(new.skip)), ""),
        ("KERNELS", new.kernels, "auto"),
        ("OLD_NUMPY", str(int(new.old_numpy)), "0"),
    ):
        name = f"GNNGUARD_{key}"
        if os.environ.get(name, default) != value:
            _exported[name] = (value, os.environ.get(name))
            os.environ[name] = value


def _variable(key: str) -> str:
    """The user's value of a variable, looking through what activate() wrote over it."""
    name = f"GNNGUARD_{key}"
    value = os.environ.get(name)
    if name in _exported and _exported[name][0] == value:
        value = _exported[name][1]
    return (value or "").strip()


def _flag(key: str) -> bool:
    value = _variable(key)
    if value.lower() not in _YES + _NO:
        raise SetupError(f"gnnguard: GNNGUARD_{key} must be 1 or 0, not {value!r}")
    return value.lower() in _YES


def _patch_ids(setting: str, given: str | Iterable[str]) -> frozenset[str]:
    ids = given.replace(",", " ").split() if isinstance(given, str) else list(given)
    for patch_id in ids:
        from . import matrix  # only now: reading it would triple the time of a plain import

        matrix.check_id(patch_id, f"gnnguard: {setting} (GNNGUARD_{setting.upper()})")
    return frozenset(ids)
