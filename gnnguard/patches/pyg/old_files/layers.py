"""Layers that PyG 1.3 to 2.4 pickled whole."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn import Identity, ModuleList
from torch_geometric import nn, utils
from torch_geometric.nn.models.attentive_fp import GATEConv

from ....core.patch import Patch
from ...old_files import renewal
from .formulas import CAUTIONS

# What MessagePassing works out from the layer's methods, under every name that it has had.
_INSPECTED = ("inspector", "fuse", "_user_args", "_fused_user_args", "_edge_user_args", "explain")


def renew(patch: Patch, layer: Any, state: dict[str, Any]) -> dict[str, Any]:
    old, classes = renewal.as_module(state), renewal.upstream_classes(layer, "torch_geometric")
    passes_messages = isinstance(layer, nn.MessagePassing)
    is_upstreams = classes[0] is not nn.MessagePassing
    runs_upstream = is_upstreams and renewal.runs_forward_of(classes[0], layer)
    caution = _changed_formula(layer, old) if runs_upstream else None
    renewal.report(patch, layer, "PyG", CAUTIONS[caution] if caution else "")
    if runs_upstream:
        _keep_formula(layer, old)
    if passes_messages:
        leftovers = [name for name in state if name.startswith("__") and name.endswith("__")]
        renewal.remove(old, *_INSPECTED, *leftovers)
    if runs_upstream or passes_messages or isinstance(layer, (nn.Aggregation, nn.Linear)):
        renewal.add_missing(old, classes, _ADDED)
    names = {cls.__name__ for cls in classes}
    if passes_messages:
        needs_twin = is_upstreams and names.isdisjoint(_ADDED)
    else:
        needs_twin = runs_upstream and not names.isdisjoint(_ARGUMENTS)
    twin = renewal.rebuild(patch, layer, old, classes, _ARGUMENTS) if needs_twin else None
    if passes_messages:
        _inspect_again(layer, old, twin, state)
    return vars(old)


def _inspect_again(layer: Any, old: Any, twin: Any, state: dict[str, Any]) -> None:
    """The twin cannot lend what depends on a subclass's own methods."""
    aggr = getattr(old, "aggr", None)
    is_plain = aggr in ("add", "sum", "mean", "min", "max", "mul")
    nn.MessagePassing.__init__(layer, aggr if is_plain else None, node_dim=0)
    fresh = renewal.as_module(vars(layer))
    vars(layer).clear()
    if "aggr_module" not in state["_modules"] and (is_plain or not hasattr(old, "aggr_module")):
        renewal.remove(old, "aggr_module")
        old.aggr_module = fresh.aggr_module
    if twin is not None and "inspector" not in state:
        old.node_dim = twin.node_dim  # before 1.6 the first dimension was the default
    renewal.remove(old, *_INSPECTED)
    vars(old).update({name: value for name, value in vars(fresh).items() if not hasattr(old, name)})
    old.fuse = old.fuse and (is_plain or aggr is None)


def _keep_formula(layer: Any, old: Any) -> None:
    """Unlike a state dict, a pickle shows which release these layers are from."""
    if isinstance(layer, nn.HypergraphConv) and not hasattr(old, "attention_mode"):
        old.attention_mode = "edge"
    is_1x_leconv = isinstance(layer, nn.LEConv) and type(old.lin1) is torch.nn.Linear
    if is_1x_leconv and type(layer).message is nn.LEConv.message:
        first, second = old.lin1.weight, old.lin2.weight
        first.data, second.data = -second.data, -first.data


