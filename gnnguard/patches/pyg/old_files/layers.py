"""Layers that PyG 1.3 to 2.4 pickled whole."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn import Identity, ModuleList
from torch_geometric import nn, utils

from ....core.patch import Patch
from ...old_files import renewal
from .formulas import CAUTIONS

# What MessagePassing works out from the layer's methods, under every name that it has had.
_INSPECTED = ("inspector", "fuse", "_user_args", "_fused_user_args", "_edge_user_args", "explain")


def renew(patch: Patch, layer: Any, state: dict[str, Any]) -> dict[str, Any]:
    patch.site("pickle").old_spelling(
        f"{type(layer).__name__} pickled by an old PyG", "a file saved by this release"
    )
    old, classes = renewal.as_module(state), renewal.upstream_classes(layer, "torch_geometric")
    passes_messages = isinstance(layer, nn.MessagePassing)
    if passes_messages:
        leftovers = [name for name in state if name.startswith("__") and name.endswith("__")]
        _keep_formula(patch, layer, old)
        renewal.remove(old, *_INSPECTED, *leftovers)
    renewal.add_missing(old, classes, _ADDED)
    twin, names = None, {cls.__name__ for cls in classes}
    is_upstreams_conv = passes_messages and classes[0] is not nn.MessagePassing
    if is_upstreams_conv or (names & _ARGUMENTS.keys() and renewal.runs_forward_of(classes[0], layer)):
        twin = renewal.rebuild(patch, layer, old, classes, _ARGUMENTS)
    if passes_messages:
        _inspect_again(layer, old, twin, state)
    return vars(old)


def _inspect_again(layer: Any, old: Any, twin: Any, state: dict[str, Any]) -> None:
    """The twin cannot lend what depends on a subclass's own methods."""
    aggr = state.get("aggr")
    is_plain = aggr in ("add", "sum", "mean", "min", "max", "mul")
    nn.MessagePassing.__init__(layer, aggr if is_plain else None, node_dim=0)
    fresh = renewal.as_module(vars(layer))
    vars(layer).clear()
    if "aggr_module" not in state["_modules"] and (is_plain or twin is None):
        renewal.remove(old, "aggr_module")
        old.aggr_module = fresh.aggr_module
    if twin is not None and "inspector" not in state:
        old.node_dim = twin.node_dim  # before 1.6 the first dimension was the default
    renewal.remove(old, *_INSPECTED)
    vars(old).update({name: value for name, value in vars(fresh).items() if not hasattr(old, name)})
    old.fuse = old.fuse and (is_plain or aggr is None)


def _keep_formula(patch: Patch, layer: Any, old: Any) -> None:
    """Unlike a state dict, a pickle shows which release these layers are from."""
    caution = ""
    if isinstance(layer, nn.LEConv) and type(old.lin1) is torch.nn.Linear:
        if renewal.runs_forward_of(nn.LEConv, layer) and type(layer).message is nn.LEConv.message:
            old.lin1.weight.data, old.lin2.weight.data = -old.lin2.weight.data, -old.lin1.weight.data
    elif isinstance(layer, nn.HypergraphConv) and "aggr_module" not in old._modules:
        old.attention_mode = "edge"
    elif isinstance(layer, nn.SGConv) and hasattr(old, "cached_result") and not old.cached:
        caution = "early bias" if old.lin.bias is not None else "by out-degree"
    elif hasattr(old, "cached_result"):
        caution = "by out-degree"
    if caution:
        name = type(layer).__name__
        patch.site(name).old_spelling(
            f"{name} pickled by PyG 1.3-1.5", "a model trained on this release", CAUTIONS[caution]
        )


def _none(*names: str) -> Any:
    return lambda old: dict.fromkeys(names)


def _linear(old: Any) -> dict[str, Any]:
    del old._load_state_dict_pre_hooks[vars(old).pop("_load_hook").id]
    return {}


def _basic_gnn(old: Any) -> dict[str, Any]:
    """Up to 2.0.2 the last layer had an activation too, as it has with `jk`."""
    norms = list(old.norms or ())
    del old.norms
    return {
        "norms": ModuleList(norms + [Identity() for _ in old.convs[len(norms) :]]),
        "jk_mode": "last",
        "act_first": False,
        "supports_norm_batch": False,
        "_trim": getattr(utils, "TrimToLayer", Identity)(),
    }


def _mlp(old: Any) -> dict[str, Any]:
    if isinstance(old.dropout, (int, float)):
        plain_last = getattr(old, "plain_last", True)
        old.dropout = [old.dropout] * (len(old.lins) - 1) + [0.0 if plain_last else old.dropout]
    first = getattr(old, "relu_first", False)
    return {"supports_norm_batch": False, "plain_last": True, "act_first": first, "act": torch.nn.ReLU()}


