"""Negative sampling that returns real edges, the same first pairs, too few, or never."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.indices import checked_edge_index
from ...guards.mode import readable
from ...kernels.layout import offsets_of, stable_order
from ...ops._negatives import Pairs, new_keys, sample_pairs, sample_per_edge
from .._expect import expect
from .._point_ops import keeps_upstream
from ._batches import by_graph

PATCH = Patch(__name__)
_ENTRY = PATCH.entry("negative_sampling")
_UTILS = "torch_geometric.utils"


@PATCH.wraps(f"{_UTILS}:negative_sampling")
def _negatives(
    call: Callable[..., Tensor],
    edge_index: Any,
    num_nodes: Any,
    num_neg_samples: Any,
    method: str,
    force_undirected: bool,
) -> Tensor:
    if not readable(edge_index) or method not in ("sparse", "dense"):
        return call(edge_index, num_nodes, num_neg_samples, method, force_undirected)
    edges, bipartite = edge_index.long(), isinstance(num_nodes, (tuple, list))
    if not bipartite:
        num_nodes = _node_count(edges, num_nodes)
    rows, columns = map(int, num_nodes if bipartite else (num_nodes, num_nodes))
    pairs = Pairs(rows, columns, bipartite, force_undirected and not bipartite)
    wanted = edges.size(1) if num_neg_samples is None else num_neg_samples
    wanted = int(wanted * edges.size(1) if isinstance(wanted, float) else wanted)
    if wanted < 0:
        _ENTRY.refuse(f"num_neg_samples is {num_neg_samples}", "Ask for 0 or more")
    count = wanted // (1 + pairs.undirected)
    if count == 0:
        return edges.new_empty(2, 0)

    kept = edges.new_empty(0)
    if keeps_upstream() and _draws_at_random(pairs, edges, count):
        theirs = call(edges, num_nodes, wanted, method, force_undirected)
        if not pairs.undirected and theirs.size(1) == count:
            return theirs
        kept = pairs.keys(theirs[:, : theirs.size(1) // (1 + pairs.undirected)].long())
        kept = kept[new_keys(pairs.keys(edges), kept)]
        if len(kept) == count:
            return theirs
    _ENTRY.stepped_in()
    more = sample_pairs(_ENTRY, pairs, torch.cat([pairs.keys(edges), kept]), count - len(kept))
    found = pairs.edges(torch.cat([kept, more]))
    return torch.cat([found, found.flip(0)], 1) if pairs.undirected else found


def _draws_at_random(pairs: Pairs, edges: Tensor, count: int) -> bool:
    """Asked for nearly all that is left, upstream takes the first pairs in order."""
    counted = edges[0] < edges[1] if pairs.undirected else edges[0] != edges[1]
    left = pairs.size() - (edges.size(1) if pairs.loops else int(counted.sum()))
    return left > 0 and int(1.1 * count * pairs.size() / left) + 1 < pairs.size()


def _node_count(edges: Tensor, num_nodes: Any) -> int:
    return (
        (int(edges.max()) + 1 if edges.numel() > 0 else 0) if num_nodes is None else int(num_nodes)
    )


@PATCH.wraps(f"{_UTILS}:batched_negative_sampling")
def _batched(call: Callable[..., Tensor], edge_index: Any, batch: Any, **rest: Any) -> Tensor:
    if not readable(edge_index):
        return call(edge_index, batch, **rest)
    from torch_geometric.utils import negative_sampling

    given = list(batch) if isinstance(batch, (tuple, list)) else [batch]
    edges, batch, _ = by_graph(
        PATCH.entry("batched_negative_sampling"), edge_index, batch, None, True
    )
    parts = [call(edges.long(), batch, **rest)] if edges.numel() > 0 else [edges.long()]

    # Upstream stops after the last graph that has an edge.
    count = max((int(ids.max()) + 1 for ids in given if len(ids) > 0), default=0)
    done = int(given[0].sort()[0][edges[0, -1]]) + 1 if edges.numel() > 0 else 0
    ptrs = torch.stack([offsets_of(ids.bincount(minlength=count)) for ids in given])
    for graph in range(done, count):
        sizes = (ptrs[:, graph + 1] - ptrs[:, graph]).tolist()
        size = sizes[0] if len(given) == 1 else tuple(sizes)
        parts.append(negative_sampling(edges[:, :0], size, **rest) + ptrs[:, graph, None])
    found = torch.cat(parts, 1)
    return torch.stack([stable_order(ids)[row] for row, ids in zip(found, (given[0], given[-1]))])


@PATCH.wraps(f"{_UTILS}:structured_negative_sampling")
def _structured(
    call: Callable[..., Any], edge_index: Any, num_nodes: Any, contains_neg_self_loops: bool
) -> Any:
    if not readable(edge_index):
        return call(edge_index, num_nodes, contains_neg_self_loops)
    entry = PATCH.entry("structured_negative_sampling")
    edges = checked_edge_index(entry, edge_index, (num_nodes, num_nodes)).long()
    count = _node_count(edges, num_nodes)
    if edges.numel() == 0:
        return edges[0], edges[1], edges[1].clone()
    if keeps_upstream():
        # Upstream redraws until every edge is served, which takes long if a node has few negatives.
        crowded = int(edges[0].bincount().max()) + (not contains_neg_self_loops)
        if (count - crowded) * 50 >= count:
            return call(edges, count, contains_neg_self_loops)
    negatives = sample_per_edge(entry, edges, count, contains_neg_self_loops)
    entry.stepped_in()
    return edges[0], edges[1], negatives


def reproduce() -> None:
    from torch_geometric.utils import negative_sampling

    edges = torch.tensor([[1, 2, 3], [0, 1, 2]])
    found = negative_sampling(edges, 4, 12, force_undirected=True)
    real = [pair for pair in found.t().tolist() if pair in edges.t().tolist()]
    expect(not real, f"real edges are returned as negatives: {real}")
