"""Building a GraphBolt graph: malformed structure, and edge attributes in the wrong order."""

from __future__ import annotations

import builtins
import functools
import sys
from typing import Any, Callable

import dgl
import numpy
import torch
from torch import Tensor

from ...core.ledger import View, with_globals
from ...core.patch import Patch
from ...guards import values
from ...guards.indices import check_ids, check_pointers, in_range, warn_of_range
from ...guards.mode import readable
from ...tensors import ptr_to_index, stable_order
from ..expect import expect, expect_refusal
from ._graphbolt import out_of_order

PATCH = Patch(__name__)
_SITE = PATCH.site("fused_csc_sampling_graph")


@PATCH.wraps("dgl.graphbolt:from_dglgraph", rebinds=["to_homogeneous"])
def _convert(call: Callable[..., Any], **arguments: Any) -> Any:
    in_order = functools.partial(_in_csc_order, dgl.to_homogeneous)

    def importing(name: str, *rest: Any) -> Any:
        """From DGL 2.4 the function imports it for itself."""
        module = builtins.__import__(name, *rest)
        return View(module, to_homogeneous=in_order) if name == "dgl.convert" else module

    own_builtins = {**vars(builtins), "__import__": importing}
    return with_globals(call, to_homogeneous=in_order, __builtins__=own_builtins)(**arguments)


def _in_csc_order(
    to_homogeneous: Callable[..., Any], source: Any, **options: Any
) -> tuple[Any, ...]:
    """Upstream reorders the edges into CSC form, and their features not at all."""
    graph, *counts = to_homogeneous(source, **options)
    indptr, indices, order = graph.adj_tensors("csc")
    if len(order) == 0:  # which stands for "unchanged"
        order = torch.arange(len(indices), device=indices.device)
    types = graph.edata[dgl.ETYPE][order]
    if len(counts[1]) > 1 and out_of_order(indptr, types).any():
        targets = ptr_to_index(indptr)
        by_type = stable_order(targets * len(counts[1]) + types)
        indices = indices[by_type]
        order = order[by_type]
    own = (dgl.EID, dgl.ETYPE)
    features = {name: rows if name in own else rows[order] for name, rows in graph.edata.items()}
    if features.keys() - set(own):
        PATCH.site("from_dglgraph").stepped_in()
    return (View(graph, adj_tensors=lambda _: (indptr, indices, order), edata=features), *counts)


@PATCH.wraps("dgl.graphbolt.internal:read_edges", since="2.1")
def _read_edges(call: Callable[..., Any], **arguments: Any) -> Any:
    """OnDiskDataset shifts the ids in place, and pandas 3 hands out read-only arrays."""
    return tuple(numpy.require(ids, requirements="W") for ids in call(**arguments))


@PATCH.wraps("dgl.graphbolt:fused_csc_sampling_graph")
def _build(call: Callable[..., Any], **fields: Any) -> Any:
    # GraphBolt itself comes here to move a checked graph, or with a slice of one.
    if sys._getframe(2).f_globals.get("__name__", "").startswith("dgl.graphbolt"):
        return call(**fields)
    # The native kernels ignore strides.
    fields = {
        name: value.contiguous() if readable(value) else value for name, value in fields.items()
    }
    graph = call(**fields)
    if readable(fields["indices"]):
        _check(**fields)
    return graph


def _check(
    csc_indptr: Tensor,
    indices: Tensor,
    node_type_offset: Tensor | None,
    type_per_edge: Tensor | None,
    node_type_to_id: Any,
    edge_type_to_id: Any,
    node_attributes: Any,
    edge_attributes: Any,
) -> None:
    if csc_indptr.dim() != 1 or len(csc_indptr) == 0 or indices.dim() != 1:
        problem = f"csc_indptr has shape {list(csc_indptr.shape)} and indices {list(indices.shape)}"
        _SITE.refuse(
            problem,
            "Pass two vectors; csc_indptr has one entry more than there are nodes",
            kind="wrong shape",
            value=list(csc_indptr.shape),
        )
    nodes = len(csc_indptr) - 1
    edges = len(indices)
    check_pointers(_SITE, "csc_indptr", csc_indptr, edges)
    # Without node types, the sources may be of another kind than the targets.
    if node_type_offset is not None or not values.is_integer(indices):
        check_ids(_SITE, "indices", indices, nodes)
    elif edges > 0 and not in_range(indices, (None,)):
        warn_of_range(_SITE, "indices", indices, indices < 0, None, "nodes", "will be sampled")
    per_row = {f"node_attributes[{k!r}]": (v, nodes) for k, v in (node_attributes or {}).items()}
    per_row.update(
        {f"edge_attributes[{k!r}]": (v, edges) for k, v in (edge_attributes or {}).items()}
    )
    for name, (given, rows) in {**per_row, "type_per_edge": (type_per_edge, edges)}.items():
        if given is None or given.shape[:1] == (rows,):
            continue
        if name == "type_per_edge":
            _SITE.refuse(
                f"{name} has shape {list(given.shape)}",
                f"It needs {rows} rows",
                kind="wrong shape",
                value=list(given.shape),
            )
        _SITE.warn(name, f"has shape {list(given.shape)}", f"It needs {rows} rows")
    for name, given, ids in (
        ("node_type_offset", node_type_offset, node_type_to_id),
        ("type_per_edge", type_per_edge, edge_type_to_id),
    ):
        if given is not None and (ids is None or sorted(ids.values()) != list(range(len(ids)))):
            _SITE.refuse(
                f"{name} comes with the type ids {ids}",
                "Number the types from 0, without gaps",
                kind="bad value",
                value=ids,
            )
    if node_type_offset is not None:
        check_pointers(_SITE, "node_type_offset", node_type_offset, nodes, whole=True)
    if type_per_edge is not None:
        check_ids(_SITE, "type_per_edge", type_per_edge, len(edge_type_to_id), "edge types")


def reproduce() -> None:
    graph = dgl.graph(([0, 1, 2], [2, 1, 0]))
    graph.edata["source"] = graph.edges()[0]
    converted = dgl.graphbolt.from_dglgraph(graph, is_homogeneous=True)
    found = (converted.edge_attributes or {}).get("source", converted.indices)  # DGL 2.0 has none
    expect(torch.equal(found, converted.indices), "edge features have moved to other edges")
    build = dgl.graphbolt.fused_csc_sampling_graph
    indptr = torch.tensor([0, 9])
    expect_refusal("csc_indptr", lambda: build(indptr, found), "9 edges of 3 are accepted")
