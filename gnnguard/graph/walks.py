"""Random walks, uniform or biased as in node2vec."""

from typing import Any, Optional, Tuple

import torch
from torch import Tensor

from ..core.site import Site
from ..guards import memo
from ..guards.indices import check_csr, check_ids, checked_node_count
from ..guards.memory import check_fits
from ..kernels import graphs
from ..kernels.layout import Walking
from ..tensors import offsets_of, stable_order
from .registry import register


def check_walks(site: Site, start: Tensor, length: int, p: float, q: float) -> None:
    if start.dim() != 1:
        site.refuse(
            f"start has shape {list(start.shape)}",
            "Pass a vector of node ids",
            kind="wrong shape",
            value=list(start.shape),
        )
    if length < 0:
        site.refuse(
            f"walk_length is {length}", "A length is at least 0", kind="bad value", value=length
        )
    for name, value in (("p", p), ("q", q)):
        if not value > 0:
            site.refuse(
                f"{name} is {value}, but has to be positive",
                "Use 1 for no bias",
                kind="bad value",
                value=value,
            )
    check_fits(
        site, len(start) * (length + 1), "steps", start.device, "Take fewer or shorter walks"
    )


def run(
    site: Site,
    row: Tensor,
    col: Tensor,
    start: Tensor,
    length: int,
    p: float,
    q: float,
    coalesced: bool,
    num_nodes: Optional[int],
    seed: Any,
) -> Tuple[Tensor, Tensor]:
    count = checked_node_count(site, row, col, num_nodes, start)
    check_walks(site, start, length, p, q)
    row = row.long()
    col = col.long()
    order = (row * count + col).argsort() if coalesced else stable_order(row)
    degrees = row.new_zeros(count).scatter_add_(0, row, row.new_ones(1).expand_as(row))
    rowptr = offsets_of(degrees)
    col = col[order]
    ordered = coalesced or ((p, q) != (1, 1) and _is_sorted_within_rows(rowptr, col))
    nodes, edges = _walk(
        site, Walking(rowptr, col, ordered, _biases(p, q), int(seed)), start, length
    )
    if not coalesced and len(order) > 0:
        edges = torch.where(edges < 0, edges, order[edges])
    return nodes, edges


def run_on_csr(
    site: Site,
    rowptr: Tensor,
    col: Tensor,
    start: Tensor,
    length: int,
    p: float,
    q: float,
    seed: Any,
) -> Tuple[Tensor, Tensor]:
    count = len(rowptr) - 1
    check_csr(site, rowptr, col, count)
    check_ids(site, "start", start, count)
    check_walks(site, start, length, p, q)
    ordered = (p, q) != (1, 1) and memo.passes_once(
        [col, rowptr], "sorted", lambda: _is_sorted_within_rows(rowptr, col)
    )
    job = Walking(rowptr.contiguous(), col.contiguous(), ordered, _biases(p, q), int(seed))
    return _walk(site, job, start, length)


def _is_sorted_within_rows(rowptr: Tensor, col: Tensor) -> bool:
    drops = (col[1:] < col[:-1]).nonzero()[:, 0] + 1
    return bool((rowptr[torch.searchsorted(rowptr, drops.to(rowptr.dtype))] == drops).all())


def _biases(p: float, q: float) -> Tuple[float, float, float]:
    least = min(p, q, 1.0)  # the likeliest step gets the weight 1
    return least / p, least / 1.0, least / q


def _walk(site: Site, job: Walking, start: Tensor, length: int) -> Tuple[Tensor, Tensor]:
    nodes, edges = fake_walks(job.rowptr, job.col, start, length)
    nodes[:, 0] = start
    if not graphs.walk(job, nodes, edges):
        # Written since the check, in a way that torch missed.
        check_csr(site, job.rowptr.clone(), job.col, len(job.rowptr) - 1)
    return nodes, edges


def fake_walks(
    row: Tensor, col: Tensor, start: Tensor, length: int, *rest: Any
) -> Tuple[Tensor, Tensor]:
    nodes = row.new_empty(start.size(0), length + 1, dtype=torch.long)
    return nodes, nodes.new_empty(start.size(0), length)


op = register(
    "random_walk(Tensor row, Tensor col, Tensor start, int walk_length, float p, float q, "
    "bool coalesced, SymInt? num_nodes, Tensor seed) -> (Tensor, Tensor)",
    run,
    fake_walks,
)
