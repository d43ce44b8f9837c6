"""Examine one graph, with the checks that the guards use."""

from __future__ import annotations

import contextlib
import math
import warnings
from typing import Any, Callable, NoReturn

import torch
from torch import Tensor

from ..core.site import Site
from ..guards import values
from ..guards.indices import Sizes, check_ids, checked_edge_index
from ..guards.sparse import check_matrix
from .hazards import hazards_of
from .report import Finding

_PER_NODE = ("x", "pos", "feat", "z", "batch", "node_type", "n_id", "normal")
_PER_EDGE = ("edge_time", "edge_attr", "edge_weight", "edge_type", "e_id")
_MASKS = ("train_mask", "val_mask", "test_mask")
_LABELS = ("y", "label", "labels")  # NaN is the usual mark of a missing label


class _Objection(Exception):
    """Severity, kind, value, problem and remedy."""


class _Listener(Site):
    """Hears what a guard would refuse or repair."""

    def refuse(self, problem: str, remedy: str, *, kind: str, value: object = None) -> NoReturn:
        raise _Objection("error", kind, value, problem, remedy)

    def repair(self, argument: str, problem: str, remedy: str) -> None:
        raise _Objection("warning", None, None, f"{argument} {problem}", remedy)


_LISTENER = _Listener("check")


