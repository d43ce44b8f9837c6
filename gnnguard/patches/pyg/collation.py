"""Collation, which takes every sample to be shaped like the first and its edges to be its own."""

from __future__ import annotations

import copy
import sys
from typing import Any, Callable

import numpy
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from ...core.patch import Patch
from ...guards.indices import checked_edge_index
from ...guards.mode import eager
from .._expect import expect

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("collate")
_EDGE_LISTS = ("edge_index", "edge_label_index")
_GENERATED = {"ptr"}  # collation skips these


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
    if not eager() or not samples or not isinstance(samples[0], (Data, HeteroData)):
        return call(cls, samples, increment, exclude_keys=exclude_keys, **rest)
    excluded = _GENERATED | set(exclude_keys or ())
    if not _alike(samples):
        samples = _made_alike(samples, excluded, increment)
    try:
        result = call(cls, samples, increment, exclude_keys=exclude_keys, **rest)
    except (RuntimeError, IndexError):
        _made_alike(samples, excluded, increment)  # names an edge list of the wrong shape
        raise
    if increment and len(samples) > 1:
        _check_reach(samples, *result)
    return result


def _stores(sample: Any) -> dict[Any, dict[str, Any]]:
    """The attributes by node or edge type, read directly: this runs for every sample."""
    fields = vars(sample)
    if "_store" in fields:
        return {None: vars(fields["_store"])["_mapping"]}
    typed = {
        None: fields["_global_store"],
        **fields["_node_store_dict"],
        **fields["_edge_store_dict"],
    }
    return {key: vars(store)["_mapping"] for key, store in typed.items()}


def _alike(samples: list[Any]) -> bool:
    """Whether all have the same attributes, and int64 edges."""
    if type(samples[0]) is Data and len(set(map(type, samples))) == 1:
        columns = [[sample._store._mapping for sample in samples]]
    else:
        stores = list(map(_stores, samples))
        if any(each.keys() != stores[0].keys() for each in stores):
            return False
        columns = [[each[key] for each in stores] for key in stores[0]]
    for column in columns:
        names = column[0].keys()
        if not all([attributes.keys() == names for attributes in column]):  # noqa: C419 (faster)
            return False
        if type(column[0].get("edge_index")) is Tensor:
            dtypes = {getattr(attributes["edge_index"], "dtype", None) for attributes in column}
            if dtypes != {torch.long} or column[0]["edge_index"].shape[:-1] != (2,):
                return False
    return True


def _made_alike(samples: list[Any], excluded: set[str], increment: bool) -> list[Any]:
    models: dict[tuple[Any, str], int] = {}  # each attribute, and the first sample that has it
    for position, sample in enumerate(samples):
        for key, attributes in _stores(sample).items():
            models.update(
                {
                    (key, n): position
                    for n in attributes
                    if (key, n) not in models and n not in excluded
                }
            )
    edge_lists = [
        a["edge_index"] for s in samples for a in _stores(s).values() if "edge_index" in a
    ]
    dtypes = {
        edges.dtype for edges in edge_lists if isinstance(edges, Tensor) and edges.numel() > 0
    }
    keeps_dtype = len(dtypes) == 1 and (not increment or dtypes == {torch.int32})

    copies = [copy.copy(sample) for sample in samples]
    for position, (sample, mended) in enumerate(zip(samples, copies)):
        present = _stores(sample)
        for (key, name), model in models.items():
            if name not in present.get(key, ()):
                _store(mended, key)[name] = _blank(
                    sample, position, key, name, samples[model], model
                )
            edges = _store(mended, key)[name]
            if name == "edge_index" and _is_edge_list(mended, key, edges):
                if increment or edges.numel() == 0:
                    edges = checked_edge_index(
                        _at(position), edges, (None, None), name=_name(key, name)
                    )
                _store(mended, key)[name] = edges.to(
                    next(iter(dtypes)) if keeps_dtype else torch.long
                )
    return copies


def _is_edge_list(sample: Any, key: Any, edges: Any) -> bool:
    """A class with a `__cat_dim__` of its own may keep something else under that name."""
    dense = type(edges) is Tensor and edges.layout == torch.strided
    return dense and sample.__cat_dim__("edge_index", edges, _store(sample, key)) in (-1, 1)


