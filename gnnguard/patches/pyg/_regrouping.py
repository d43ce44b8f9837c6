"""Find where the graphs of a changed Batch end, from its `batch` vectors and its edges."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from ...core.site import Site
from ...guards import indices
from ...guards.groups import is_sorted
from ...guards.mode import readable, worth_a_look
from ...tensors import offsets_of, stable_order
from ._internals import end_types, plain_ids, type_of

_MADE_BY_COLLATION = ("batch", "ptr")  # how their names end
_STANDARD_PER_EDGE = ("edge_attr", "edge_weight", "edge_type")
_REMEDY = "Split the batch first, and change each graph"


class _Reordered(torch.autograd.Function):
    """torch's indexing allows one backward pass, and each graph may have its own."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, order: Tensor) -> Tensor:
        ctx.order = order
        return value[order]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return torch.zeros_like(grad).index_copy(0, ctx.order.to(grad.device), grad), None


class Regrouping:
    """Each dict is by a store's type and an attribute's name."""

    def __init__(self, site: Site, batch: Any) -> None:
        self._site = site
        self._batch = batch
        self._stores = {type_of(store): store for store in batch.stores}
        self._ends: dict[tuple[Any, str], Tensor] = {}
        self._increments: dict[tuple[Any, str], Tensor] = {}
        self._orders: dict[tuple[Any, str], Tensor] = {}
        self._node_ends: dict[Any, Tensor] = {}  # of the types whose nodes have changed
        is_stock = type(batch).__inc__ in (Data.__inc__, HeteroData.__inc__)
        if is_stock or all(map(self._shifts_edges_by_nodes, self._stores)):
            for key in self._stores:
                self._place_nodes(key)
            for key in self._stores:
                self._place_edges(key)
        if not is_stock and self._outdates_own_shifts():
            for found in (self._ends, self._increments, self._orders, self._node_ends):
                found.clear()
        for key in self._stores:
            self._check_the_rest(key)

    def is_needed(self) -> bool:
        return bool(self._ends or self._node_ends)

    def applied_to(self, batch: Any) -> Any:
        stores = {type_of(store): store for store in batch.stores}
        batch._slice_dict = _updated(batch._slice_dict, self._ends)
        batch._inc_dict = _updated(batch._inc_dict, self._increments)
        for (key, name), order in self._orders.items():
            value = stores[key][name]
            if value.requires_grad:
                stores[key][name] = _Reordered.apply(value, order)
            else:
                stores[key][name] = value[:, order] if name == "edge_index" else value[order]
        for key, ends in self._node_ends.items():
            if hasattr(stores[key], "_num_nodes"):
                stores[key]._num_nodes = ends.diff().tolist()
        return batch

    def _collated(self, key: Any) -> dict[str, Tensor]:
        """The old ends of the dense tensors that are still there."""
        ends = self._batch._slice_dict if key is None else self._batch._slice_dict.get(key, {})
        store = self._stores[key]
        return {
            name: ends[name]
            for name, value in store.items()
            if isinstance(ends.get(name), Tensor) and ends[name].dim() == 1 and readable(value)
        }

    def _shifts_edges_by_nodes(self, key: Any) -> bool:
        """Whether a program's own `__inc__` has treated `edge_index` as PyG's does."""
        if "edge_index" not in self._stores[key]:
            return True
        shifts: Any = self._shifts(key).get("edge_index")
        starts = [self._starts(side) for side in end_types(key)]
        if not readable(shifts) or len(shifts) != self._batch.num_graphs:
            return False
        columns = shifts.cpu().reshape(len(shifts), -1).t()
        return all(
            first is not None and first.tolist() == column.tolist()
            for first, column in zip(starts, (columns[0], columns[-1]))
        )

    def _outdates_own_shifts(self) -> bool:
        """Only the program knows how its other ids would be shifted in the changed graphs."""
        return any(
            (self._node_ends or (key, name) in self._ends) and readable(shifts) and shifts.any()
            for key in self._stores
            for name, shifts in self._shifts(key).items()
            if name != "edge_index"
        )

    def _shifts(self, key: Any) -> dict[str, Any]:
        return self._batch._inc_dict if key is None else self._batch._inc_dict.get(key, {})

    def _length(self, key: Any, name: str) -> int | None:
        store = self._stores[key]
        dim = self._batch.__cat_dim__(name, store[name], store)
        return store[name].size(dim or 0) if store[name].dim() else None

    def _place_nodes(self, key: Any) -> None:
        store = self._stores[key]
        graphs, old = store.get("batch"), store.get("ptr")
        if not (readable(graphs) and readable(old)) or graphs.dim() != 1:
            return
        collated = self._collated(key)
        totals = [int(ends[-1]) for ends in collated.values()]
        totals += [sum(getattr(store, "_num_nodes", [-1]))]
        if not worth_a_look(graphs) and len(graphs) in totals:
            return
        if graphs.dtype != torch.long or "batch" in collated or "ptr" in collated:
            return  # a batch of batches
        count = self._batch.num_graphs
        if len(graphs) == old[-1] or not is_sorted(graphs) or not _within(graphs, count):
            return
        old = old.cpu()
        self._node_ends[key] = offsets_of(graphs.bincount(minlength=count).cpu())
        for name, ends in collated.items():
            is_per_node = torch.equal(ends, old) and "edge" not in name
            if is_per_node and self._length(key, name) == len(graphs):
                self._ends[key, name] = self._node_ends[key]

    def _place_edges(self, key: Any) -> None:
        store = self._stores[key]
        edges = store.get("edge_index")
        if not readable(edges) or edges.shape[:-1] != (2,) or edges.dtype != torch.long:
            return
        types = end_types(key)
        collated = self._collated(key)
        old: Any = collated.get("edge_index")
        has_new_nodes = any(side in self._node_ends for side in types)
        has_old_size = old is not None and old[-1] == edges.size(1) and not has_new_nodes
        if has_old_size and not worth_a_look(edges):
            return
        starts: list[Any] = [self._starts(side) for side in types]
        if starts[0] is None or starts[1] is None:
            return
        sources, targets = (
            torch.bucketize(row.contiguous(), first.to(row.device), right=True) - 1
            for row, first in zip(plain_ids(edges), starts)
        )
        if edges.numel() and sources.min() < 0:
            return  # padding, which says nothing of its graph
        ends = offsets_of(sources.bincount(minlength=len(starts[0])).cpu())
        is_grouped = is_sorted(sources)
        if has_old_size and is_grouped and torch.equal(ends, old):
            return
        if not torch.equal(sources, targets):
            place = int((sources != targets).nonzero()[0])
            problem = (
                f"has an edge from graph {sources[place]} to graph {targets[place]}, in column "
                f"{place}, so the single graphs get the wrong edges"
            )
            self._site.warn("edge_index", problem, "Remove the edges between graphs")
            return  # the program may read only the nodes
        names = [
            name
            for name, value in store.items()
            if (name in _STANDARD_PER_EDGE and readable(value))
            or (name in collated and old is not None and torch.equal(collated[name], old))
            if (key, name) not in self._ends and "index" not in name
            if self._length(key, name) == edges.size(1)
            if not (has_old_size and key is None and store.is_node_attr(name))
        ]
        for name in ("edge_index", *names):
            self._ends[key, name] = ends
            self._increments[key, name] = torch.zeros_like(starts[0])
            if not is_grouped:
                self._orders[key, name] = stable_order(sources)
        self._increments[key, "edge_index"] = torch.stack(starts, 1)[:, :, None]

    def _starts(self, key: Any) -> Tensor | None:
        """The id of each graph's first node."""
        ends: Any = self._node_ends.get(
            key, self._stores[key].get("ptr") if key in self._stores else None
        )
        fits = readable(ends) and ends.shape == (self._batch.num_graphs + 1,)
        return ends[:-1].cpu() if fits else None

    def _check_the_rest(self, key: Any) -> None:
        known = self._batch._slice_dict if key is None else self._batch._slice_dict.get(key, {})
        collated = self._collated(key)
        for name, value in self._stores[key].items():
            if (key, name) in self._ends or not readable(value):
                continue
            if name not in known and not name.endswith(_MADE_BY_COLLATION):
                problem = "was added after collation, and is left out of the single graphs"
                self._site.warn(
                    name, problem, "Split it with unbatch, or keep it outside the batch"
                )
            elif name in collated:
                self._check_length(name, self._length(key, name), int(collated[name][-1]))

    def _check_length(self, name: str, length: int | None, expected: int) -> None:
        problem = f"has {length} rows and had {expected} at collation"
        if length is not None and length != expected:
            self._site.warn(name, f"{problem}, so the graphs get the wrong ones", _REMEDY)


def _within(graphs: Tensor, count: int) -> bool:
    return len(graphs) == 0 or indices.in_range(graphs, (count,))


def _updated(by_type: dict[Any, Any], changes: dict[tuple[Any, str], Tensor]) -> dict[Any, Any]:
    result = dict(by_type)
    for (key, name), value in changes.items():
        result.update({name: value} if key is None else {key: {**result.get(key, {}), name: value}})
    return result