def _changed_formula(layer: Any, old: Any) -> str | None:
    """The caution for a change that the keys do not show."""
    predates_1_6 = not hasattr(old, "inspector")
    if isinstance(layer, nn.SGConv) and predates_1_6 and not old.cached:
        return "by out-degree" if old.lin.bias is None else "early bias"
    if isinstance(layer, (nn.DNAConv, nn.GCNConv, nn.SGConv, nn.TAGConv)) and predates_1_6:
        return "by out-degree"
    if isinstance(layer, nn.GINConv) and predates_1_6:
        return "no loops"
    if isinstance(layer, nn.GCNConv) and hasattr(old, "lin") and not hasattr(old, "aggr_module"):
        return "improved" if old.improved and old.add_self_loops else None
    if isinstance(layer, nn.HANConv) and not hasattr(old, "aggr_module"):
        return "own features"
    if isinstance(layer, nn.PNAConv) and not hasattr(old, "aggr_module"):
        return "scalers"
    if isinstance(layer, GATEConv) and "edge_update" in vars(GATEConv):
        return "edge messages"
    return None


def _none(*names: str) -> Any:
    return lambda old: dict.fromkeys(names)


def _linear(old: Any) -> dict[str, Any]:
    del old._load_state_dict_pre_hooks[vars(old).pop("_load_hook").id]
    return {}


def _basic_gnn(old: Any) -> dict[str, Any]:
    """Up to 2.0.3 the last layer had an activation too, as it has with `jk`."""
    if getattr(old, "has_out_channels", False) and old.jk_mode == "last":
        old.jk_mode = None
    if not isinstance(old.dropout, torch.nn.Module):
        old.dropout = torch.nn.Dropout(vars(old).pop("dropout")).train(old.training)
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
    return {
        "supports_norm_batch": False,
        "plain_last": True,
        "act_first": first,
        "act": torch.nn.ReLU(),
    }


def _hetero_conv(old: Any) -> dict[str, Any]:
    convs = old.convs._modules.items()
    old.convs = nn.module_dict.ModuleDict({tuple(key.split("__")): conv for key, conv in convs})
    return {}


def _schnet(old: Any) -> dict[str, Any]:
    graph = nn.models.schnet.RadiusInteractionGraph(
        old.cutoff, getattr(old, "max_num_neighbors", 32)
    )
    if isinstance(old.readout, str):
        old.readout = nn.resolver.aggregation_resolver(old.readout)
    return {"interaction_graph": graph, "sum_aggr": nn.SumAggregation()}


def _gen_conv(old: Any) -> dict[str, Any]:
    if getattr(old, "msg_norm", 0) is None:
        renewal.remove(old, "msg_norm")
    if hasattr(old, "aggr_module") or old.aggr not in ("power", "softmax", "softmax_sg"):
        return {}
    if old.aggr == "power":
        name, aggr = "p", nn.PowerMeanAggregation()
        aggr.min_value, aggr.max_value = 1e-7, 10.0
    else:
        name, aggr = "t", nn.SoftmaxAggregation(semi_grad=old.aggr == "softmax_sg")
    setattr(aggr, name, getattr(old, name))
    aggr.learn = isinstance(getattr(old, name), torch.Tensor)
    renewal.remove(old, name)
    return {"aggr_module": aggr}


def _pna_conv(old: Any) -> dict[str, Any]:
    if hasattr(old, "aggr_module"):
        return {}
    aggr = nn.DegreeScalerAggregation(old.aggregators, old.scalers, torch.ones(2))
    aggr.init_avg_deg_lin, aggr.init_avg_deg_log = old.avg_deg["lin"], old.avg_deg["log"]
    aggr.reset_parameters()
    return {"aggr_module": aggr.to(old.lin.weight)}


def _degree_scalers(old: Any) -> dict[str, Any]:
    for kind in ("lin", "log") if hasattr(old, "avg_deg") else ():
        setattr(old, f"init_avg_deg_{kind}", old.avg_deg[kind])
        old.register_buffer(f"avg_deg_{kind}", torch.tensor([old.avg_deg[kind]]))
    return {}


def _tgn_memory(old: Any) -> dict[str, Any]:
    old.register_buffer("_assoc", old._buffers.pop("__assoc__"))
    return {}


def _edges(adjacency: Any) -> torch.Tensor:
    return torch.stack(adjacency.coo()[:2])


