"""Read the samples of a batch, and give them the attributes that only some of them have."""

from __future__ import annotations

import copy
import sys
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from ...core.errors import GuardKeyError
from ...core.site import Site
from ...guards.indices import checked_edge_index, is_sloppy_empty
from ._internals import attributes_of

_NO_BLANK = object()
_SAME_ATTRIBUTES = "Give every sample the same attributes, empty where need be"


def stores_of(sample: Any) -> dict[Any, dict[str, Any]]:
    """The attributes by node or edge type, read directly: this runs for every sample."""
    fields = vars(sample)
    if "_store" not in fields and "_global_store" not in fields:
        _ = sample.stores  # one that PyG 1.x pickled gets its store at its first use
    if "_store" in fields:
        return {None: vars(fields["_store"])["_mapping"]}
    typed = {
        None: fields["_global_store"],
        **fields["_node_store_dict"],
        **fields["_edge_store_dict"],
    }
    return {key: vars(store)["_mapping"] for key, store in typed.items()}


def are_alike(samples: list[Any], kinds: set[type]) -> bool:
    """Whether all have the same attributes, and edges of the same dtype."""
    if all(issubclass(kind, Data) for kind in kinds):
        columns = [attributes_of(samples)]
    else:
        stores = list(map(stores_of, samples))
        if any(each.keys() != stores[0].keys() for each in stores):
            return False
        columns = [[each[key] for each in stores] for key in stores[0]]
    for column in columns:
        names = column[0].keys()
        if not all([attributes.keys() == names for attributes in column]):  # noqa: C419 (faster)
            return False
        if (
            "edge_index" in names
            and len({getattr(each["edge_index"], "dtype", None) for each in column}) > 1
        ):
            return False
    return True


def made_alike(site: Site, samples: list[Any], excluded: set[str]) -> list[Any]:
    """Copies with the gaps filled. Even looking at an original could write to it."""
    present = list(map(stores_of, samples))
    copies = [copy.copy(sample) for sample in samples]
    models: dict[Any, dict[str, int]] = {}  # by type: each attribute, and the first sample with it
    for position, stores in enumerate(present):
        for key, attributes in stores.items():
            for name in attributes:
                if name not in excluded:
                    models.setdefault(key, {}).setdefault(name, position)
    for key, names in models.items():
        _fill_gaps(site, copies, present, key, names)
    repair_empty_edge_lists(site, copies, by_shape=False)
    return copies


def _fill_gaps(
    site: Site, copies: list[Any], present: list[Any], key: Any, models: dict[str, int]
) -> None:
    blanks = {
        name: {
            position: _blank(copies[position], stores.get(key), key, name, copies[model])
            for position, stores in enumerate(present)
            if name not in stores.get(key, ())
        }
        for name, model in models.items()
    }
    gaps = {
        name: position
        for name, filled in blanks.items()
        for position, blank in reversed(list(filled.items()))
        if blank is _NO_BLANK
    }
    # Upstream skips a sample that lacks a type, but fails on one that has only part of it.
    skipped = any(key not in stores for stores in present)
    for name, position in gaps.items():
        here = at(site, position)
        problem = f"is missing, though sample {models[name]} has it"
        remedy = "Give it to every sample, or list it in exclude_keys"
        if models[name] == 0 and key in present[position]:
            here._replace(value_error=GuardKeyError).refuse(
                f"{name_of(key, name)} {problem}", remedy, kind="missing", value=name
            )
        effect = (
            "the batch has too few values" if models[name] == 0 else "it is left out of the batch"
        )
        here.warn(name_of(key, name), f"{problem}, so {effect}", remedy)
    for name, filled in blanks.items():
        if name in gaps or (gaps and skipped):
            continue
        for position, blank in filled.items():
            what = name_of(key, name) if key in present[position] else f"the type {key!r}"
            if name == "num_nodes" and key in present[position]:  # the sample implies it
                site.stepped_in()
            else:
                at(site, position).repair(
                    what, f"is missing, though sample {models[name]} has it", _SAME_ATTRIBUTES
                )
            _store(copies[position], key)[name] = blank


def _blank(sample: Any, attributes: Any, key: Any, name: str, model: Any) -> Any:
    """The value of a missing attribute, if the sample has nothing that it could describe."""
    store = _store(model, key)
    value = stores_of(model)[key][name]
    nothing = not attributes and (
        key is not None or name == "num_nodes" or store.is_node_attr(name)
    )
    if name == "num_nodes":
        count = 0 if nothing else _store(sample, key).num_nodes
        return _NO_BLANK if count is None else count
    if not nothing and (name.startswith("edge_") or isinstance(key, tuple)):
        edges = attributes.get("edge_index")
        nothing = edges is None or (isinstance(edges, Tensor) and edges.numel() == 0)
    elif not nothing and store.can_infer_num_nodes and store.is_node_attr(name):
        nothing = _store(sample, key).can_infer_num_nodes and _store(sample, key).num_nodes == 0
    if nothing and isinstance(value, list):
        return []
    if nothing and isinstance(value, Tensor) and value.dim() > 0 and value.layout == torch.strided:
        dim = model.__cat_dim__(name, value, store)
        return value.narrow(dim, 0, 0) if isinstance(dim, int) else _NO_BLANK
    return _NO_BLANK


def repair_empty_edge_lists(site: Site, copies: list[Any], by_shape: bool) -> bool:
    """An empty list is float by torch's default, and would make the whole batch's edges so."""
    lists = [
        (position, key, attributes["edge_index"])
        for position, sample in enumerate(copies)
        for key, attributes in stores_of(sample).items()
        if type(attributes.get("edge_index")) is Tensor
        and attributes["edge_index"].layout == torch.strided
    ]
    models = {
        key: edges for _, key, edges in lists if edges.numel() > 0 and edges.shape[:-1] == (2,)
    }
    repaired = False
    for position, key, edges in lists:
        if key not in models or not is_sloppy_empty(edges):
            continue
        if by_shape or (edges.is_floating_point() and not models[key].is_floating_point()):
            empty = checked_edge_index(
                at(site, position), edges, (None, None), name=name_of(key, "edge_index")
            )
            _store(copies[position], key)["edge_index"] = empty.to(models[key].dtype)
            repaired = True
    return repaired


def _store(sample: Any, key: Any) -> Any:
    return sample.stores[0] if key is None else sample[key]


def name_of(key: Any, name: str) -> str:
    return name if key is None else f"data[{key!r}].{name}"


def at(site: Site, position: int) -> Site:
    """The site, with the sample's place in the batch and in a DataLoader's dataset."""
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
    return site._replace(place=place)
