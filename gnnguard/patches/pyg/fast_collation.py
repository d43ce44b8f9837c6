"""Collation runs several hooks and torch ops per graph, which small graphs cannot repay."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import Any, Callable

import numpy
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.data import collate as upstream

from ...core.ledger import Ledger, with_globals
from ...core.patch import Patch
from ...guards.mode import eager
from ...tensors import as_array
from ..expect import expect
from ._internals import end_types, node_stores_of, type_of
from ._node_counts import lengths, node_counts
from ._stock import are_stock

PATCH = Patch(__name__)
_SMALL = 2048  # nodes or edges of the average graph. Beyond it, an op per graph is as fast
_HELPERS = attrgetter("_collate", "_batch_and_ptr", "get_incs", "cumsum", "repeat_interleave")
_FORM = attrgetter("dtype", "layout", "is_cpu", "ndim")
_IDS = (torch.int32, torch.long)


@PATCH.installs
def _try_names(ledger: Ledger) -> None:
    """If a newer PyG lacks a name that is read here, the patch fails and no program does."""
    _HELPERS(upstream)
    node_counts([Data(x=torch.empty(0, device="cpu"))])
    node_counts([HeteroData()])


@PATCH.wraps(
    "torch_geometric.data.collate:collate",
    rebinds=["_collate", "_batch_and_ptr", "repeat_interleave"],
)
def _collate(
    call: Callable[..., Any], cls: Any, data_list: Any, add_batch: bool, **rest: Any
) -> Any:
    counts = node_counts(data_list) if _is_ordinary(data_list) else {}
    if not counts or not all(map(_is_on_cpu, data_list[0].stores)):
        return call(cls, data_list, add_batch=add_batch, **rest)
    followed = with_globals(upstream._batch_and_ptr, repeat_interleave=_batch_vector)
    fast = with_globals(call, _collate=partial(_attribute, counts), _batch_and_ptr=followed)
    result = fast(cls, data_list, add_batch=False, **rest)
    for key, store in node_stores_of(result[0]).items() if add_batch else ():
        store.batch = _batch_vector(counts[key])
        store.ptr = _offsets(counts[key])
    return result


def _is_ordinary(samples: Any) -> bool:
    """Whether nothing records or redirects torch's ops, and upstream's helpers are its own."""
    return (
        eager()
        and type(samples) in (list, tuple)
        and len(samples) > 0
        and not torch.overrides.has_torch_function((samples,))  # true under any mode
        and torch.empty(0).is_cpu
        and are_stock(*_HELPERS(upstream))
    )


def _is_on_cpu(store: Any) -> bool:
    """Upstream makes the batch vector on the card that an attribute is on."""
    return all(value.is_cpu for value in store.values() if isinstance(value, Tensor))


def _attribute(
    counts: Any, name: Any, values: Any, samples: Any, stores: Any, increment: bool
) -> tuple[Any, Any, Any]:
    """One attribute of all samples: the joined values, where each begins, and each one's shift."""
    first, store = values[0], stores[0]
    theirs = partial(upstream._collate, name, values, samples, stores)
    is_dense = type(first) is Tensor and first.layout is torch.strided and not first.is_nested
    # The increments of a name with "batch" in it depend on the values.
    if not (is_dense or type(first) in (int, float)) or type(name) is not str or "batch" in name:
        return theirs(increment)
    dim = samples[0].__cat_dim__(name, first, store)
    sizes = lengths(values, dim) if is_dense else None
    if increment and ("index" in name or name == "face"):
        steps = _steps(counts, name, values, type_of(store))
        if not steps or dim != -1 or sizes is None or sum(sizes) > _SMALL * len(sizes):
            return theirs(increment)
        joined, slices = _joined(values, dim, sizes, theirs)
        starts = [[0, *accumulate(step[:-1])] for step in steps]
        ids = as_array(joined)
        shifts = numpy.array(starts).astype(ids.dtype).repeat(sizes, 1)
        ids += shifts if len(steps) == 2 else shifts[0]
        each = [[[a], [b]] for a, b in zip(*starts)] if len(steps) == 2 else starts[0]
        return joined, slices, torch.tensor(each, dtype=torch.long)
    if increment and samples[0].__inc__(name, first, store) != 0:  # a newer PyG may shift more
        return theirs(increment)
    joined, slices = _joined(values, dim, sizes, theirs)
    return joined, slices, torch.zeros(len(values), dtype=torch.long) if increment else None


def _steps(counts: Any, name: str, values: Any, key: Any) -> list[list[int]]:
    """The node counts that shift all ids, or each row's. Empty if only upstream's way will do."""
    if set(map(type, values)) != {Tensor} or len(set(map(_FORM, values))) > 1:
        return []  # it shifts each sample in its own dtype
    first = values[0]
    if None in counts:
        return [counts[None]] if first.dtype in _IDS and first.dim() <= 2 else []
    if type(key) is not tuple or name == "face" or first.dtype is not torch.long:
        return []
    steps = [counts.get(end, []) for end in end_types(key)]
    is_whole = len(steps[0]) == len(steps[1]) == len(values)
    return steps if is_whole and all(each.shape[:-1] == (2,) for each in values) else []


def _joined(values: Any, dim: int, sizes: list[int] | None, theirs: Any) -> Any:
    if sizes is None or torch.utils.data.get_worker_info() is not None:
        return theirs(False)[:2]  # in a worker it joins straight into shared memory
    return torch.cat(values, dim), _offsets(sizes)


def _offsets(counts: list[int]) -> Tensor:
    return torch.tensor([0, *accumulate(counts)], dtype=torch.long)


def _batch_vector(repeats: list[int], device: Any = None) -> Tensor:
    total = sum(repeats)
    if device is not None or total > _SMALL * len(repeats):
        return upstream.repeat_interleave(repeats, device=device)
    vector = torch.empty(total, dtype=torch.long)  # one from NumPy could not be resized
    as_array(vector)[:] = numpy.arange(len(repeats)).repeat(repeats)
    return vector


def reproduce() -> None:
    from unittest import mock

    from torch_geometric.data import Batch

    graph = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]]))
    with mock.patch.object(torch, "full", wraps=torch.full) as full:
        Batch.from_data_list([graph] * 64)
    expect(not full.called, f"the batch vector of 64 graphs is made in {full.call_count} pieces")
