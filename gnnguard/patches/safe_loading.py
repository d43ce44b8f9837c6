"""Allow-list classes for torch.load(weights_only=True), which stays switched on."""

from __future__ import annotations

import io
from typing import Any, Callable, Iterable

import torch

from ..core.ledger import Ledger


def allow(ledger: Ledger, items: Iterable[Any]) -> None:
    """An item is a class or function, or a pair of one and the saved name that it stands for."""
    present = torch.serialization.get_safe_globals()
    allowed = torch.serialization.safe_globals([item for item in items if item not in present])
    allowed.__enter__()
    ledger.on_undo(lambda: allowed.__exit__(None, None, None))


class Substitute:
    """Answers to the name of `real`, except while the program itself allows that."""

    def __init__(self, name: str, real: Any, make: Callable[..., Any]) -> None:
        self.__module__, _, self._name = name.rpartition(".")
        self._make = make
        is_own_name = f"{real.__module__}.{real.__qualname__}" == name
        self._claims = {(real, name), *([real] if is_own_name else [])}

    def __call__(self, *arguments: Any) -> Any:
        return self._make(*arguments)

    def __getattr__(self, attribute: str) -> str:
        if attribute not in ("__name__", "__qualname__"):
            raise AttributeError(attribute)
        allowed = torch._weights_only_unpickler._marked_safe_globals_set
        return self._name if self._claims.isdisjoint(allowed) else f"{self._name} (unused)"


def reloaded(value: Any) -> Any:
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, weights_only=True)
