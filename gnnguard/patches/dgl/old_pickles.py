"""Graphs and whole models that DGL 0.4.3 to 1.0 pickled."""

from __future__ import annotations

import pickle
from typing import Any, Callable

import dgl
import torch

from ...core import hooks
from ...core.ledger import Ledger
from ...core.patch import Patch
from ...core.probes import is_probing
from ..expect import expect
from ..old_files.loading import code_of
from ..old_files.unpickling import PickledMethod, has, watch_for_missing, watch_pickles

PATCH = Patch(__name__)
# For each class, an attribute that today's layers always have and old ones lack.
_NEW_ATTRIBUTES = {
    **dict.fromkeys(("AGNNConv", "EdgeConv", "GraphConv", "SGConv"), "_allow_zero_in_degree"),
    "ChebConv": "linear",
    "GATConv": "has_explicit_bias",
    "GINConv": "activation",
    "HeteroGraphConv": "mod_dict",
    "RelGraphConv": "linear_r",
}


class FrameRef:
    """DGL 0.4's view of some rows of a frame. It lasts only until its graph is unpickled."""


@PATCH.installs
def _install(ledger: Ledger) -> None:
    def watch_layers(nn: Any) -> None:
        for name, attribute in _NEW_ATTRIBUTES.items():
            watch_for_missing(ledger, PATCH, getattr(nn, name), attribute)
        watch_pickles(ledger, PATCH, nn.SAGEConv, _has_its_bias_elsewhere)
        watch_pickles(ledger, PATCH, nn.HGTConv, _has_an_old_list)
        for name in ("basis_message_func", "bdd_message_func"):
            ledger.set(nn.RelGraphConv, name, PickledMethod())

    hooks.when_imported(ledger, "dgl.nn.pytorch", watch_layers)
    earlier = vars(dgl.frame).get("__getattr__")

    def __getattr__(name: str) -> Any:
        if name == "FrameRef" and not is_probing(hooks.importer(2), "attribute"):
            return FrameRef
        if earlier is not None:
            return earlier(name)
        raise AttributeError(f"module 'dgl.frame' has no attribute {name!r}")

    ledger.set(dgl.frame, "__getattr__", __getattr__)


def _has_its_bias_elsewhere(state: Any) -> bool:
    if has(state, "fc_self"):
        linear = state["_modules"].get("fc_self")  # a subclass may have added either
        is_biased = getattr(linear, "bias", True) is not None or state.get("_aggre_type") == "gcn"
        return state["_parameters"].get("bias") is not None and not is_biased
    return not has(state, "bias")


def _has_an_old_list(state: Any) -> bool:
    """torch cannot use a ParameterList that it pickled before 1.12."""
    priors = state["_modules"].get("relation_pri")
    return isinstance(priors, torch.nn.ParameterList) and "_size" not in vars(priors)


@PATCH.wraps("dgl.heterograph:DGLGraph.__setstate__")
def _set_state(call: Callable[..., None], self: Any, state: Any) -> None:
    if isinstance(state, dict) and "_node_frame" not in state:
        call(self, state)
    else:
        code_of(PATCH, "graphs").renew(PATCH, self, state, call)


def reproduce() -> None:
    conv = dgl.nn.SAGEConv(1, 1, "mean", bias=False)
    conv.bias = torch.nn.Parameter(torch.tensor([7.0]))  # as 0.6 to 0.9 had it
    output = pickle.loads(pickle.dumps(conv))(dgl.graph(([0], [0])), torch.zeros(1, 1))
    expect(output.item() == 7, "the bias is lost")