class Examination:
    """The findings of one sample, and its `layout`: what must agree with the other samples."""

    def __init__(self, index: int) -> None:
        self.index = index
        self.findings: list[Finding] = []
        self.layout: dict[str, Any] = {}
        self._device: torch.device | None = None

    def add(
        self, attribute: str, severity: str, kind: str, value: Any, problem: str, remedy: str
    ) -> None:
        self.findings.append(Finding(self.index, attribute, severity, kind, value, problem, remedy))

    def of_pyg(self, data: Any, prefix: str) -> None:
        typed = hasattr(type(data), "edge_types")
        is_stream = hasattr(type(data), "num_events") and "src" in data
        stores = data.stores
        counts = {
            store._key: _node_count(store) for store in stores if not isinstance(store._key, tuple)
        }
        edge_counts = []
        for store in stores:
            key = store._key
            attributes = store._mapping
            place = prefix + ("" if key is None else f"{key!r}.")
            nodes = counts.get(key)
            sizes = (
                (counts.get(key[0]), counts.get(key[-1]))
                if isinstance(key, tuple)
                else (nodes, nodes)
            )
            edges = attributes.get("edge_index")
            edge_count = (
                edges.size(1) if isinstance(edges, Tensor) and edges.shape[:-1] == (2,) else None
            )
            edge_counts += [edges.numel()] if isinstance(edges, Tensor) else []
            for name, value in attributes.items():
                if not isinstance(value, Tensor) or value.layout != torch.strided:
                    self.layout[place + name] = None
                    self._heard(place + name, value, check_matrix, place + name, value)
                    continue
                lists_ids = "index" in name or name == "face"
                self._of_tensor(place + name, value, lists_ids, name in _LABELS)
                if is_stream and name in ("src", "dst"):
                    self._of_ids(place + name, value, None)
                if name in ("edge_index", "edge_label_index"):
                    self._of_ids(place + name, value, _own_sizes(data, store, name, sizes))
                elif is_stream and name in ("dst", "t", "msg"):
                    self._of_length(place + name, value, [len(attributes["src"])], "events")
                elif name == "face":
                    self._of_ids(place + name, value, nodes)
                elif name in _PER_NODE and not isinstance(key, tuple):
                    self._of_length(place + name, value, [nodes], "nodes")
                elif name in _PER_EDGE:
                    self._of_length(place + name, value, [edge_count], "edges")
                elif name in _MASKS and nodes is not None:
                    self._of_length(place + name, value, [nodes, edge_count, 1], "nodes")
                elif name == "edge_label" and "edge_label_index" in attributes:
                    self._of_length(
                        place + name,
                        value,
                        attributes["edge_label_index"].shape[1:],
                        "labelled edges",
                    )
            for hazard in hazards_of(store, nodes, edge_count):
                self.add(place + hazard[0], *hazard[1:])
        known: Any = [count for key, count in counts.items() if key is not None or not typed]
        nodes = None if None in known else sum(known)
        self._of_size(prefix, nodes, sum(edge_counts) if edge_counts else None)

    def of_dgl(self, graph: Any, prefix: str) -> None:
        sides = (
            ("ndata", graph.ntypes, graph._node_frames),
            ("edata", graph.canonical_etypes, graph._edge_frames),
        )
        for side, types, frames in sides:
            for name, frame in zip(types, frames):
                place = prefix + (side if len(types) == 1 else f"{name!r}.data")
                for field, value in frame.items():
                    if isinstance(value, Tensor):
                        self._of_tensor(f"{place}[{field!r}]", value, False, field in _LABELS)
        for etype in graph.canonical_etypes:
            place = prefix + ("edges" if len(graph.etypes) == 1 else f"{etype!r}.edges")
            sizes = graph.number_of_src_nodes(etype[0]), graph.number_of_dst_nodes(etype[2])
            self._of_ids(place, torch.stack(graph.edges(etype=etype)), sizes)
        self._of_size(prefix, graph.number_of_nodes(), graph.number_of_edges())

    def _of_tensor(self, name: str, value: Tensor, lists_ids: bool, is_label: bool) -> None:
        device = value.device
        self.layout[name] = (
            value.dtype,
            value.shape[:-1] if lists_ids else value.shape[1:],
            device,
        )
        self._device = self._device or device
        if device != self._device:
            problem = f"{name} is on {device}, and other tensors on {self._device}"
            self.add(
                name,
                "error",
                "wrong device",
                str(device),
                problem,
                "Move the whole graph with .to()",
            )
        if (
            value.is_floating_point()
            and device.type != "meta"
            and not math.isfinite(value.sum().item())
        ):
            bad = value.isinf() if is_label else ~value.isfinite()
            if bad.any():
                problem = values.first(name, value, bad)
                self.add(
                    name,
                    "error",
                    "not finite",
                    value[bad][0].item(),
                    problem,
                    "Impute the value or drop the sample",
                )

    def _of_ids(self, name: str, ids: Tensor, sizes: Sizes | int | None) -> None:
        if ids.device.type == "meta":
            return
        if isinstance(sizes, tuple):
            self._heard(name, ids, checked_edge_index, ids, sizes, None, name)
        else:
            self._heard(name, ids, check_ids, name, ids, sizes)

    def _heard(self, name: str, ids: Any, guard: Callable[..., object], *arguments: Any) -> None:
        try:
            guard(_LISTENER, *arguments)
        except _Objection as objection:
            severity, kind, value, problem, remedy = objection.args
            if kind is None and values.is_integer(ids):  # an empty edge list that can be repaired
                kind = "wrong shape"
                value = list(ids.shape)
            elif kind is None:
                kind = "wrong dtype"
                value = str(ids.dtype)
            self.add(name, severity, kind, value, problem, remedy)

    def _of_length(self, name: str, value: Tensor, allowed: Any, of: str) -> None:
        # A static graph has its batch dimension first.
        lengths = (
            [value.size(dim) for dim in ((0, -2) if value.dim() > 2 else (0,))]
            if value.dim()
            else [None]
        )
        if (
            len(allowed) > 0
            and allowed[0] is not None
            and lengths[0] is not None
            and not set(lengths) & set(allowed)
        ):
            problem = f"{name} has {len(value)} rows, and there are {allowed[0]} {of}"
            self.add(
                name,
                "error",
                "lengths disagree",
                len(value),
                problem,
                f"Give one row for each of the {of}",
            )

    def _of_size(self, prefix: str, nodes: int | None, edges: int | None) -> None:
        if nodes == 0 or edges == 0:
            what = "nodes" if nodes == 0 else "edges"
            remedy = (
                "Drop it, or pool with size=batch.num_graphs"
                if nodes == 0
                else "Check that this is intended"
            )
            self.add(
                f"{prefix}num_{what}",
                "warning",
                "empty graph",
                0,
                f"the graph has no {what}",
                remedy,
            )


def _node_count(store: Any) -> int | None:
    """None where PyG would only infer the count from the edges themselves."""
    attributes = store._mapping
    if "num_nodes" in attributes:
        return attributes["num_nodes"]
    for name in ("x", "pos"):
        if isinstance(attributes.get(name), Tensor) and attributes[name].dim() in (1, 2):
            return len(attributes[name])
    with warnings.catch_warnings(), contextlib.suppress(Exception):
        warnings.simplefilter("error")
        return (
            store._parent().num_nodes
            if store._key is None and not hasattr(store._parent(), "edge_types")
            else store.num_nodes
        )
    return None


def _own_sizes(data: Any, store: Any, name: str, sizes: Sizes) -> Sizes:
    """A subclass may declare a bipartite edge list through `__inc__`."""
    if type(data).__module__.startswith("torch_geometric") and type(data).__name__ in (
        "Data",
        "HeteroData",
    ):
        return sizes
    step = (
        data.__inc__(name, store[name], store)
        if sizes[0] is not None or store._key is None
        else None
    )
    if isinstance(step, Tensor) and step.shape == (2, 1):
        return int(step[0]) or None, int(step[1]) or None
    return sizes if step == sizes[0] else (None, None)
