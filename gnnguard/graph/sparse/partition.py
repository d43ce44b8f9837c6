"""Partitions of a graph, by PyMetis."""

from __future__ import annotations

import torch
from torch import Tensor

from ...core.site import Site
from ...guards import values
from ...guards.indices import check_ids, check_pointers
from ...tensors import as_array, ptr_to_index
from .order import counts_of, pointers_of

_WEIGHT_LEVELS = 1000  # METIS takes integers, and adds them up


def run(
    site: Site,
    rowptr: Tensor,
    col: Tensor,
    edge_weight: Tensor | None,
    node_weight: Tensor | None,
    num_parts: int,
    recursive: bool,
) -> Tensor:
    """Each node's part. Edges count in both directions: METIS can crash on any other graph."""
    count = len(rowptr) - 1
    check_pointers(site, "rowptr", rowptr, len(col), whole=True)
    check_ids(site, "col", col, count)
    if num_parts < 1:
        site.refuse(
            f"num_parts is {num_parts}", "Ask for at least 1", kind="bad value", value=num_parts
        )
    edge_weight = _levels(site, "value", edge_weight, len(col))
    node_weight = _levels(site, "node_weight", node_weight, count)
    if num_parts == 1 or num_parts >= count:
        return torch.arange(count, device=col.device) % num_parts
    try:
        import pymetis
    except ImportError as error:
        message = f'{site.name} needs PyMetis. Install it with pip install "gnnguard[metis]".'
        raise ImportError(message, name="pymetis") from error

    row, target = ptr_to_index(rowptr.cpu()), col.cpu().long()
    apart = row != target
    row, target = row[apart], target[apart]
    both_ways = torch.cat([row * count + target, target * count + row])
    keys, pairs = both_ways.unique(return_inverse=True)
    if edge_weight is not None:
        edge_weight = torch.zeros_like(keys).index_add_(0, pairs, edge_weight[apart].repeat(2))
    starts = pointers_of(counts_of(keys.div(count, rounding_mode="floor"), count))
    _, parts = pymetis.part_graph(
        num_parts,
        pymetis.CSRAdjacency(as_array(starts), as_array(keys % count)),
        vweights=None if node_weight is None else as_array(node_weight),
        eweights=None if edge_weight is None else as_array(edge_weight),
        recursive=recursive,
    )
    return torch.tensor(parts, dtype=torch.long, device=col.device)


def _levels(site: Site, name: str, weights: Tensor | None, count: int) -> Tensor | None:
    """Positive integers, in the order of the weights and, if none is negative, in proportion."""
    if weights is None or count == 0:
        return None
    if weights.numel() != count:
        site.refuse(
            f"{name} has {weights.numel()} values where {count} are needed",
            "Give one weight each",
            kind="lengths disagree",
            value=weights.numel(),
        )
    wide = weights.detach().cpu().double().flatten()
    if not wide.isfinite().all():
        problem = values.first(name, wide, ~wide.isfinite())
        site.refuse(problem, "Weights have to be finite", kind="not finite")
    wide = wide - wide.min().clamp(max=0)
    if weights.is_floating_point() and wide.max() > 0:
        wide = wide / wide.max() * _WEIGHT_LEVELS
    return wide.round().long().clamp_(min=1)