def _hetero_conv(old: Any) -> dict[str, Any]:
    convs = old.convs._modules.items()
    old.convs = nn.module_dict.ModuleDict({tuple(key.split("__")): conv for key, conv in convs})
    return {}


def _schnet(old: Any) -> dict[str, Any]:
    graph = nn.models.schnet.RadiusInteractionGraph(old.cutoff, getattr(old, "max_num_neighbors", 32))
    if isinstance(old.readout, str):
        old.readout = nn.resolver.aggregation_resolver(old.readout)
    return {"interaction_graph": graph, "sum_aggr": nn.SumAggregation()}


def _edges(adjacency: Any) -> torch.Tensor:
    return torch.stack(adjacency.coo()[:2])


# Attributes that a layer has gained, where nothing else about it has changed.
_ADDED: renewal.Recipes = {
    "Aggregation": lambda old: {"_deterministic": torch.are_deterministic_algorithms_enabled()},
    "AttentionalAggregation": _none("gate_mlp", "mlp"),
    "BasicGNN": _basic_gnn,
    "DeepSetsAggregation": _none("local_mlp", "global_mlp"),
    "DimeNet": lambda old: {"max_num_neighbors": 32},
    "GPSConv": lambda old: {"attn_type": "multihead"},
    "HeteroConv": _hetero_conv,
    "JumpingKnowledge": _none("channels", "num_layers", "lstm", "att"),
    "Linear": _linear,
    "MLP": _mlp,
    "PowerMeanAggregation": lambda old: {"min_value": 0.0, "max_value": 100.0},
    "SchNet": _schnet,
}


def _by_name(old: Any) -> dict[str, Any]:
    return {}


def _with_root(old: Any) -> dict[str, Any]:
    return {"root_weight": any(getattr(old, name, None) is not None for name in ("root", "lin"))}


def _sequential(old: Any) -> dict[str, Any]:
    steps = [
        (function or Identity(), f"{', '.join(inputs)} -> {', '.join(outputs)}")
        for function, (inputs, outputs) in zip(old.fns, old.descs)
    ]
    for number, module in enumerate(old.nns):
        if module is not None:
            old.add_module(f"module_{number}", module)
    del old.nns
    return {"input_args": ", ".join(old.args), "modules": steps}


def _hgt(old: Any) -> dict[str, Any]:
    return {"metadata": (list(old.skip), [tuple(key.split("__")) for key in old.p_rel])}


def _attentive_fp(old: Any) -> dict[str, Any]:
    """Its first step keeps its own module, which the twin would otherwise replace."""
    hidden, inputs = old.lin1.weight.shape
    old.gate_conv, old.gru = old.atom_convs[0], old.atom_grus[0]
    old.atom_convs, old.atom_grus = old.atom_convs[1:], old.atom_grus[1:]
    sizes = {"in_channels": inputs, "hidden_channels": hidden, "out_channels": len(old.lin2.weight)}
    return {**sizes, "edge_dim": old.gate_conv.lin1.weight.size(1) - hidden}


def _gate_conv(old: Any) -> dict[str, Any]:
    hidden, inputs = old.lin1.weight.shape
    return {"in_channels": hidden, "out_channels": hidden, "edge_dim": inputs - hidden}


def _node2vec(old: Any) -> dict[str, Any]:
    edges = _edges(old.adj) if hasattr(old, "adj") else torch.empty(2, 0, dtype=torch.long)
    return {"edge_index": edges, "num_nodes": old.embedding.num_embeddings}


# The layers that need a twin, besides those that pass messages, and each constructor argument
# that is not an attribute of the same name.
_ARGUMENTS: renewal.Recipes = {
    **dict.fromkeys(("ASAPooling", "PANPooling", "SAGPooling", "TopKPooling"), _by_name),
    **dict.fromkeys(("DenseGCNConv", "DenseGraphConv", "DenseSAGEConv", "LayerNorm"), _by_name),
    **dict.fromkeys(("GMMConv", "NNConv", "RGCNConv", "SplineConv"), _with_root),
    "AttentiveFP": _attentive_fp,
    "BatchNorm": lambda old: {"in_channels": getattr(old, "module", old).num_features},
    "CGConv": lambda old: {"channels": getattr(old, "channels", None) or old.in_channels},
    "ChebConv": lambda old: {"K": len(old.lins if hasattr(old, "lins") else old.weight)},
    "GATEConv": _gate_conv,
    "HeteroLinear": lambda old: {"num_types": getattr(old, "num_types", None) or len(old.lins)},
    "HGTConv": _hgt,
    "MetaPath2Vec": lambda old: {
        "edge_index_dict": {key: _edges(adjacency) for key, adjacency in old.adj_dict.items()}
    },
    "Node2Vec": _node2vec,
    "Sequential": _sequential,
}
