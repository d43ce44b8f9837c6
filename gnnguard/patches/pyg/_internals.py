"""The private attributes of PyG's data objects."""

from __future__ import annotations

from typing import Any


def type_of(store: Any) -> Any:
    """A node type or an edge type, or None in a graph without types."""
    return store._key


def end_types(key: Any) -> tuple[Any, Any]:
    """Of the sources and the targets of an edge type, or of None."""
    return (None, None) if key is None else (key[0], key[-1])


def plain_ids(edges: Any) -> Any:
    """The tensor inside an `EdgeIndex`, on which torch's `as_subclass` may fail."""
    return edges.as_tensor() if hasattr(edges, "as_tensor") else edges


def attributes_of(samples: list[Any]) -> list[dict[str, Any]]:
    """Of graphs without types. PyG's own methods would copy them."""
    return [sample._store._mapping for sample in samples]


def node_stores_of(sample: Any) -> dict[Any, Any]:
    """By node type, or under None. A graph that PyG 1.x pickled has none before its first use."""
    fields = vars(sample)
    return {None: fields["_store"]} if "_store" in fields else fields.get("_node_store_dict", {})


def attributes_in(stores: list[Any]) -> list[dict[str, Any]]:
    return [store._mapping for store in stores]
