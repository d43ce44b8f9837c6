"""The logical device of an object of the C library, and what a graph keeps there."""

from __future__ import annotations

from typing import Any, Callable, Hashable, Iterator, NamedTuple, TypeVar

import dgl
import torch
from torch import Tensor

from ....graph.messages.edges import MAX_COUNT, SOURCE, TARGET, EdgeList, Edges
from ....guards.indices import check_ids
from ....tensors import upload
from .contexts import CPU, site

Result = TypeVar("Result")
_NAME = "using a graph on a device"
_FIELD = "_gnnguard_placement"
_CPU_CONTEXT = 1, 0
# Calls a C function directly, so that neither it nor its result knows of a logical device.
in_c = dgl._ffi.function.Function.__base__.__call__


class Kept:
    """One relation's data on the device, shared by all views of it. Each is made at first use."""

    listed: EdgeList | None = None

    def __init__(self) -> None:
        self.derived: dict[Hashable, Any] = {}  # each value has a method `tensors`


class Relation(NamedTuple):
    kept: Kept
    is_reversed: bool = False


class Placement(NamedTuple):
    device: torch.device  # the CPU for a pinned graph
    relations: tuple[Relation, ...] = ()


def placement_of(value: Any) -> Placement | None:
    return value.__dict__.get(_FIELD)  # a missing attribute would be asked of the C library


def device_of_graph(index: Any) -> torch.device | None:
    """None unless it is a logical one."""
    placement = placement_of(index)
    return None if placement is None or placement.device == CPU else placement.device


def place(value: Any, placement: Placement | None) -> Any:
    value.__dict__[_FIELD] = placement
    return value


def place_anew(index: Any, device: torch.device) -> Any:
    relations = tuple(Relation(Kept()) for _ in range(index.number_of_etypes()))
    return place(index, Placement(device, relations))


def on_host(index: Any) -> Any:
    """A second handle on the same structure, without a placement."""
    return in_c(dgl.heterograph_index._CAPI_DGLHeteroCopyTo, index, *_CPU_CONTEXT)


def counts_of(index: Any, etype: int) -> list[int]:
    """Of sources, targets and edges."""
    return [*map(index.num_nodes, index.metagraph.find_edge(etype)), index.num_edges(etype)]


def _placed(index: Any) -> Placement:
    return index.__dict__[_FIELD]


def edges_of(index: Any, etype: int) -> Edges:
    kept, is_reversed = _placed(index).relations[etype]
    if kept.listed is None:
        device = _placed(index).device
        with torch.inference_mode(False):  # or training could not use them afterwards
            ids = host_ids(index, etype)
            kept.listed = EdgeList(upload(ids.flip(0) if is_reversed else ids, device))
    edges = Edges(kept.listed, SOURCE, TARGET)
    return edges.reversed() if is_reversed else edges


def host_ids(index: Any, etype: int) -> Tensor:
    """[2, edges] in the order of their ids, which DGL cannot give for a compressed format."""
    counts = counts_of(index, etype)
    if max(counts) > MAX_COUNT:
        problem = f"a relation has {max(counts)} nodes or edges, and the limit is {MAX_COUNT}"
        site(_NAME).refuse(
            problem, "Keep it on the CPU, and move samples", kind="too large", value=max(counts)
        )
    sources, targets, numbers = on_host(index).edges(etype)
    for side, ends in enumerate((sources, targets)):
        check_ids(site(_NAME), f"edges()[{side}]", ends, counts[side])
    ids = torch.stack([sources, targets])
    return ids if bool((numbers[1:] > numbers[:-1]).all()) else ids[:, numbers.argsort()]


def derived(index: Any, etype: int, make: Callable[[Any, int], Result]) -> Result:
    """`make(index, etype)`, once for the relation in this direction."""
    kept, is_reversed = _placed(index).relations[etype]
    key = make, is_reversed, index.dtype
    if key not in kept.derived:
        with torch.inference_mode(False):
            kept.derived[key] = make(index, etype)
    return kept.derived[key]


def tensors_of(index: Any) -> Iterator[Tensor]:
    for kept, _ in _placed(index).relations:
        for part in (kept.listed, *kept.derived.values()):
            yield from () if part is None else part.tensors()
