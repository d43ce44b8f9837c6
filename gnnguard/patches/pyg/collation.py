"""Collation, which takes every sample to be shaped like the first and its edges to be its own."""

from __future__ import annotations

import copy
import weakref
from typing import Any, Callable

import numpy
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from ...core.patch import Patch
from ...guards import bounds, indices, values
from ...guards.failures import BAD_INPUT, explain
from ...guards.mode import compiling, eager, on_cpu, readable
from ...tensors import as_array, download, scatter_extreme, upload
from ..expect import expect
from ._internals import end_types
from ._moves import move
from ._samples import are_alike, at, made_alike, name_of, repair_empty_edge_lists, stores_of

PATCH = Patch(__name__)
_SITE = PATCH.site("collate")
_EDGE_LISTS = ("edge_index", "edge_label_index")
_GENERATED = {"ptr"}  # collation skips these
_UNKNOWN = 2**62  # a limit that no id reaches
# By id, the batch vectors whose last graph has no nodes. A mark on the tensor would be saved too.
_ending_early: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()


@PATCH.wraps("torch_geometric.data.collate:collate")
def _collate(
    call: Callable[..., Any],
    cls: Any,
    data_list: Any,
    increment: bool,
    exclude_keys: Any,
    **rest: Any,
) -> Any:
    samples = list(data_list)
    kinds = set(map(type, samples))
    if (
        not eager()
        or not samples
        or not all(issubclass(kind, (Data, HeteroData)) for kind in kinds)
    ):
        return call(cls, samples, increment, exclude_keys=exclude_keys, **rest)
    if not are_alike(samples, kinds):
        exclude_keys = list(exclude_keys or ())
        samples = made_alike(_SITE, samples, _GENERATED | set(exclude_keys))
    try:
        result = call(cls, samples, increment, exclude_keys=exclude_keys, **rest)
    except BAD_INPUT as error:
        samples = [copy.copy(sample) for sample in samples]
        if not repair_empty_edge_lists(_SITE, samples, by_shape=True):
            explain(error, lambda: _check_shapes(samples))
            raise
        result = call(cls, samples, increment, exclude_keys=exclude_keys, **rest)
    if increment:
        _check_layout(samples, *result[:2])
        if len(samples) > 1:
            _check_batch(samples, *result)
    return result


def _check_shapes(samples: list[Any]) -> None:
    for position, sample in enumerate(samples):
        for key, attributes in stores_of(sample).items():
            edges = attributes.get("edge_index")
            if (
                type(edges) is Tensor
                and edges.dim() < 3
                and edges.shape[:-1] != (2,)
                and edges.numel() > 0
            ):
                indices.checked_edge_index(
                    at(_SITE, position), edges.long(), (None, None), name=name_of(key, "edge_index")
                )


def _check_layout(samples: list[Any], batch: Any, slices: Any) -> None:
    """Upstream joins edge lists of any shape, as long as all samples have the same."""
    for key, attributes in stores_of(batch).items():
        edges: Any = attributes.get("edge_index")
        if not _is_dense(edges) or (edges.shape[:-1] == (2,) and edges.numel() > 0):
            continue
        ends = (slices if key is None else slices[key])["edge_index"]
        if edges.dim() not in (1, 2) or ends[-1] != edges.size(-1):
            continue
        site = at(_SITE, 0)
        name = name_of(key, "edge_index")
        if edges.numel() == 0 and len(edges) <= 2:
            attributes["edge_index"] = indices.checked_edge_index(
                site, edges, (None, None), name=name
            )
            ends.zero_()
        elif edges.dim() == 2 < len(edges) and len(samples) > 1 and (ends.diff() == 2).all():
            indices.report_transposed(site, edges[:, :2], name)


def _check_batch(samples: list[Any], batch: Any, slices: Any, shifts: Any) -> None:
    stores: Any = stores_of(batch)
    for key, attributes in stores.items():
        for name in _EDGE_LISTS:
            edges = attributes.get(name)
            if _is_dense(edges) and edges.shape[:-1] == (2,) and edges.numel() > 0:
                ends, starts = (
                    (table if key is None else table[key])[name] for table in (slices, shifts)
                )
                if (
                    starts is not None
                    and len(ends) == len(samples) + 1
                    and starts.numel() in (len(samples), 2 * len(samples))
                ):
                    _check_reach(samples, stores, key, name, ends.tolist(), starts)
        ptr = attributes.get("ptr")
        vector = attributes.get("batch")
        if (
            _is_dense(vector)
            and _is_dense(ptr)
            and ptr.is_cpu
            and ptr.dim() == 1
            and len(set(ptr.tolist()[-2:])) == 1
        ):
            _ending_early[id(vector)] = vector


def _is_dense(value: Any) -> bool:
    return type(value) is Tensor and value.layout == torch.strided and not value.is_meta


def _reaches(edges: Tensor, firsts: list[int], others: list[Tensor]) -> list[numpy.ndarray]:
    """The least and the greatest ids from each of `firsts` to the next, and `others`, in memory."""
    ids = edges.detach().long()
    if on_cpu(ids):
        ranges = [f.reduceat(as_array(ids), firsts, 1) for f in (numpy.minimum, numpy.maximum)]
        return [*ranges, *(as_array(other.cpu().long()) for other in others)]
    starts = upload(torch.tensor(firsts[1:], dtype=torch.long, device="cpu"), ids.device)
    owners = torch.searchsorted(starts, torch.arange(ids.size(1), device=ids.device), right=True)
    found = [
        scatter_extreme(
            ids.new_zeros(2, len(firsts)), 1, owners.expand_as(ids), ids, extreme, False
        )
        for extreme in ("amin", "amax")
    ]
    return [as_array(tensor.long()) for tensor in download(*found, *others)]


