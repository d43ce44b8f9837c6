"""Greedy pairing of neighbouring nodes."""

from typing import Any, Optional

import torch
from torch import Tensor

from ..core.site import Site
from ..guards import values
from ..guards.indices import checked_node_count
from ..guards.mode import worth_a_look
from ..kernels import graphs
from ..tensors import stable_order, upload, widest_float
from .registry import register, unknown_size


def checked_count(
    site: Site, row: Tensor, col: Tensor, weight: Optional[Tensor], num_nodes: Optional[int]
) -> int:
    count = checked_node_count(site, row, col, num_nodes)
    if weight is not None and weight.shape != row.shape:
        problem = f"weight has shape {list(weight.shape)} and there are {len(row)} edges"
        site.refuse(
            problem, "Give one weight per edge", kind="wrong shape", value=list(weight.shape)
        )
    if weight is not None and worth_a_look(weight) and weight.isnan().any():
        problem = (
            f"has a NaN, whose edge is not used: {values.first('weight', weight, weight.isnan())}"
        )
        site.warn("weight", problem, "Give such edges a negative weight")
    return count


def run(
    site: Site,
    row: Tensor,
    col: Tensor,
    weight: Optional[Tensor],
    num_nodes: Optional[int],
    seed: Any,
) -> Tensor:
    count = checked_count(site, row, col, weight, num_nodes)
    row = row.long()
    col = col.long()
    generator = torch.Generator().manual_seed(int(seed))
    turn, edges = (
        upload(torch.randperm(n, generator=generator, device="cpu"), row.device)
        for n in (count, len(row))
    )
    usable = row != col if weight is None else (row != col) & (weight >= 0)
    edges = edges[usable[edges]]
    if weight is not None:
        edges = edges[stable_order(-weight.detach()[edges].to(widest_float(row.device)))]
    edges = edges[stable_order(turn[row[edges]])]
    return graphs.match(row[edges], col[edges], count)


def _fake(row: Tensor, col: Tensor, weight: Any, num_nodes: Optional[int], seed: Any) -> Tensor:
    return row.new_empty(unknown_size() if num_nodes is None else num_nodes, dtype=torch.long)


op = register(
    "graclus_cluster(Tensor row, Tensor col, Tensor? weight, SymInt? num_nodes, Tensor seed)"
    " -> Tensor",
    run,
    _fake,
)
