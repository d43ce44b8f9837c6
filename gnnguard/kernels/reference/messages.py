"""Message passing through blocks of edges, so that memory stays bounded."""

from __future__ import annotations

from typing import Callable, Iterator

import torch
from torch import Tensor

from ..layout import Grouped

_BLOCK_ELEMENTS = 2**23  # of a temporary: enough to fill a GPU, and 32 MiB in float32
Rows = Callable[[slice], Tensor]  # a row for each of these entries


def group(sources: Tensor, targets: Tensor, count: int) -> Grouped:
    ordered, edges = targets.int().sort(stable=True)
    nodes = torch.arange(count + 1, dtype=torch.int32, device=targets.device)
    return Grouped(torch.searchsorted(ordered, nodes), sources[edges].int(), edges.int())


def _targets(grouped: Grouped) -> Tensor:
    entries = torch.arange(len(grouped.edges), device=grouped.edges.device)
    return torch.searchsorted(grouped.ptr[1:], entries, right=True)


def _blocks(edges: int, dense: Tensor) -> Iterator[slice]:
    step = max(_BLOCK_ELEMENTS * len(dense) // dense.numel(), 1)
    return (slice(start, start + step) for start in range(0, edges, step))


def _reduced(targets: Tensor, out: Tensor, rows: Rows, reduce: str = "sum") -> Tensor:
    flat = out.view(len(out), -1)
    for block in _blocks(len(targets), out):
        ids = targets[block, None].expand(-1, flat.size(1))
        if reduce == "sum":
            flat.scatter_add_(0, ids, rows(block).view(ids.shape))
        else:
            flat.scatter_reduce_(0, ids, rows(block).view(ids.shape), reduce)
    return out


def _zeros(count: int, dense: Tensor) -> Tensor:
    return dense.new_zeros(count, *dense.shape[1:])


def _weighted(rows: Tensor, weights: Tensor) -> Tensor:
    return rows.view(*weights.shape, -1).mul_(weights[:, :, None])


def _in_edge_order(grouped: Grouped, dense: Tensor, rows: Rows) -> Tensor:
    values = torch.cat([rows(block) for block in _blocks(len(grouped.edges), dense)])
    return torch.empty_like(values).index_copy_(0, grouped.edges.long(), values)


def sums_along(
    sources: Tensor, targets: Tensor, count: int, weights: Tensor | None, dense: Tensor
) -> Tensor:
    def rows(block: slice) -> Tensor:
        gathered = dense.index_select(0, sources[block])
        return gathered if weights is None else _weighted(gathered, weights[block])

    return _reduced(targets, _zeros(count, dense), rows)


def sums(grouped: Grouped, weights: Tensor | None, dense: Tensor) -> Tensor:
    ordered = None if weights is None else weights.index_select(0, grouped.edges)
    return sums_along(grouped.sources, _targets(grouped), len(grouped.ptr) - 1, ordered, dense)


def _ends(grouped: Grouped, own: Tensor, dense: Tensor) -> tuple[Tensor, Rows, Rows]:
    targets = _targets(grouped)
    return (
        targets,
        lambda block: own.index_select(0, targets[block]),
        lambda block: dense.index_select(0, grouped.sources[block]),
    )


def dots(grouped: Grouped, own: Tensor, dense: Tensor, heads: int) -> Tensor:
    _, near, far = _ends(grouped, own, dense)

    def rows(block: slice) -> Tensor:
        products = near(block).mul_(far(block))
        return products.view(len(products), heads, -1).sum(2)

    return _in_edge_order(grouped, dense, rows)


def largest(grouped: Grouped, dense: Tensor) -> tuple[Tensor, Tensor]:
    best = _zeros(len(grouped.ptr) - 1, dense)
    targets, near, far = _ends(grouped, best, dense)
    _reduced(targets, best.index_fill_(0, targets, -float("inf")), far, "amax")
    ties = torch.zeros_like(best)
    return best, _reduced(targets, ties, lambda block: near(block).eq_(far(block)))


def matching_sums(grouped: Grouped, own: Tensor, rivals: Tensor, dense: Tensor) -> Tensor:
    targets, near, far = _ends(grouped, own, rivals)

    def rows(block: slice) -> Tensor:
        return near(block).eq_(far(block)).mul_(dense.index_select(0, grouped.sources[block]))

    return _reduced(targets, torch.zeros_like(own), rows)


def _totals(grouped: Grouped, values: Tensor, reduce: str = "sum") -> Tensor:
    """For each edge, the reduction of its target's values."""
    targets = _in_edge_order(grouped, values, _targets(grouped).__getitem__)
    start = 0 if reduce == "sum" else -float("inf")
    out = values.new_full((len(grouped.ptr) - 1, values.size(1)), start)
    return _reduced(targets, out, values.__getitem__, reduce).index_select(0, targets)


def softmax(grouped: Grouped, scores: Tensor) -> Tensor:
    powers = (scores - _totals(grouped, scores, "amax")).exp_()
    return powers.div_(_totals(grouped, powers))


def softmax_gradient(grouped: Grouped, shares: Tensor, grad_output: Tensor) -> Tensor:
    return shares * (grad_output - _totals(grouped, shares * grad_output))


def leaky_dots(grouped: Grouped, own: Tensor, dense: Tensor, probe: Tensor, slope: float) -> Tensor:
    _, near, far = _ends(grouped, own, dense)

    def rows(block: slice) -> Tensor:
        bent = torch.nn.functional.leaky_relu_(near(block).add_(far(block)), slope)
        return bent.view(-1, *probe.shape).mul_(probe).sum(2)

    return _in_edge_order(grouped, dense, rows)


def leaky_slopes(
    grouped: Grouped, weights: Tensor, own: Tensor, dense: Tensor, slope: float
) -> Tensor:
    targets, near, far = _ends(grouped, own, dense)

    def rows(block: slice) -> Tensor:
        totals = near(block).add_(far(block))
        slopes = torch.full_like(totals, slope).masked_fill_(totals > 0, 1)
        return _weighted(slopes, weights.index_select(0, grouped.edges[block]))

    return _reduced(targets, torch.zeros_like(own), rows)