def _stays_within(
    edges: Tensor, filled: list[int], firsts: list[int], shifts: Tensor, ptr: Any
) -> bool:
    """The usual case, in few steps: integers in memory, shifted by and within their own nodes."""
    if edges.dtype not in (torch.int32, torch.long) or not _is_dense(ptr) or ptr.dim() != 1:
        return False
    if not (on_cpu(edges) and on_cpu(ptr) and on_cpu(shifts)):
        return False
    borders, ids = ptr.tolist(), as_array(edges)
    low = numpy.minimum.reduceat(ids, firsts, 1).min(0).tolist()
    high = numpy.maximum.reduceat(ids, firsts, 1).max(0).tolist()
    return shifts.tolist() == borders[:-1] and all(
        borders[position] <= least and greatest < borders[position + 1]
        for position, least, greatest in zip(filled, low, high)
    )


def _check_reach(
    samples: list[Any], stores: Any, key: Any, name: str, ends: list[int], shifts: Tensor
) -> None:
    """Find the edges that leave their graph, looking at all samples' edges at once."""
    joined = stores[key][name]
    if ends[-1] != joined.size(1) or not readable(joined):
        return
    ptrs = [stores.get(end, {}).get("ptr") for end in end_types(key)]
    filled = [position for position in range(len(samples)) if ends[position] < ends[position + 1]]
    firsts = [ends[position] for position in filled]
    if key is None and _stays_within(joined, filled, firsts, shifts, ptrs[0]):
        return
    low, high, starts, *found = _reaches(
        joined,
        firsts,
        [shifts, *(ptr if _is_dense(ptr) and ptr.dim() == 1 else shifts[:0] for ptr in ptrs)],
    )
    starts = starts.reshape(len(samples), -1).T
    borders = [ptr.tolist() for ptr in found[: len(starts)]]
    # Where the last graph ends is known only if the edges count as the nodes do.
    stock = type(samples[-1]).__inc__ in (Data.__inc__, HeteroData.__inc__)
    by_nodes = [row.tolist() == ptr[:-1] for row, ptr in zip(starts, borders)]
    limits = numpy.empty_like(starts)
    limits[:, :-1] = starts[:, 1:]
    limits[:, -1] = [
        ptr[-1] if same and stock else _UNKNOWN for ptr, same in zip(borders, by_nodes)
    ]
    leaves = (low < starts[:, filled]) | (high >= limits[:, filled])
    if not on_cpu(joined) and low.min() >= 0:
        bounds.note_ends(joined, (high.max(1) + 1).tolist())
    rounds = joined.is_floating_point() and high.max() * torch.finfo(joined.dtype).eps >= 2
    if not leaves.any() and not rounds:
        return
    for position in numpy.array(filled)[leaves.any(0)].tolist():
        edges = stores_of(samples[position])[key][name]
        steps = (limits - starts)[:, position].tolist()
        for row in (0, 1):
            side = min(row, len(steps) - 1)
            if not by_nodes[side] and steps[side] == 0:  # ids that all samples share
                continue
            limit = None if limits[side, position] == _UNKNOWN else steps[side]
            bad = torch.zeros_like(edges, dtype=torch.bool)
            bad[row] = indices.outside(edges[row], limit)
            fault = at(_SITE, position), name_of(key, name), edges, bad, limit, "nodes"
            if bad.any() and by_nodes[side] and name == "edge_index":
                indices.refuse_range(*fault)
            elif bad.any() and (limit is not None or starts[side, position] > 0):
                indices.warn_of_range(*fault, "in the batch means a node of another graph")
    _undo_overflow(samples, stores, key, name, filled, starts)


def _undo_overflow(
    samples: list[Any], stores: Any, key: Any, name: str, filled: list[int], starts: numpy.ndarray
) -> None:
    """Upstream shifts each sample's ids in their own type, where they may wrap or be rounded."""
    given = [stores_of(samples[position])[key][name] for position in filled]
    edges = stores[key][name]
    if all(map(values.is_whole, given)):
        shifts = torch.tensor(starts[:, filled].tolist(), device=edges.device).split(1, 1)
        wide = torch.cat([ids.long() + shift for ids, shift in zip(given, shifts)], 1)
        if not torch.equal(wide, edges.long()):
            _SITE.stepped_in()
            stores[key][name] = wide


PATCH.wraps(*(f"torch_geometric.data.data:BaseData.{name}" for name in ("to", "cuda")))(move)


@PATCH.wraps(*(f"torch_geometric.nn:global_{name}_pool" for name in ("add", "mean", "max")))
def _pool(call: Callable[..., Tensor], x: Any, batch: Any, size: Any) -> Tensor:
    if size is None and not compiling() and id(batch) in _ending_early:
        problem = (
            "is missing and the batch's last graph has no nodes, so the result has too few rows"
        )
        PATCH.site("global pooling").warn("size", problem, "Pass size=batch.num_graphs")
    return call(x, batch, size)


def reproduce() -> None:
    from torch_geometric.data import Batch

    linked = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]]))
    edges = Batch.from_data_list([Data(x=torch.ones(2, 1)), linked]).edge_index
    expect(edges is not None, "a first graph without edge_index erases the edges of all others")
    expect(edges.tolist() == [[2], [3]], f"the edges are {edges.tolist()}")