# What a layer has gained, where that takes no twin.
_ADDED: renewal.Recipes = {
    "Aggregation": lambda old: {"_deterministic": torch.are_deterministic_algorithms_enabled()},
    "AttentionalAggregation": _none("gate_mlp", "mlp"),
    "BasicGNN": _basic_gnn,
    "CFConv": _none(),
    "DeepSetsAggregation": _none("local_mlp", "global_mlp"),
    "DegreeScalerAggregation": _degree_scalers,
    "DimeNet": lambda old: {"max_num_neighbors": 32},
    "GENConv": _gen_conv,
    "GPSConv": lambda old: {"attn_type": "multihead"},
    "HEATConv": _none(),
    "HeteroConv": _hetero_conv,
    "JumpingKnowledge": _none("channels", "num_layers", "lstm", "att"),
    "Linear": _linear,
    "MLP": _mlp,
    "MultiAggregation": lambda old: {"fused_aggr": None, "is_fused_aggr": [False] * len(old.aggrs)},
    "PNAConv": _pna_conv,
    "PowerMeanAggregation": lambda old: {"min_value": 0.0, "max_value": 100.0},
    "SchNet": _schnet,
    "TGNMemory": _tgn_memory,
    "VarAggregation": lambda old: {"semi_grad": False},
    "XConv": lambda old: {"num_workers": 1},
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
    if hasattr(old, "edge_types"):
        return {"metadata": (old.node_types, old.edge_types)}
    old.skip = torch.nn.ParameterDict(old.skip._parameters)  # torch cannot read its old ones
    relations = [tuple(key.split("__")) for key in old.p_rel._parameters]
    return {"metadata": (list(old.skip), relations)}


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


def _dynamic_edge_conv(old: Any) -> dict[str, Any]:
    renewal.remove(old, "flow")  # it was the other way round, and so were the edges
    return {}


def _grav_net_conv(old: Any) -> dict[str, Any]:
    renewal.remove(old, "flow", "aggr", "aggr_module")
    space, messages = len(old.lin_s.weight), len(old.lin_h.weight)
    return {"space_dimensions": space, "propagate_dimensions": messages}


def _spline_conv(old: Any) -> dict[str, Any]:
    return {**_with_root(old), "kernel_size": old.kernel_size.tolist()}


def _node2vec(old: Any) -> dict[str, Any]:
    edges = _edges(old.adj) if hasattr(old, "adj") else torch.empty(2, 0, dtype=torch.long)
    count = old.embedding.num_embeddings
    return {"edge_index": edges, "num_nodes": count, "walk_length": old.walk_length + 1}


# The layers that need a twin, besides those that pass messages, and each constructor argument
# that is not an attribute of the same name.
_ARGUMENTS: renewal.Recipes = {
    **dict.fromkeys(("ASAPooling", "PANPooling", "SAGPooling", "TopKPooling"), _by_name),
    **dict.fromkeys(("DenseGCNConv", "DenseGraphConv", "DenseSAGEConv", "LayerNorm"), _by_name),
    **dict.fromkeys(("GMMConv", "NNConv", "RGCNConv"), _with_root),
    "AttentiveFP": _attentive_fp,
    "BatchNorm": lambda old: {"in_channels": getattr(old, "module", old).num_features},
    "CGConv": lambda old: {"channels": getattr(old, "channels", None) or old.in_channels},
    "ChebConv": lambda old: {"K": len(old.lins if hasattr(old, "lins") else old.weight)},
    "DNAConv": lambda old: {"channels": old.multi_head.in_channels},
    "DynamicEdgeConv": _dynamic_edge_conv,
    "GATEConv": _gate_conv,
    "GravNetConv": _grav_net_conv,
    "HeteroLinear": lambda old: {"num_types": getattr(old, "num_types", None) or len(old.lins)},
    "HGTConv": _hgt,
    "MetaPath2Vec": lambda old: {
        "edge_index_dict": {key: _edges(adjacency) for key, adjacency in old.adj_dict.items()}
    },
    "Node2Vec": _node2vec,
    "Sequential": _sequential,
    "SplineConv": _spline_conv,
}
