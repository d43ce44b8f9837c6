"""A user's reducer, which gets the nodes of each degree together. They are grouped only once."""

from __future__ import annotations

from typing import Any, Callable, Iterator, NamedTuple

import dgl
import torch
from dgl.frame import Frame
from torch import Tensor

from ....tensors import upload
from ._internals import empty_frame_like, structure_of, target_features
from .placement import counts_of, derived, device_of_graph, host_ids


class _Buckets(NamedTuple):
    nodes: Tensor  # those with an edge, by degree and then by id
    edges: Tensor  # theirs, by id for each node
    degrees: list[int]
    sizes: list[int]  # how many nodes have each

    def tensors(self) -> Iterator[Tensor]:
        yield from (self.nodes, self.edges)


def _buckets(index: Any, etype: int) -> _Buckets:
    targets = host_ids(index, etype)[1].long()
    degrees = targets.bincount(minlength=counts_of(index, etype)[1])
    ascending, nodes = degrees.sort(stable=True)
    edges = (degrees[targets] * len(degrees) + targets).sort(stable=True)[1]
    found, sizes = ascending[ascending > 0].unique_consecutive(return_counts=True)
    ids = torch.cat([nodes[ascending > 0], edges]).to(getattr(torch, index.dtype))
    ids = upload(ids, device_of_graph(index))  # type: ignore[arg-type]
    return _Buckets(ids[: -len(edges)], ids[-len(edges) :], found.tolist(), sizes.tolist())


def reduced(graph: Any, reducer: Callable[..., Any], messages: Any, names: Tensor | None) -> Any:
    """For one relation with an edge. `names` are the ids under which the reducer sees the nodes."""
    buckets = derived(structure_of(graph), 0, _buckets)
    (ntype,) = graph.dsttypes
    features = target_features(graph)
    messages = Frame(messages)
    shapes = list(zip(buckets.sizes, buckets.degrees))
    all_edges = buckets.edges.split([size * degree for size, degree in shapes])
    results = []
    for shape, nodes, edges in zip(shapes, buckets.nodes.split(buckets.sizes), all_edges):
        mail = {key: rows.unflatten(0, shape) for key, rows in messages.subframe(edges).items()}
        seen = nodes.clone() if names is None else names.index_select(0, nodes)
        results.append(
            reducer(dgl.udf.NodeBatch(graph, seen, ntype, features.subframe(nodes), mail))
        )
    out = empty_frame_like(features)
    joined = {key: torch.cat([result[key] for result in results]) for key in results[0]}
    out.update_row(buckets.nodes, joined)
    return out
