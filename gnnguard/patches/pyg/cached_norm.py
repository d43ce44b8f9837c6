"""GCN's normalisation, which every layer computes again in every step."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor

from ...core.ledger import globals_of
from ...core.patch import Patch
from ...graph.messages import recent
from ...graph.messages.edges import EdgeList, listed
from ...guards.mode import is_plain, on_cpu, transformed
from ..expect import expect
from ._stock import are_stock

PATCH = Patch(__name__)
_HELPERS = ("add_remaining_self_loops", "scatter")
_SETTINGS = {type(None), bool, int, str, torch.dtype}


class _Known(NamedTuple):
    """Private copies: callers may write to their arguments, and to what they get."""

    ids: Tensor
    weights: Tensor | None
    edges: EdgeList  # of the result. While it lives, the layers need not sort them again
    adds_edges: bool
    norm: Tensor


@PATCH.wraps("torch_geometric.nn.conv.gcn_conv:gcn_norm")
def _normalise(call: Callable[..., Any], edge_index: Any, edge_weight: Any, **rest: Any) -> Any:
    if transformed() or not _is_reusable(call, edge_index, edge_weight, rest):
        return call(edge_index, edge_weight, **rest)
    modes = torch.get_default_dtype(), torch.is_inference_mode_enabled()
    topic = "gcn_norm", edge_weight is None, *rest.values(), *modes
    known = recent.recall(edge_index, topic)
    if known and torch.equal(known.ids, edge_index) and _is_same(known.weights, edge_weight):
        return known.edges.ids.clone() if known.adds_edges else edge_index, known.norm.clone()
    ids, norm = call(edge_index, edge_weight, **rest)
    weights = None if edge_weight is None else edge_weight.detach().clone()
    known = _Known(edge_index.clone(), weights, listed(ids), ids is not edge_index, norm.clone())
    recent.keep(edge_index, topic, known)
    return ids, norm


def _is_reusable(call: Any, ids: Any, weights: Any, settings: dict[str, Any]) -> bool:
    """Off the CPU, comparing the arguments would cost a sync."""
    if not (is_plain(ids) and on_cpu(ids) and ids.dtype is torch.long and ids.shape[:-1] == (2,)):
        return False
    if weights is not None:
        if not (is_plain(weights) and on_cpu(weights) and weights.shape == ids.shape[1:]):
            return False
        if not weights.is_floating_point() or (weights.requires_grad and torch.is_grad_enabled()):
            return False
    helpers = map(globals_of(call).get, _HELPERS)
    return _SETTINGS.issuperset(map(type, settings.values())) and are_stock(*helpers)


def _is_same(kept: Any, weights: Tensor | None) -> bool:
    """To the bit: zeros of either sign are equal."""
    if weights is None:
        return True
    bits = {2: torch.int16, 4: torch.int32, 8: torch.int64}[weights.element_size()]
    return kept.dtype is weights.dtype and torch.equal(kept.view(bits), weights.view(bits))


def reproduce() -> None:
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

    edges = torch.tensor([[0, 1], [1, 0]])
    gcn_norm(edges)
    with torch.autograd.profiler.profile() as profile:
        gcn_norm(edges)
    ops = {event.name for event in profile.function_events}
    expect("aten::scatter_add_" not in ops, "the degrees of an unchanged graph are counted again")
