"""Layers that take a dict of types to have the order in which the layer was built."""

from __future__ import annotations

from typing import Any, Callable

import torch

from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)


def _in_order(given: Any, order: Any) -> Any:
    """`given` itself, if it has that order or a type that the layer lacks."""
    keys = [key for key in order if key in given]
    if len(keys) < len(given) or keys == list(given):
        return given
    return {key: given[key] for key in keys}


@PATCH.wraps("torch_geometric.nn:HGTConv._construct_src_node_feat", since="2.4")
def _sources(call: Callable[..., Any], self: Any, edge_index_dict: Any, **rest: Any) -> Any:
    """Its linear maps are told that their rows are sorted by relation."""
    ordered = _in_order(edge_index_dict, self.edge_types_map)
    keys, values, offsets = call(self, edge_index_dict=ordered, **rest)
    if ordered is not edge_index_dict:
        PATCH.site("HGTConv").stepped_in()
        offsets = {relation: offsets[relation] for relation in edge_index_dict}
    return keys, values, offsets


@PATCH.wraps("torch_geometric.nn:HeteroDictLinear.forward")
def _by_type(call: Callable[..., Any], self: Any, x_dict: Any) -> Any:
    """With pyg-lib, it computes in its own order and names the results in the dict's."""
    known = {key: x_dict[key] for key in self.lins if key in x_dict}
    return call(self, x_dict if list(known) == list(x_dict) else known)


def reproduce() -> None:
    from torch_geometric.nn import HGTConv

    relations = [("a", "to", "b"), ("b", "to", "a")]
    conv = HGTConv(4, 4, (["a", "b"], relations), heads=2)
    x = {"a": torch.randn(2, 4), "b": torch.randn(2, 4)}
    edges = torch.tensor([[0, 1], [1, 0]])
    first, second = (conv(x, dict.fromkeys(keys, edges)) for keys in (relations, relations[::-1]))
    expect(
        torch.allclose(first["a"], second["a"], atol=1e-6), "the dict's order changes the result"
    )
