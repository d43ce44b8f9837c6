"""Allow-list classes for torch.load(weights_only=True), which stays switched on."""

from __future__ import annotations

import io
from typing import Any, Iterable

import torch

from ..core.ledger import Ledger


def allow(ledger: Ledger, items: Iterable[Any]) -> None:
    """An item is a class or function, or a pair of one and the saved name that it stands for."""
    present = torch.serialization.get_safe_globals()
    allowed = torch.serialization.safe_globals([item for item in items if item not in present])
    allowed.__enter__()
    ledger.on_undo(lambda: allowed.__exit__(None, None, None))


def reloaded(value: Any) -> Any:
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, weights_only=True)
