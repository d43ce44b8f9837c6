"""The old classes and attributes of DGL's datasets."""

from __future__ import annotations

import collections
from types import SimpleNamespace
from typing import Any

import dgl
import networkx
import torch

from ..old_names import TABLE

SSTBatch = collections.namedtuple("SSTBatch", ["graph", "mask", "wordid", "label"])
_ENTITY_DATASETS = {"aifb": "AIFB", "mutag": "MUTAG", "bgs": "BGS", "am": "AM"}


def _fields(dataset: Any) -> Any:
    """Of the nodes that have labels."""
    return dataset[0].nodes[getattr(dataset, "predict_category", None)].data


def _as_networkx(dataset: Any) -> Any:
    """Kept, since programs add loops to it."""
    graph = vars(dataset)["graph"] = networkx.DiGraph()
    graph.add_nodes_from(range(dataset[0].num_nodes()))
    graph.add_edges_from(zip(*(ids.tolist() for ids in dataset[0].edges())))
    return graph


networkx_graph = property(_as_networkx)
graph = property(lambda self: self[0])
graphs = property(lambda self: [self[i] for i in range(len(self))])
features = property(lambda self: _fields(self)["feat"])
labels = property(lambda self: _fields(self)["label"])
label_array = property(lambda self: _fields(self)["label"].numpy())
train_mask = property(lambda self: _fields(self)["train_mask"].numpy())
val_mask = property(lambda self: _fields(self)["val_mask"].numpy())
test_mask = property(lambda self: _fields(self)["test_mask"].numpy())
train_idx = property(lambda self: _fields(self)["train_mask"].nonzero()[:, 0])
test_idx = property(lambda self: _fields(self)["test_mask"].nonzero()[:, 0])
all_features = property(lambda self: self._feats)
all_labels = property(lambda self: self._labels)
train_triples = property(lambda self: self._train)
valid_triples = property(lambda self: self._valid)
test_triples = property(lambda self: self._test)


class CoraDataset(dgl.data.CoraGraphDataset):
    def __init__(self) -> None:
        caution = "this is today's Cora, whose order of nodes and split differ from DGL 0.4's"
        TABLE.used("dgl.data:CoraDataset", caution)
        super().__init__()


def load_data(dataset: str, bfs_level: int = 3, relabel: bool = False) -> Any:
    """The last two only saved work, by dropping nodes that no labelled node hears from."""
    if dataset not in _ENTITY_DATASETS:
        triples = dgl.data.knowledge_graph.load_data(dataset)
        if triples is None:
            raise ValueError(f"Unknown dataset: {dataset}")
        return triples
    caution = "this is today's graph of that name, which has no literals and is not pruned"
    TABLE.used("dgl.contrib.data:load_data", caution)
    source = getattr(dgl.data, f"{_ENTITY_DATASETS[dataset]}Dataset")()
    whole = dgl.to_homogeneous(source[0])
    is_labelled = whole.ndata[dgl.NTYPE] == source[0].get_ntype_id(source.predict_category)
    labelled = is_labelled.nonzero()[:, 0]
    classes = torch.zeros(whole.num_nodes(), dtype=torch.long)
    classes[labelled] = _fields(source)["label"].clamp(min=0)
    # The old graphs had a relation of loops, as the first.
    sources, targets = (torch.cat([whole.nodes(), ids]) for ids in whole.edges())
    types = torch.cat([torch.zeros_like(classes), whole.edata[dgl.ETYPE] + 1])
    num_rels = len(source[0].etypes) + 1
    _, groups, sizes = (targets * num_rels + types).unique(return_inverse=True, return_counts=True)
    return SimpleNamespace(
        num_nodes=whole.num_nodes(),
        num_rels=num_rels,
        num_classes=source.num_classes,
        labels=classes.numpy(),
        train_idx=labelled[_fields(source)["train_mask"].bool()].numpy(),
        test_idx=labelled[_fields(source)["test_mask"].bool()].numpy(),
        edge_src=sources.numpy(),
        edge_dst=targets.numpy(),
        edge_type=types.numpy(),
        edge_norm=(1 / sizes[groups]).numpy(),
    )
