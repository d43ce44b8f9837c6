"""The private attributes of PyG's data objects."""

from __future__ import annotations

from typing import Any


def type_of(store: Any) -> Any:
    """A node type or an edge type, or None in a graph without types."""
    return store._key


def attributes_of(samples: list[Any]) -> list[dict[str, Any]]:
    """Of graphs without types. PyG's own methods would copy them."""
    return [sample._store._mapping for sample in samples]
