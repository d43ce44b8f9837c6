"""Data, processed datasets and whole models that PyG 1.3 to 2.4 pickled."""

from __future__ import annotations

import inspect
import pickle
from typing import Any, Callable

import torch
from torch_geometric import nn
from torch_geometric.data import Batch, Data, Dataset, InMemoryDataset
from torch_geometric.datasets import tu_dataset

from ...core.ledger import Ledger, View
from ...core.patch import Patch
from ..expect import expect
from ..old_files.loading import code_of
from ..old_files.unpickling import PickledMethod, has, watch_for_missing, watch_pickles

PATCH = Patch(__name__)
# For each class, attributes that today's layers always have and old ones lack, the newest first.
_NEW_ATTRIBUTES = {
    nn.Aggregation: "_deterministic",
    nn.ASAPooling: "select gnn_intra_cluster",
    nn.AttentiveFP: "gate_conv",
    nn.BatchNorm: "allow_single_element",
    nn.DenseGCNConv: "lin",
    nn.DenseGraphConv: "lin_rel",
    nn.DenseSAGEConv: "lin_rel",
    nn.DimeNet: "max_num_neighbors",
    nn.GPSConv: "attn_type",
    nn.HeteroLinear: "_timing_cache _use_segment_matmul_heuristic_output",
    nn.HGTConv: "kqv_lin",
    nn.HypergraphConv: "attention_mode",
    nn.JumpingKnowledge: "num_layers",
    nn.LayerNorm: "mode",
    nn.MessagePassing: "_decomposed_layers _user_args",
    nn.MetaPath2Vec: "rowptr_dict",
    nn.MLP: "supports_norm_batch plain_last",
    nn.models.basic_gnn.BasicGNN: "supports_norm_batch",
    nn.Node2Vec: "rowptr",
    nn.PANPooling: "select",
    nn.ResGatedGraphConv: "edge_dim",
    nn.SAGPooling: "select min_score",
    nn.SchNet: "interaction_graph",
    nn.TGNMemory: "_assoc",
    nn.TopKPooling: "select min_score",
    nn.XConv: "num_workers",
}


@PATCH.installs
def _watch_layers(ledger: Ledger) -> None:
    for cls, attribute in _NEW_ATTRIBUTES.items():
        watch_for_missing(ledger, PATCH, cls, attribute)
    if isinstance(nn.Sequential, type):
        watch_for_missing(ledger, PATCH, nn.Sequential, "_children")
    if inspect.ismethod(nn.module_dict.ModuleDict.to_internal_key):  # since it takes tuples
        watch_pickles(ledger, PATCH, nn.HeteroConv, _has_joined_keys)
    if not hasattr(nn.Linear, "_lazy_load_hook"):
        ledger.set(nn.Linear, "_lazy_load_hook", PickledMethod())
        watch_pickles(ledger, PATCH, nn.Linear, lambda state: has(state, "_load_hook"))


def _has_joined_keys(state: Any) -> bool:
    convs = state["_modules"].get("convs")
    return any(key.count("__") == 2 and key[0] != "<" for key in getattr(convs, "_modules", ()))


@PATCH.installs
def _watch_data(ledger: Ledger) -> None:
    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        if type(self) is Batch:  # today's are of a class that also derives from their samples'
            code_of(PATCH, "graphs").choose_batch_class(self, state)
        super(Batch, self).__setstate__(state)

    def load_with(module: Any, name: str) -> View:
        def load(*arguments: Any, **named: Any) -> Any:
            found = getattr(module, name)(*arguments, **named)
            is_old = isinstance(found, tuple) and len(found) == 2 and isinstance(found[0], Data)
            return (*found, code_of(PATCH, "graphs").tu_sizes(found[0])) if is_old else found

        return View(module, **{name: load})

    ledger.set(Batch, "__setstate__", __setstate__)
    if hasattr(vars(tu_dataset).get("fs"), "torch_load"):
        ledger.set(tu_dataset, "fs", load_with(tu_dataset.fs, "torch_load"))
    else:
        ledger.set(tu_dataset, "torch", load_with(tu_dataset.torch, "load"))


@PATCH.installs
def _watch_datasets(ledger: Ledger) -> None:
    def __setstate__(self: Any, state: Any) -> None:
        if isinstance(state, dict) and _is_old_dataset(self, state):
            state = code_of(PATCH, "graphs").renewed_dataset(PATCH, self, state)
        later = getattr(super(Dataset, self), "__setstate__", None)
        if later is not None:
            return later(state)
        fields, slots = state if isinstance(state, tuple) else (state, {})
        vars(self).update(fields or {})
        for name, value in slots.items():
            setattr(self, name, value)

    if "__setstate__" not in vars(Dataset):
        ledger.set(Dataset, "__setstate__", __setstate__)


def _is_old_dataset(dataset: Any, state: dict[str, Any]) -> bool:
    if not {"root", "transform", "pre_transform", "pre_filter"} <= state.keys():
        return False  # it has skipped upstream's constructor
    is_in_memory = isinstance(dataset, InMemoryDataset)
    return "_indices" not in state or (is_in_memory and "data" in state and "_data" not in state)


@PATCH.wraps("torch_geometric.data.data:BaseData.__setstate__")
def _set_state(call: Callable[..., None], self: Any, mapping: dict[str, Any]) -> None:
    call(self, mapping)
    if "_tensor_attr_cls" not in mapping:
        code_of(PATCH, "graphs").renew(PATCH, self)


@PATCH.wraps("torch_geometric.data.in_memory_dataset:InMemoryDataset.get")
def _get(call: Callable[..., Any], self: Any, idx: int) -> Any:
    """With a single graph, PyG 1.x left each value that is not a tensor in a list."""
    sample = call(self, idx)
    store = getattr(sample, "__dict__", {}).get("_store")
    if store is not None and "_lists_of_1x" in vars(store):
        for key in vars(store).pop("_lists_of_1x") if self.slices is not None else ():
            sample[key] = sample[key][0]
    return sample


def reproduce() -> None:
    old = Data.__new__(Data)
    vars(old).update(x=torch.ones(2, 1), edge_index=None)
    expect(pickle.loads(pickle.dumps(old)).num_nodes == 2, "the nodes are lost")
