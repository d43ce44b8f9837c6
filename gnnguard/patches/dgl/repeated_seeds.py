"""Block samplers, which give the neighbours of a repeated seed to just one of its copies."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards import memo
from ...guards.mode import readable
from ..expect import expect
from ._internals import edge_frames, node_frames

PATCH = Patch(__name__)
_SITE = PATCH.site("sample_blocks")


@PATCH.wraps("dgl.dataloading:NeighborSampler.sample_blocks")
@PATCH.wraps("dgl.dataloading:LaborSampler.sample_blocks", since="1.0")
def _sample(call: Callable[..., Any], self: Any, g: Any, seed_nodes: Any, **rest: Any) -> Any:
    typed = isinstance(seed_nodes, Mapping)
    seeds = dict(seed_nodes) if typed else {g.ntypes[0]: seed_nodes}
    if not all(map(readable, seeds.values())) or all(map(_distinct, seeds.values())):
        return call(self, g, seed_nodes, **rest)
    _SITE.stepped_in()
    groups = {ntype: ids.unique(return_inverse=True) for ntype, ids in seeds.items()}
    unique = {ntype: ids for ntype, (ids, _) in groups.items()}
    blocks = call(self, g, unique if typed else unique[g.ntypes[0]], **rest)[2]
    blocks = [_with_copies(block, groups) for block in blocks]
    return blocks[0].srcdata[dgl.NID], seed_nodes, blocks


def _distinct(ids: Tensor) -> bool:
    return memo.holds(ids, "distinct", lambda: len(ids.unique()) == ids.numel())


def _with_copies(block: Any, groups: dict[str, tuple[Tensor, Tensor]]) -> Any:
    """Both sides of every block start with the unique seeds. Put the given seeds there instead."""

    def rows(ntype: str, count: int) -> Tensor:
        """For each node of the new block, its number in the old one."""
        unique, copies = groups.get(ntype, ((), torch.empty(0)))
        others = torch.arange(len(unique), count, device=block.device)
        return torch.cat([copies.to(others), others])

    sources = {ntype: rows(ntype, block.num_src_nodes(ntype)) for ntype in block.srctypes}
    targets = {ntype: rows(ntype, block.num_dst_nodes(ntype)) for ntype in block.dsttypes}
    edges = {}
    edge_ids = {}
    for etype in block.canonical_etypes:
        old = sources[etype[0]]
        new = targets[etype[2]].to(block.idtype)
        positions = torch.arange(len(old), device=block.device)
        renumbered = torch.empty_like(old).scatter_reduce_(
            0, old, positions, "amin", include_self=False
        )
        source, _, edge_ids[etype] = block.in_edges(new, "all", etype)
        target = torch.repeat_interleave(block.in_degrees(new, etype).long())
        edges[etype] = renumbered[source.long()], target
    counts = ({ntype: len(ids) for ntype, ids in side.items()} for side in (sources, targets))
    wide = dgl.create_block(edges, *counts, idtype=block.idtype, device=block.device)
    for side, type_id in ((sources, "get_ntype_id_from_src"), (targets, "get_ntype_id_from_dst")):
        for ntype, ids in side.items():
            frame = node_frames(block)[getattr(block, type_id)(ntype)]
            node_frames(wide)[getattr(wide, type_id)(ntype)] = frame.subframe(ids)
    for etype, ids in edge_ids.items():
        edge_frames(wide)[wide.get_etype_id(etype)] = edge_frames(block)[
            block.get_etype_id(etype)
        ].subframe(ids)
    return wide


def reproduce() -> None:
    graph = dgl.graph(([1, 2, 3, 2], [0, 0, 0, 1]))
    sampler = dgl.dataloading.NeighborSampler([-1])
    sampler.fused = False  # the fused path is a race, which sometimes comes out right
    degrees = sampler.sample_blocks(graph, torch.tensor([0, 0, 1]))[2][0].in_degrees().tolist()
    expect(degrees == [3, 3, 1], f"the seeds 0, 0 and 1 get {degrees} neighbours")
