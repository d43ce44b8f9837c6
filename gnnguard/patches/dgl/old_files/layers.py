"""Layers that DGL 0.4.3 to 1.0 pickled whole."""

from __future__ import annotations

from typing import Any

import dgl.nn
import torch

from ....core.patch import Patch
from ...old_files import renewal


def renew(patch: Patch, layer: Any, state: dict[str, Any]) -> dict[str, Any]:
    old, classes = renewal.as_module(state), renewal.upstream_classes(layer, "dgl")
    if not renewal.runs_forward_of(classes[0], layer):
        return state
    renewal.report(patch, layer, "DGL")
    renewal.add_missing(old, classes, _ADDED)
    if isinstance(layer, (dgl.nn.ChebConv, dgl.nn.RelGraphConv)):
        renewal.rebuild(patch, layer, old, classes, _ARGUMENTS)
    return vars(old)


def _any_degree(old: Any) -> dict[str, Any]:
    return {"_allow_zero_in_degree": True}  # 0.4 did not check


def _edge_conv(old: Any) -> dict[str, Any]:
    """0.4 applied phi to the source, which is phi of the target less phi of the difference."""
    old.theta.weight.data = old.theta.weight.data - old.phi.weight.data
    return _any_degree(old)


def _gat_conv(old: Any) -> dict[str, Any]:
    return {
        **_any_degree(old),
        "bias": None,
        "has_explicit_bias": getattr(old, "bias", None) is not None,
        "has_linear_res": isinstance(old.res_fc, torch.nn.Linear),
    }


def _sage_conv(old: Any) -> dict[str, Any]:
    if hasattr(old, "fc_self"):
        old.fc_self.bias = old._parameters.pop("bias")
    return {} if hasattr(old, "fc_self") else {"bias": None}


def _hgt_conv(old: Any) -> dict[str, Any]:
    old.relation_pri = torch.nn.ParameterList(old.relation_pri._parameters.values())
    return {}


def _rel_graph_conv(old: Any) -> dict[str, Any]:
    renewal.remove(old, "message_func")
    is_plain = old.regularizer == "basis" and not hasattr(old, "w_comp")
    return {"regularizer": None if is_plain else old.regularizer}


# What a layer has gained, where that takes no twin.
_ADDED: renewal.Recipes = {
    **dict.fromkeys(("AGNNConv", "GraphConv", "SGConv"), _any_degree),
    "EdgeConv": _edge_conv,
    "GATConv": _gat_conv,
    "GINConv": lambda old: {"activation": None},
    "HeteroGraphConv": lambda old: {"mod_dict": dict(old.mods.items())},
    "HGTConv": _hgt_conv,
    "SAGEConv": _sage_conv,
}
# The twin's constructor arguments that are not attributes of the same name.
_ARGUMENTS: renewal.Recipes = {
    "ChebConv": lambda old: {"activation": None},
    "RelGraphConv": lambda old: {**_rel_graph_conv(old), "dropout": old.dropout.p},
}
