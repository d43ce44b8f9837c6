"""The record that each file under gnnguard/patches fills in."""

from __future__ import annotations

import importlib
from types import FunctionType
from typing import Any, Callable, TypeVar

from . import matrix
from .entry import Entry
from .ledger import Ledger

Function = TypeVar("Function", bound=Callable[..., Any])


class Patch:
    """What a patch changes. Its matrix entry, found by the file's name, says when."""

    def __init__(self, module_name: str) -> None:
        self.id = module_name[len("gnnguard.patches.") :]
        self._steps: list[Callable[[Ledger], None]] = []
        self._cases: dict[str, matrix.Condition] = {}

    def entry(self, name: str) -> Entry:
        """The entry point `name`, with its refusals and repairs counted for this patch."""
        return Entry(name, self.id)

    def wraps(self, *targets: str, optional: bool = False) -> Callable[[Function], Function]:
        """Register a wrapper `(call, **arguments)` for each `module:Class.function` target.

        `new|old` as the last name takes the first that exists. An optional target may be absent.
        """

        def register(wrapper: Function) -> Function:
            def step(ledger: Ledger) -> None:
                for target in targets:
                    function = _resolve(target)
                    if isinstance(function, FunctionType):
                        ledger.wrap(function, wrapper)
                    elif function is not None or not optional:
                        raise LookupError(f"{target} is not a Python function: {function!r}")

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


def _resolve(target: str) -> Any:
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
    return undecorated(next((members[name] for name in names.split("|") if name in members), None))


def undecorated(function: Any) -> Any:
    """Look through upstream's `*args` decorators, to the function that names its parameters."""
    while isinstance(function, FunctionType) and function.__code__.co_argcount == 0:
        if not hasattr(function, "__wrapped__"):
            break
        function = function.__wrapped__
    return function
