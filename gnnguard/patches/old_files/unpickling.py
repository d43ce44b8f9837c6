"""Notice a layer that an old release pickled. The code that renews it loads only then."""

from __future__ import annotations

import inspect
from typing import Any, Callable, Mapping

from ...core.ledger import Ledger
from ...core.patch import Patch
from .loading import code_of

State = Mapping[str, Any]
REGISTRIES = ("_parameters", "_buffers", "_modules")


def watch_pickles(
    ledger: Ledger, patch: Patch, cls: Any, is_old: str | Callable[[State], bool]
) -> None:
    """`is_old` may be an attribute that today's layers always have, and old ones lack."""
    if isinstance(is_old, str) and not sets(cls, is_old):
        return  # this release is as old itself
    upstreams = vars(cls).get("__setstate__")

    def __setstate__(self: Any, state: Any) -> None:
        if isinstance(state, dict) and "_modules" in state:
            outdated = not has(state, is_old) if isinstance(is_old, str) else is_old(state)
            if outdated:
                state = code_of(patch, "layers").renew(patch, self, state)
        upstreams(self, state) if upstreams else super(cls, self).__setstate__(state)

    ledger.set(cls, "__setstate__", __setstate__)


def sets(cls: Any, attribute: str) -> bool:
    code = getattr(inspect.unwrap(cls.__init__), "__code__", None)
    return code is not None and attribute in (*code.co_names, *code.co_consts)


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
