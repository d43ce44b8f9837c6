"""The record that each file under gnnguard/patches fills in."""

from __future__ import annotations

import importlib
import inspect
from types import FunctionType
from typing import Any, Callable, Collection, Mapping, TypeVar

from packaging.version import Version

from . import matrix, versions
from .ledger import Ledger, is_wrapped
from .libraries import PATCHED
from .site import Site

Function = TypeVar("Function", bound=Callable[..., Any])


class Patch:
    """What a patch changes. Its matrix entry, found by the file's name, says when."""

    def __init__(self, module_name: str) -> None:
        self.id = module_name[len("gnnguard.patches.") :]
        self.targets: list[str] = []
        self._steps: list[Callable[[Ledger], None]] = []
        self._cases: dict[str, matrix.Condition] = {}

    def site(self, name: str) -> Site:
        """The call site `name`, with its refusals and repairs counted for this patch."""
        return Site(name, self.id)

    def wraps(
        self,
        *targets: str,
        since: str | None = None,
        rebinds: Collection[str] | Mapping[str, str] = (),
    ) -> Callable[[Function], Function]:
        """Register a wrapper `(call, **arguments)` for each `module:Class.function` target.

        `new|old` as the last name takes the first that exists. A target may be absent before the
        release `since`, and then also from one that the matrix does not know yet. `rebinds` are
        the globals that the wrapper replaces through `with_globals`; in a dict, each with the
        release from which the target uses it.
        """

        def register(wrapper: Function) -> Function:
            def step(ledger: Ledger) -> None:
                for target in targets:
                    found = resolve(target)
                    if found is None and not _may_lack(target, since):
                        raise LookupError(f"{target} does not exist")
                    function = upstream_function(found)
                    if function is not None:
                        ledger.wrap(function, wrapper, _in_use(target, rebinds))

            self.targets += targets
            self._steps.append(step)
            return wrapper

        return register

    def installs(self, step: Function) -> Function:
        """Register a function that makes other changes through the ledger it is given."""
        self._steps.append(step)
        return step

    def apply(self, entry: matrix.PatchEntry, ledger: Ledger) -> None:
        cases = {**entry.cases, "when": entry.when}
        self._cases = {name: case for name, case in cases.items() if case.unmet() is None}
        for step in self._steps:
            step(ledger)

    def holds(self, case: str, device_type: str = "cpu") -> bool:
        """Whether the entry's `when`, or one of its `cases`, holds here for that device."""
        return case in self._cases and self._cases[case].covers(device_type)


def _may_lack(target: str, since: str | None) -> bool:
    library = _library_of(target)
    is_newer = (versions.of(library) or Version("0")) > matrix.load().tested[library]
    return since is not None and (is_newer or _predates(library, since))


def _in_use(target: str, rebinds: Collection[str] | Mapping[str, str]) -> Collection[str]:
    if not isinstance(rebinds, Mapping):
        return rebinds
    return [name for name, since in rebinds.items() if not _predates(_library_of(target), since)]


def _library_of(target: str) -> str:
    return target.partition(":")[0].partition(".")[0]


def _predates(library: str, release: str) -> bool:
    return (versions.of(library) or Version("0")) < Version(release)


def resolve(target: str) -> Any:
    """Whatever is at `module:Class.function` now, or None."""
    module, _, path = target.partition(":")
    *parents, names = path.split(".")
    try:
        owner: Any = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        return None
    for parent in parents:
        owner = getattr(owner, parent, None)
    members = getattr(owner, "__dict__", {})
    return next((members[name] for name in names.split("|") if name in members), None)


def upstream_function(found: Any) -> FunctionType | None:
    """Upstream's own function, beneath its decorators and the program's wrappers.

    Those then go on running, around ours. None if the program has put its own code in its place.
    """
    function = inspect.unwrap(found, stop=is_wrapped)
    if not isinstance(function, FunctionType):
        return None
    library = str(function.__globals__.get("__name__")).partition(".")[0]
    return function if library in PATCHED else None