def _blank(sample: Any, position: int, key: Any, name: str, model: Any, model_position: int) -> Any:
    """The value of a missing attribute, if the sample has nothing that it could describe."""
    store, value, present = _store(model, key), _stores(model)[key][name], _stores(sample)
    what = _name(key, name) if key in present else f"the type {key!r}"
    nothing = not present.get(key) and (
        key is not None or name == "num_nodes" or store.is_node_attr(name)
    )
    if name == "num_nodes" and not nothing:
        return _store(sample, key).num_nodes
    if not nothing and (name.startswith("edge_") or isinstance(key, tuple)):
        edges = present[key].get("edge_index")
        nothing = edges is None or edges.numel() == 0
    elif not nothing and store.is_node_attr(name):
        nothing = _store(sample, key).can_infer_num_nodes and _store(sample, key).num_nodes == 0
    dim = model.__cat_dim__(name, value, store) if isinstance(value, Tensor) else None
    entry, problem = _at(position), f"is missing, though sample {model_position} has it"
    if not nothing or not (
        name == "num_nodes" or isinstance(value, list) or (isinstance(dim, int) and value.dim() > 0)
    ):
        entry.refuse(
            f"{_name(key, name)} {problem}", "Give it to every sample, or list it in exclude_keys"
        )
    entry.repair(what, problem, "Give every sample the same attributes, empty where need be")
    return 0 if name == "num_nodes" else [] if dim is None else value.narrow(dim, 0, 0)


def _check_reach(samples: list[Any], batch: Any, slices: Any, shifts: Any) -> None:
    """Refuse an edge that leaves its graph, looking at all samples' edges at once."""
    for key, attributes in _stores(batch).items():
        for name in _EDGE_LISTS:
            edges = attributes.get(name)
            if (
                type(edges) is not Tensor
                or edges.layout != torch.strided
                or edges.shape[:-1] != (2,)
            ):
                continue
            ends, starts = (
                (table if key is None else table[key])[name] for table in (slices, shifts)
            )
            if (
                edges.numel() == 0
                or edges.is_floating_point()
                or starts is None
                or ends[-1] != edges.size(1)
            ):
                continue
            filled = numpy.flatnonzero(numpy.diff(ends.numpy()))
            ids, starts = edges.cpu().numpy(), starts.cpu().numpy().reshape(len(samples), -1).T
            low, high = (
                f.reduceat(ids, ends.numpy()[filled], 1) for f in (numpy.minimum, numpy.maximum)
            )
            # Where the last graph ends is known only if the edges count as the nodes do.
            ptr, end = attributes.get("ptr"), starts[:, -1:]
            if (
                isinstance(ptr, Tensor)
                and ptr.dim() == 1
                and ptr[-2:-1].tolist() == end[:, 0].tolist()
            ):
                end = numpy.full_like(end, ptr[-1].item())
            limits = numpy.concatenate([starts[:, 1:], end], 1)
            for position in filled[
                ((low < starts[:, filled]) | (high >= limits[:, filled])).any(0)
            ]:
                _check_sample(samples[position], int(position), key, name)
        ptr = attributes.get("ptr")
        if (
            "batch" in attributes
            and isinstance(ptr, Tensor)
            and not ptr.is_cuda
            and len(set(ptr[-2:].tolist())) == 1
        ):
            _ENTRY.warn(
                "the last graph" if key is None else f"the last graph's type {key!r}",
                "has no nodes, so global pooling will return too few rows",
                "Pass size=batch.num_graphs to it",
            )


def _check_sample(sample: Any, position: int, key: Any, name: str) -> None:
    store = _store(sample, key)
    step = sample.__inc__(name, store[name], store)
    if isinstance(step, Tensor) and step.shape == (2, 1):
        sizes = [size or (0 if key else None) for size in step.flatten().tolist()]
    elif isinstance(step, int) and step == sample.num_nodes:
        sizes = [step, step]
    else:
        return  # a numbering of the sample's own
    checked_edge_index(_at(position), store[name], (sizes[0], sizes[1]), name=_name(key, name))


def _store(sample: Any, key: Any) -> Any:
    return sample.stores[0] if key is None else sample[key]


def _name(key: Any, name: str) -> str:
    return name if key is None else f"data[{key!r}].{name}"


def _at(position: int) -> Any:
    """The entry point, with the sample's place in the batch and in a DataLoader's dataset."""
    place = f"sample {position} of the batch"
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_name != "fetch":
        frame = frame.f_back
    indices = frame.f_locals.get("possibly_batched_index") if frame else None
    if (
        isinstance(indices, (list, tuple))
        and len(indices) > position
        and indices[position] is not None
    ):
        place += f", dataset index {indices[position]}"
    return _ENTRY._replace(place=place)


def reproduce() -> None:
    from torch_geometric.data import Batch

    linked = Data(x=torch.ones(2, 1), edge_index=torch.tensor([[0], [1]]))
    edges = Batch.from_data_list([Data(x=torch.ones(2, 1)), linked]).edge_index
    expect(edges is not None, "a first graph without edge_index erases the edges of all others")
    expect(edges.tolist() == [[2], [3]], f"the edges are {edges.tolist()}")
