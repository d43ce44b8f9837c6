"""What an attribute of a graph describes, where its name or origin says more than its length."""

from __future__ import annotations

import contextlib
from typing import Any, Iterable, Iterator

import numpy
import torch
from torch import Tensor

from ...core.site import Site
from ...guards import memo
from ...guards.mode import readable
from ._internals import attributes_in

NODES, EDGES, NEITHER = "nodes", "edges", "neither"
_ORIGINS = "_describes"  # a plain dict on the store, which copies and pickles keep
_LABELS = ("label", "label_index", "label_time")
_OF_GRAPHS = ("y", "u", "idx", "label")  # where they have one row, and the graph one edge
_ONE_PER_EDGE = ("weight", "time", "dist", "distance", "length")  # a plural may be a graph's
_STANDARD = {"face": NEITHER, "ptr": NEITHER, "e_id": EDGES}


def rows_of(value: Any) -> int | None:
    if isinstance(value, Tensor):
        return value.size(0) if value.dim() and value.layout is torch.strided else None
    if isinstance(value, numpy.ndarray):
        return len(value) if value.ndim else None
    return len(value) if isinstance(value, (list, tuple)) else None


def taken(value: Any, rows: Tensor) -> Any:
    if isinstance(value, Tensor):
        return value[rows.to(value.device)]
    if isinstance(value, numpy.ndarray):
        return value[rows.tolist()]
    return [value[row] for row in rows.tolist()]


def note_origins(data: Any, of_nodes: Iterable[str], of_edges: Iterable[str]) -> None:
    """Keep what a conversion knew, for the names from which PyG would guess wrongly."""
    origins = {name: NODES for name in of_nodes if "edge" in name and name in data}
    origins.update({name: EDGES for name in of_edges if "edge" not in name and name in data})
    if origins:
        vars(data.stores[0])[_ORIGINS] = origins


def described_by(store: Any, name: str) -> str | None:
    """What the attribute is known to describe, whatever else has as many rows."""
    origins = vars(store).get(_ORIGINS)
    if origins and name in origins:
        return origins[name]
    if name in _OF_GRAPHS:
        attributes = attributes_in([store])[0]
        edges = attributes.get("edge_index")
        has_one_edge = isinstance(edges, Tensor) and edges.shape == (2, 1)
        is_of_graph = has_one_edge and rows_of(attributes.get(name)) == 1 and store._key is None
        if is_of_graph and store.num_nodes != 1:
            return NEITHER
    if name.endswith(_LABELS):
        pairs = labelled_pairs(store, name)
        return None if pairs is None or _are_the_edges(store, pairs) else NEITHER
    return _STANDARD.get(name)


def labelled_pairs(store: Any, name: str) -> Tensor | None:
    """The `edge_label_index` that this attribute is, or belongs to."""
    if not name.endswith(_LABELS):
        return None
    pairs = attributes_in([store])[0].get(f"{name.rpartition('label')[0]}label_index")
    return pairs if isinstance(pairs, Tensor) and pairs.shape[:-1] == (2,) else None


def _are_the_edges(store: Any, pairs: Tensor) -> bool:
    """As in the training part of a split without negatives."""
    edges: Any = attributes_in([store])[0].get("edge_index")
    if not (readable(edges) and readable(pairs)):
        return True  # upstream decides
    if (edges.shape, edges.dtype, edges.device) != (pairs.shape, pairs.dtype, pairs.device):
        return False
    return memo.passes_once([pairs, edges], "equal", lambda: torch.equal(pairs, edges))


def per_edge(store: Any, apart_from: Iterable[str] = ()) -> dict[str, Any]:
    """The attributes with as many rows as `edge_index` has edges, unless known to be others."""
    attributes = attributes_in([store])[0]
    edges = attributes["edge_index"]
    found = {
        name: value
        for name, value in attributes.items()
        if name not in apart_from
        and "index" not in name
        and rows_of(value) == edges.size(1)
        and labelled_pairs(store, name) is None
        and (name.startswith("edge_") or store.is_edge_attr(name))
    }
    if found and any(
        name != "edge_index" and labelled_pairs(store, name) is None
        for name, value in attributes.items()
        if getattr(value, "shape", None) == edges.shape
        if name.endswith("index") or value is edges or _may_be_edges(value, edges)
    ):
        return {}  # the program has put the edges aside, perhaps together with these
    return found


def _may_be_edges(value: Any, edges: Tensor) -> bool:
    """For a value of the same shape. Of two edges, it may as well be their features."""
    return getattr(value, "dtype", None) == edges.dtype and edges.size(1) != len(edges)


def is_surely_per_edge(store: Any, name: str) -> bool:
    """For one of `per_edge`. Twelve labels of a molecule with twelve edges are not."""
    may_be_one_value = len(store[name]) <= 1
    is_usual = (name in _ONE_PER_EDGE or name.startswith("bond_")) and not may_be_one_value
    is_named_so = "edge" in name.split("_") or is_usual
    return is_named_so or store._key is not None or described_by(store, name) == EDGES


def warn_of_doubt(site: Site, name: str) -> None:
    problem = "has as many rows as there were edges, and stays as it is while they change"
    site.warn(name, problem, f"Call it edge_{name} if it describes edges")


@contextlib.contextmanager
def hidden(store: Any, names: list[str]) -> Iterator[None]:
    """Keep attributes from a transform that works in place. They return to their places."""
    attributes = attributes_in([store])[0]
    order = list(attributes)
    aside = {name: attributes.pop(name) for name in names}
    try:
        yield
    finally:
        now = {**attributes, **aside}
        attributes.clear()
        attributes.update({name: now[name] for name in order if name in now}, **now)
