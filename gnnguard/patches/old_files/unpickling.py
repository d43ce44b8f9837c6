"""Notice a layer that an old release pickled. The code that renews it loads only then."""

from __future__ import annotations

import inspect
from typing import Any, Callable, Mapping

from ...core.ledger import Ledger
from ...core.patch import Patch
from .loading import code_of

State = Mapping[str, Any]
REGISTRIES = ("_parameters", "_buffers", "_modules")


def watch_for_missing(ledger: Ledger, patch: Patch, cls: Any, attributes: str) -> None:
    """A pickle is old if it lacks the first of these that the installed constructor sets."""
    code = getattr(inspect.unwrap(cls.__init__), "__code__", None)
    used = (*code.co_names, *code.co_consts) if code else ()
    marker = next((name for name in attributes.split() if name in used), None)
    if marker is not None:
        watch_pickles(ledger, patch, cls, lambda state: not has(state, marker))


def watch_pickles(ledger: Ledger, patch: Patch, cls: Any, is_old: Callable[[State], bool]) -> None:
    upstreams = vars(cls).get("__setstate__")

    def __setstate__(self: Any, state: Any) -> None:
        if isinstance(state, dict) and "_modules" in state and is_old(state):
            state = code_of(patch, "layers").renew(patch, self, state)
        upstreams(self, state) if upstreams else super(cls, self).__setstate__(state)

    ledger.set(cls, "__setstate__", __setstate__)


def has(state: State, name: str) -> bool:
    return name in state or any(name in state[registry] for registry in REGISTRIES)


class PickledMethod:
    """A method that is gone, which a pickle looks up on a layer that is still blank."""

    def __get__(self, layer: Any, owner: Any) -> Any:
        if layer is None or vars(layer):
            raise AttributeError("only an old pickle can ask for this method")
        return self

    def __call__(self, *_: Any) -> None:
        """Renewing the layer removes every reference."""
