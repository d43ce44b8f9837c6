"""The code and the warnings that `old_keys.csv` names."""

from __future__ import annotations

import collections
import re
import weakref
from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn

from ...old_files.conversions import Target, expect_fit, stacked, transposed
from ...old_files.loading import contents, shape_of

LIBRARY = "PyG"
# A file whose `_metadata` lists this module is not from that series, whatever its keys resemble.
LACKED_BY = {"aggr_module.": "1."}
CAUTIONS = {
    "attention mode": (
        "it took its softmax over each node's hyperedges, so gnnguard has set "
        "attention_mode='edge'. Pass that yourself, since a state dict does not record it"
    ),
    "batch norm": (
        "its MLPs always had a BatchNorm, so gnnguard has added those. Pass norm='batch_norm' "
        "when you train a new one"
    ),
    "by out-degree": "it normalised by out-degrees, so the output differs on a directed graph",
    "by source": (
        "it sent messages from edge_index[1] to edge_index[0], so the output differs on a "
        "directed graph"
    ),
    "dense loops": (
        "it counted each node among its own neighbours, so the output differs unless the "
        "diagonal of adj is 1"
    ),
    "early bias": "it added its bias before it propagated, so the output differs. Train it again",
    "early loops": (
        "1.3 and 1.4 added self-loops, and the file does not say whether it is from those. If it "
        "is, pass edge_index through add_remaining_self_loops"
    ),
    "edge messages": (
        "its first step mixed edge features into the messages, and today's uses them only for "
        "attention, so the output differs. Train it again"
    ),
    "improved": (
        "today's layer ignores improved=True without an edge_weight, so the output differs "
        "unless you pass one, such as all ones"
    ),
    "joint softmax": (
        "it took a softmax for each relation, and today's takes one over all that reach a node, "
        "so the output differs. Train it again"
    ),
    "last linear": "it ended in a Linear that today's has only with jk. Pass jk='last'",
    "late weight": (
        "it applied its weight before taking the largest or least message, so the output differs. "
        "Train it again"
    ),
    "loops": (
        "it counted each node among its own neighbours, so the output differs unless edge_index "
        "has been through add_remaining_self_loops"
    ),
    "mean": "it averaged by default, and today's sums. If it did, pass aggr='mean'",
    "no loops": "it ignored self-loops, so the output differs if edge_index has any",
    "own features": (
        "it sent each node its own features in place of its neighbours', so the output differs. "
        "Train it again"
    ),
    "scalers": (
        "its scalers, their average degrees and its std have had other formulas, so the output "
        "may differ. Compare it with the old release's"
    ),
    "sum": (
        "it summed its messages, so gnnguard has set aggr='add'. Pass that yourself, since a "
        "state dict does not record it"
    ),
    "swapped ends": (
        "1.x summed lin1(x_i) - lin2(x_j), 2.0 and later sum lin1(x_j) - lin2(x_i), and the file "
        "does not say which it is. If it is from 1.x, exchange lin1.weight and lin2.weight and "
        "negate both"
    ),
}
_GIVEN_WEIGHTS: weakref.WeakSet[Any] = weakref.WeakSet()


def first_half(target: Target, tensor: Tensor) -> Tensor:
    return tensor.chunk(2, -1)[0].clone()


def second_half(target: Target, tensor: Tensor) -> Tensor:
    return tensor.chunk(2, -1)[-1].clone()


def own_half(target: Target, weight: Tensor) -> Tensor:
    """SAGEConv(concat=True) put a node's own features before its neighbours'."""
    expect_fit(shape_of(target.like))
    return first_half(target, transposed(target, weight))


def neighbours_half(target: Target, weight: Tensor) -> Tensor:
    return second_half(target, transposed(target, weight))


def no_root(target: Target, weight: Tensor) -> Tensor:
    return torch.zeros_like(transposed(target, weight))


def own_columns(target: Target, weight: Tensor) -> Tensor:
    return weight.chunk(2 if target.layer.first_aggr else 3, 1)[-1].clone()


def neighbours_columns(target: Target, weight: Tensor) -> Tensor:
    return weight[:, : -own_columns(target, weight).size(1)].clone()


def message_columns(target: Target, weight: Tensor) -> Tensor:
    """GravNetConv put the mean and the maximum of its messages before a node's own features."""
    return weight[:, : target.layer.lin_out2.in_channels].clone()


def input_columns(target: Target, weight: Tensor) -> Tensor:
    return weight[:, target.layer.lin_out2.in_channels :].clone()


def nth_transposed(target: Target, matrices: Tensor) -> Tensor:
    expect_fit(len(matrices) == len(target.layer.lins))
    return transposed(target, matrices[int(target.parts[0])])


def nth_columns(target: Target, weight: Tensor) -> Tensor:
    expect_fit(weight.size(1) % len(target.layer.lins) == 0)
    return weight.chunk(len(target.layer.lins), 1)[int(target.parts[0])].clone()


def later_steps(target: Target, first: Tensor, *later: Tensor) -> Tensor:
    """With a single step, ARMAConv has this weight and does not use it."""
    return stacked(target, *later) if later else first.new_zeros(target.like.shape)


def by_type(target: Target, *weights: Tensor) -> Tensor:
    weight = stacked(target, *(transposed(target, each) for each in weights))
    if shape_of(target.like) is None:  # unlike Linear, it does not take its shape from a file
        target.layer.in_channels = weight.size(1)
        target.like.materialize(weight.shape)
    return weight


def one_above_another(target: Target, *tensors: Tensor) -> Tensor:
    return torch.cat(tensors)


def as_row(target: Target, vector: Tensor) -> Tensor:
    return vector[None]


