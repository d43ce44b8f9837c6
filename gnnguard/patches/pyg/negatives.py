"""Negative sampling that returns real edges, the same first pairs, too few, or never."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.ledger import globals_of
from ...core.patch import Patch
from ...core.router import route
from ...graph.negatives import (
    Pairs,
    check_count,
    free_per_edge,
    new_keys,
    sample_pairs,
    sample_per_edge,
)
from ...guards import indices
from ...guards.mode import readable
from ...tensors import offsets_of, stable_order
from ..expect import expect
from ._batches import by_graph
from ._link_split import sides_of

PATCH = Patch(__name__)
_SITE = PATCH.site("negative_sampling")
_UTILS = "torch_geometric.utils"
_MINUTES_OF_REDRAWS = 10**9  # in edges looked at


@PATCH.wraps(f"{_UTILS}:negative_sampling")
def _negatives(
    call: Callable[..., Tensor],
    edge_index: Any,
    num_nodes: Any,
    num_neg_samples: Any,
    method: str,
    force_undirected: bool,
) -> Tensor:
    if not _is_plain(edge_index) or method not in ("sparse", "dense"):
        return call(edge_index, num_nodes, num_neg_samples, method, force_undirected)
    edges = edge_index.long()
    sides = sides_of(num_nodes)
    bipartite = len(sides) == 2
    rows = _node_count(edges, sides[0])
    columns = _node_count(edges, sides[1]) if bipartite else rows
    pairs = Pairs(rows, columns, bipartite, force_undirected and not bipartite)
    wanted = edges.size(1) if num_neg_samples is None else num_neg_samples
    wanted = int(wanted * edges.size(1) if isinstance(wanted, float) else wanted)
    if wanted < 0:
        _SITE.refuse(
            f"num_neg_samples is {num_neg_samples}",
            "Ask for 0 or more",
            kind="bad value",
            value=num_neg_samples,
        )
    count = wanted // (1 + pairs.undirected)
    if count == 0:
        return edges.new_empty(2, 0)
    check_count(_SITE, pairs, count, edges.device)

    def real_keys() -> Tensor:
        inside = ~indices.edges_outside(edges, (rows, columns)).any(0)
        return pairs.keys(edges[:, inside if bipartite else inside & (edges[0] != edges[1])])

    def as_edges(keys: Tensor) -> Tensor:
        found = pairs.edges(keys)
        return torch.cat([found, found.flip(0)], 1) if pairs.undirected else found

    def fault() -> str | None:
        if _draws_at_random(pairs, edges, count) or count >= pairs.size() - len(
            real_keys().unique()
        ):
            return None
        return "upstream takes the first pairs in order from so dense a graph"

    def upstream() -> Tensor:
        """With its real edges and repeats replaced, and what it is short of added."""
        size = (rows, columns) if bipartite else rows
        theirs = call(edges, size, wanted, method, force_undirected).long()
        if not pairs.undirected and theirs.size(1) == count:
            return theirs
        real = real_keys()
        drawn = pairs.keys(theirs[:, : theirs.size(1) // (1 + pairs.undirected)])
        kept = drawn[new_keys(real, drawn)]
        more = sample_pairs(_SITE, pairs, torch.cat([real, kept]), count - len(kept), aside=True)
        if len(kept) == len(drawn) and len(more) == 0:
            return theirs
        _SITE.stepped_in()
        return as_edges(torch.cat([kept, more]))

    return route(
        _SITE, fault, upstream, lambda: as_edges(sample_pairs(_SITE, pairs, real_keys(), count))
    )


def _is_plain(edge_index: Any) -> bool:
    return readable(edge_index) and edge_index.shape[:-1] == (2,)


def _draws_at_random(pairs: Pairs, edges: Tensor, count: int) -> bool:
    """Asked for nearly all that is left, upstream takes the first pairs in order."""

    def leaves_enough(taken: int) -> bool:
        return taken < pairs.size() and int(1.1 * count / (1 - taken / pairs.size())) < pairs.size()

    if leaves_enough(edges.size(1)):  # whichever edges count, which would take a sync to see
        return True
    counted = edges[0] < edges[1] if pairs.undirected else edges[0] != edges[1]
    return not pairs.loops and leaves_enough(int(counted.sum()))


def _node_count(edges: Tensor, num_nodes: Any) -> int:
    return (
        (int(edges.max()) + 1 if edges.numel() > 0 else 0) if num_nodes is None else int(num_nodes)
    )


@PATCH.wraps(f"{_UTILS}:batched_negative_sampling")
def _batched(call: Callable[..., Tensor], edge_index: Any, batch: Any, **rest: Any) -> Tensor:
    if not _is_plain(edge_index):
        return call(edge_index, batch, **rest)
    given = list(batch) if isinstance(batch, (tuple, list)) else [batch]
    edges, batch, _ = by_graph(
        PATCH.site("batched_negative_sampling"), edge_index, batch, None, True
    )
    parts = [call(edges.long(), batch, **rest)] if edges.numel() > 0 else [edges.long()]

    # Upstream stops after the last graph that has an edge.
    last_graphs = [ids.max().to(edges.device, torch.long) for ids in given if len(ids) > 0]
    if edges.numel() > 0:
        last_graphs.append(given[0].sort()[0][edges[0, -1:]][0].to(edges.device, torch.long))
    ends = [last + 1 for last in torch.stack(last_graphs).tolist()] if last_graphs else []
    count, done = max(ends, default=0), ends[-1] if edges.numel() > 0 else 0
    if done < count:
        ptrs = torch.stack([offsets_of(ids.bincount(minlength=count)) for ids in given])
    for graph in range(done, count):
        sizes = (ptrs[:, graph + 1] - ptrs[:, graph]).tolist()
        size = sizes[0] if len(given) == 1 else tuple(sizes)
        negatives = globals_of(call)["negative_sampling"](edges[:, :0], size, **rest)
        parts.append(negatives + ptrs[:, graph, None])
    found = torch.cat(parts, 1).long()
    return torch.stack([stable_order(ids)[row] for row, ids in zip(found, (given[0], given[-1]))])


@PATCH.wraps(f"{_UTILS}:structured_negative_sampling")
def _structured(
    call: Callable[..., Any], edge_index: Any, num_nodes: Any, contains_neg_self_loops: bool
) -> Any:
    if not readable(edge_index):
        return call(edge_index, num_nodes, contains_neg_self_loops)
    site = PATCH.site("structured_negative_sampling")
    if not _is_plain(edge_index):
        edge_index = indices.checked_edge_index(site, edge_index, (None, None))
    edges = edge_index.long()  # its keys would overflow a narrower type
    count = _node_count(edges, num_nodes)
    # Sources are only compared, so they may be of another kind than the `count` candidates.
    indices.warn_of_edge_range(site, edges, (None, count), "bars another node's candidate")
    loops = contains_neg_self_loops
    if edges.numel() == 0:
        negatives = edges[1].clone()
    elif count < 1:
        negatives = call(edges, count, loops)[2]
    else:
        negatives = route(
            site,
            lambda: None if _ends_soon(edges, count, loops) else "upstream's redraws may never end",
            lambda: call(edges, count, loops)[2],
            lambda: sample_per_edge(site, edges, count, loops),
        )
    return edge_index[0], edge_index[1], negatives


def _ends_soon(edges: Tensor, count: int, loops: bool) -> bool:
    """Upstream looks at all edges again for each redraw, until every one has a negative."""
    if edges.size(1) < count // 2:
        return True
    countable = indices.edges_in_range(edges, (count, count))
    free = count - int(edges[0].bincount().max()) - (not loops) if countable else -1
    if free < count // 2:  # repeated edges bar less than they seem to
        free = int(free_per_edge(edges, count, loops)[2].min())
    return free > 0 and (count / free - 2) * edges.size(1) < _MINUTES_OF_REDRAWS


def reproduce() -> None:
    from torch_geometric.utils import negative_sampling

    edges = torch.tensor([[1, 2, 3], [0, 1, 2]])
    found = negative_sampling(edges, 4, 12, force_undirected=True)
    real = [pair for pair in found.t().tolist() if pair in edges.t().tolist()]
    expect(not real, f"real edges are returned as negatives: {real}")
