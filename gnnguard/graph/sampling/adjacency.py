"""Samples of a graph in CSR form: one hop, an induced subgraph, and a subgraph for each root."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...core.site import Site
from ...guards import values
from ...guards.indices import check_csr, check_ids
from ...guards.mode import on_cpu
from ...kernels.layout import Picking
from ...tensors import draw_seed
from ..registry import register, unknown_size
from ..sparse.order import counts_of, owners_of, pointers_of, sort_pairs
from .edges import gather, in_edges, pick_edges, relabel


def checked_nodes(site: Site, name: str, nodes: Tensor, rowptr: Tensor, col: Tensor) -> Tensor:
    """The rows to sample from, as contiguous int64 on the graph's device."""
    if nodes.dim() != 1:
        shape = list(nodes.shape)
        site.refuse(
            f"{name} has shape {shape}", "Pass a vector of ids", kind="wrong shape", value=shape
        )
    check_csr(site, rowptr, col, None)
    check_ids(site, name, nodes, len(rowptr) - 1, "rows")
    return nodes.to(col.device, torch.long).contiguous()


def pick(
    site: Site, rowptr: Tensor, col: Tensor, nodes: Tensor, fanout: int, replace: bool = False
) -> tuple[Tensor, Tensor]:
    """Offsets and edges, as `pick_edges` gives them. A negative `fanout` takes all, in order."""
    first, last = in_edges(rowptr, nodes)
    if (
        on_cpu(col)
        and len(nodes)
        and not all(values.within(p, len(col) + 1) for p in (first, last))
    ):
        check_csr(site, rowptr.clone(), col, None)  # written since the check, unseen by torch
    fanouts = torch.full_like(first, max(fanout, -1))
    seed = draw_seed() if fanout >= 0 else 0
    return pick_edges(site, Picking(first, last, fanouts, replace, None, seed))


def one_hop(
    site: Site, rowptr: Tensor, col: Tensor, subset: Tensor, fanout: int, replace: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The sample's pointers and columns, the nodes that those stand for, and its edges."""
    subset = checked_nodes(site, "subset", subset, rowptr, col)
    offsets, edges = pick(site, rowptr, col, subset, fanout, replace)
    neighbours = gather(col, edges)
    local, firsts = relabel(subset, neighbours)
    nodes = torch.cat([subset, gather(neighbours, firsts)])
    _, local, order = sort_pairs(owners_of(offsets, len(edges)), local, (len(subset), len(nodes)))
    return offsets, local, nodes, gather(edges, order)


def induced(
    site: Site, nodes: Tensor, rowptr: Tensor, col: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The rows and columns, as positions in `nodes`, of the edges among those; and these edges."""
    nodes = checked_nodes(site, "node_idx", nodes, rowptr, col)
    offsets, edges = pick(site, rowptr, col, nodes, -1)
    local, _ = relabel(nodes, gather(col, edges))
    inside = (local < len(nodes)).nonzero()[:, 0]
    return owners_of(offsets, len(edges))[inside], local[inside], edges[inside]


def around_roots(
    site: Site, rowptr: Tensor, col: Tensor, roots: Tensor, depth: int, fanout: int, replace: bool
) -> tuple[Tensor, ...]:
    """For each root, the subgraph induced by its sampled neighbourhood, as in ShaDow.

    Returns their joint pointers and columns, the nodes and edges that they stand for, where each
    subgraph begins, and where its root is.
    """
    count = len(rowptr) - 1
    roots = checked_nodes(site, "node_idx", roots, rowptr, col)
    check_csr(site, rowptr, col, count)

    def split(keys: Tensor) -> tuple[Tensor, Tensor]:
        """A key is a node's id plus `count` times the number of its subgraph."""
        nodes = keys % max(count, 1)
        return nodes, keys - nodes

    hops = [torch.arange(len(roots), device=col.device) * count + roots]
    for _ in range(depth):
        nodes, bases = split(hops[-1] if fanout >= 0 else hops[-1].unique())
        few = (rowptr[nodes + 1] - rowptr[nodes]) <= fanout  # these give all, also with `replace`
        reached = []
        for chosen, wanted in ((few, -1), (~few, fanout)):
            offsets, edges = pick(site, rowptr, col, nodes[chosen], wanted, replace)
            reached.append(bases[chosen][owners_of(offsets, len(edges))] + col[edges])
        hops.append(torch.cat(reached))
    keys = torch.cat(hops).unique()
    nodes, bases = split(keys)
    offsets, edges = pick(site, rowptr, col, nodes, -1)
    row = owners_of(offsets, len(edges))
    local, _ = relabel(keys, bases[row] + col[edges])
    inside = local < len(keys)
    starts = torch.arange(len(roots) + 1, device=col.device) * count
    return (
        pointers_of(counts_of(row[inside], len(keys))),
        local[inside],
        nodes,
        edges[inside],
        torch.searchsorted(keys, starts),
        torch.searchsorted(keys, hops[0]),
    )


def _fake_hop(rowptr: Tensor, col: Tensor, subset: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    edges = unknown_size()
    return tuple(map(col.new_empty, (subset.size(0) + 1, edges, unknown_size(), edges)))


def _fake_induced(nodes: Tensor, rowptr: Tensor, col: Tensor) -> tuple[Tensor, ...]:
    return tuple(map(col.new_empty, [unknown_size()] * 3))


one_hop_op = register(
    "sample_adj(Tensor rowptr, Tensor col, Tensor subset, int num_neighbors, bool replace) "
    "-> (Tensor, Tensor, Tensor, Tensor)",
    one_hop,
    _fake_hop,
    Site("sample_adj"),
    random=True,
)
induced_op = register(
    "saint_subgraph(Tensor node_idx, Tensor rowptr, Tensor col) -> (Tensor, Tensor, Tensor)",
    induced,
    _fake_induced,
    Site("saint_subgraph"),
)
