"""The `propagate` and `edge_updater` that PyG, from 2.5, writes for each class of layers."""

from __future__ import annotations

from typing import Any, Callable

from ...core.ledger import wrappers_of


def wrap_generated(cls: type, name: str, wrap: Callable[[Any, Any], None], wrapper: Any) -> None:
    """Once, and only if that method of the class is generated."""
    method = getattr(cls, name)
    is_generated = getattr(method, "__globals__", {}).get("__name__", "").endswith(f"_{name}")
    if is_generated and wrapper not in wrappers_of(method):
        wrap(method, wrapper)