def with_padding_row(target: Target, embedding: Tensor) -> Tensor:
    return torch.cat([embedding, torch.zeros_like(embedding[:1])])


def as_built(target: Target) -> Tensor:
    return target.like.detach().clone()


def add_bias(layer: Any, saved: dict[str, Any]) -> bool:
    """TAGConv ignored `bias=False`."""
    if layer.bias is None:
        layer.bias = _blank(saved["lins.0.bias"].shape, like=layer.lins[0].weight)
    return False


def attend_over_edges(layer: Any, saved: dict[str, Any]) -> bool:
    if getattr(layer, "attention_mode", "edge") == "edge":
        return False
    layer.attention_mode = "edge"
    return True


def switch_to_sum(layer: Any, saved: dict[str, Any]) -> bool:
    if layer.aggr != "mean":
        return False
    layer.aggr, layer.aggr_module = "add", nn.SumAggregation()
    return True


def clamp_as_before(layer: Any, saved: dict[str, Any]) -> bool:
    if not hasattr(layer.aggr_module, "min_value"):
        return False
    layer.aggr_module.min_value, layer.aggr_module.max_value = 1e-7, 10.0
    return True


def add_batch_norms(layer: Any, saved: dict[str, Any]) -> bool:
    mlps = [conv.nn for conv in layer.convs if isinstance(conv.nn.norms[0], torch.nn.Identity)]
    for mlp in mlps:
        mlp.norms[0] = torch.nn.BatchNorm1d(mlp.channel_list[1]).to(mlp.lins[1].weight)
        mlp.norms.train(mlp.training)
    return bool(mlps)


def note_weighted_edges(layer: Any, saved: dict[str, Any]) -> bool:
    """GraphUNet gives its layers an edge_weight, with which `improved` still works."""
    _GIVEN_WEIGHTS.update([*layer.down_convs, *layer.up_convs])
    return False


def is_improved(layer: Any, saved: dict[str, Any]) -> bool:
    return layer.improved and layer.add_self_loops and layer not in _GIVEN_WEIGHTS


def has_plain_messages(layer: Any, saved: dict[str, Any]) -> bool:
    return "edge_update" in vars(type(layer.gate_conv))


def lacks_last_linear(layer: Any, saved: dict[str, Any]) -> bool:
    return not hasattr(layer, "lin")


def sums_messages(layer: Any, saved: dict[str, Any]) -> bool:
    return layer.aggr == "add"


def takes_an_extreme(layer: Any, saved: dict[str, Any]) -> bool:
    return layer.aggr in ("max", "min")


def fit_mlp(layer: Any, saved: dict[str, Any]) -> bool:
    """GENConv's MLP always had biases, and changed the width itself."""
    first, last = (saved.get(f"mlp.{i}.weight", torch.empty(0)) for i in (0, len(layer.mlp) - 1))
    ends = first.size(-1), len(last)
    projects = hasattr(layer, "lin_src") and "lin_src.weight" not in saved
    if projects and ends == (layer.in_channels, layer.out_channels):
        del layer.lin_src, layer.lin_dst
        for key, tensor in contents(layer.mlp, "mlp."):
            if key in saved:
                tensor.data = tensor.new_empty(saved[key].shape)
        _refresh_sizes(layer.mlp)
    steps = [step for name, step in layer.mlp.named_children() if f"mlp.{name}.bias" in saved]
    bare = [step for step in steps if getattr(step, "bias", 0) is None]
    for step in bare:
        step.bias = _blank((step.out_channels,), like=step.weight)
    return bool(bare)


def _refresh_sizes(mlp: Any) -> None:
    for step in mlp:
        if isinstance(step, nn.Linear):
            step.out_channels, step.in_channels = step.weight.shape
        elif isinstance(step, torch.nn.LayerNorm):
            step.normalized_shape = tuple(step.weight.shape)
        elif hasattr(step, "num_features") and step.weight is not None:
            step.num_features = len(step.weight)


def _blank(shape: Any, like: Any) -> torch.nn.Parameter:
    return torch.nn.Parameter(torch.zeros(shape, dtype=like.dtype, device=like.device))


def name_first_step(layer: Any, saved: dict[str, Any]) -> bool:
    """AttentiveFP has taken the first of `atom_convs` and `atom_grus` out of their lists."""
    own_names = {"atom_convs": "gate_conv", "atom_grus": "gru"}
    steps = [re.fullmatch(r"(atom_convs|atom_grus)\.(\d+)\.(.*)", key) for key in saved]
    moved = {}
    for step in filter(None, steps):
        group, number, rest = step.groups()
        path = f"{group}.{int(number) - 1}" if int(number) else own_names[group]
        moved[f"{path}.{rest}"] = saved.pop(step.string)
    saved.update(moved)
    return True


def join_relations(layer: Any, saved: dict[str, Any]) -> bool:
    """HGTConv keeps the matrices of all relations in one tensor, ordered by head."""
    names = ["__".join(edge_type) for edge_type in getattr(layer, "edge_types", ())]
    fits = names and all(f"{old}.{name}" in saved for old in ("a_rel", "m_rel") for name in names)
    for old, today in (("a_rel", "k_rel"), ("m_rel", "v_rel")) if fits else ():
        matrices = [saved.pop(f"{old}.{name}") for name in names]
        saved[f"{today}.weight"] = torch.stack(matrices, 1).flatten(0, 1)
    return bool(fits)


def has_rival_relations(layer: Any, saved: dict[str, Any]) -> bool:
    ends = collections.Counter(edge_type[-1] for edge_type in getattr(layer, "edge_types", ()))
    return max(ends.values(), default=0) > 1
