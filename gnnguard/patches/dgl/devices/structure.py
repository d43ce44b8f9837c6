"""C functions on a graph's structure that need no work on the host, by their names.

Each gets the C function and its arguments, of which at least one is on the logical device.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch
from torch import Tensor

from ....graph.messages.edges import EDGE, SOURCE, TARGET
from ....guards.indices import check_ids
from .arrays import Remote
from .contexts import context_of, site
from .placement import (
    Placement,
    Relation,
    counts_of,
    edges_of,
    in_c,
    place,
    placement_of,
)


def _id_type(index: Any) -> torch.dtype:
    return getattr(torch, index.dtype)


def _triple(*tensors: Tensor) -> Callable[[int], Remote]:
    """The C library returns several arrays as a function of their position."""
    return [Remote.of(tensor) for tensor in tensors].__getitem__


def _edges(function: Any, index: Any, etype: int, order: str) -> Any:
    if order != "eid":
        return NotImplemented
    edges = edges_of(index, etype)
    ends = (ids.to(_id_type(index), copy=True) for ids in (edges.sources, edges.targets))
    numbers = torch.arange(edges.length, dtype=_id_type(index), device=edges.sources.device)
    return _triple(*ends, numbers)


def _find_edges(function: Any, index: Any, etype: int, numbers: Any) -> Any:
    """Its one caller has checked their range."""
    edges = edges_of(index, etype)
    chosen = numbers.tensor()
    ends = (ids.index_select(0, chosen) for ids in (edges.sources, edges.targets))
    return _triple(*(ids.to(_id_type(index)) for ids in ends), chosen)


def all_degrees(index: Any, etype: int, side: int) -> Tensor:
    """A copy, since callers write into it."""
    edges = edges_of(index, etype).between(EDGE, side)
    degrees = edges.listed.degrees(edges.end, counts_of(index, etype)[side], torch.int32)
    return degrees.to(_id_type(index), copy=True)


def _degrees(side: int, function: Any, index: Any, etype: int, nodes: Any) -> Remote:
    degrees = all_degrees(index, etype, side)
    name, argument = ("in_degrees", "v") if side == TARGET else ("out_degrees", "u")
    check_ids(site(name), argument, nodes.tensor(), len(degrees))
    return Remote.of(degrees.index_select(0, nodes.tensor()))


def _has_nodes(function: Any, index: Any, ntype: int, nodes: Any) -> Remote:
    """As in the C library, a negative id counts as present."""
    ids = nodes.tensor()
    return Remote.of((ids < index.num_nodes(ntype)).to(ids.dtype))


def _filtered(invert: bool, function: Any, members: Remote, ids: Remote) -> Remote:
    found = torch.isin(ids.tensor(), members.tensor(), invert=invert)
    return Remote.of(found.nonzero().view(-1).to(ids.tensor().dtype))


def _view(relations_of: Callable[..., Any]) -> Callable[..., Any]:
    """A graph with the same edges, which shares what is kept of them."""

    def view(function: Any, index: Any, *rest: Any) -> Any:
        device, relations = placement_of(index)  # type: ignore[misc]
        placement = Placement(device, tuple(relations_of(relations, *rest)))
        return place(in_c(function, index, *rest), placement)

    return view


def _joined(function: Any, metagraph: Any, graphs: Any, *rest: Any) -> Any:
    placements: list[Any] = [placement_of(graph) for graph in graphs]
    if None in placements or any(type(each) is Remote for each in rest):
        return NotImplemented
    relations = tuple(each.relations[0] for each in placements)
    return place(
        in_c(function, metagraph, graphs, *rest), Placement(placements[0].device, relations)
    )


# These also keep a pinned graph pinned.
VIEWS: dict[str, Callable[..., Any]] = {
    "_CAPI_DGLHeteroGetRelationGraph": _view(lambda relations, etype: [relations[etype]]),
    "_CAPI_DGLHeteroAsNumBits": _view(lambda relations, bits: relations),
    "_CAPI_DGLHeteroGetFormatGraph": _view(lambda relations, formats: relations),
    "_CAPI_DGLHeteroReverse": _view(
        lambda relations: [Relation(kept, not is_reversed) for kept, is_reversed in relations]
    ),
    "_CAPI_DGLHeteroCreateHeteroGraph": _joined,
    "_CAPI_DGLHeteroCreateHeteroGraphWithNumNodes": _joined,
}
QUERIES: dict[str, Callable[..., Any]] = {
    "_CAPI_DGLHeteroContext": lambda _, index: context_of(placement_of(index).device),  # type: ignore[union-attr]
    "_CAPI_DGLHeteroEdges": _edges,
    "_CAPI_DGLHeteroFindEdges": _find_edges,
    "_CAPI_DGLHeteroInDegrees": functools.partial(_degrees, TARGET),
    "_CAPI_DGLHeteroOutDegrees": functools.partial(_degrees, SOURCE),
    "_CAPI_DGLHeteroHasVertices": _has_nodes,
    # The CPU build has no filter.
    "_CAPI_DGLFilterCreateFromSet": lambda _, members: Remote.of(members.tensor().clone()),
    "_CAPI_DGLFilterFindIncludedIndices": functools.partial(_filtered, False),
    "_CAPI_DGLFilterFindExcludedIndices": functools.partial(_filtered, True),
}
