"""The data loaders and block samplers of DGL 0.5 to 0.9."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import dgl
import numpy
import torch
from dgl import dataloading

from ....core.ledger import View

_OLD_NAMES = {"g": "graph", "nids": "indices", "eids": "indices", "block_sampler": "graph_sampler"}
_EDGE_OPTIONS = ("exclude", "reverse_eids", "reverse_etypes", "negative_sampler")


def start_sampler(call: Any, self: Any, num_layers: int, return_eids: Any = False) -> None:
    call(self)
    old = {"num_layers": num_layers, "return_eids": return_eids, "_has_old_hooks": True}
    vars(self).update({**old, **vars(self)})  # the subclass may have set its own


def start_sampler_by_position(call: Any, self: Any, **today: Any) -> None:
    start_sampler(call, self, today["prefetch_node_feats"], bool(today["prefetch_labels"]))


def start_neighbor_sampler(call: Any, fanouts: Any, edge_dir: Any, **rest: Any) -> None:
    if isinstance(edge_dir, bool):  # the second and third were `replace` and `return_eids`
        edge_dir, rest = "in", {**rest, "replace": edge_dir, "prob": None}
    call(fanouts=[-1 if each is None else each for each in fanouts], edge_dir=edge_dir, **rest)


def start_full_sampler(call: Any, self: Any, n_layers: int, return_eids: bool) -> None:
    call(self, n_layers)


def sample_frontier(self: Any, block_id: int, g: Any, seed_nodes: Any) -> Any:
    options = {"edge_dir": self.edge_dir, "prob": self.prob, "replace": self.replace}
    return g.sample_neighbors(seed_nodes, self.fanouts[block_id], **options)


num_layers = property(lambda self: len(self.fanouts))


def assign_block_eids(block: Any, frontier: Any) -> Any:
    for etype in block.canonical_etypes:
        fields = block.edges[etype].data
        fields[dgl.EID] = frontier.edges[etype].data[dgl.EID][fields[dgl.EID].long()]
    return block


def _without(frontier: Any, edge_ids: Any) -> Any:
    return frontier if edge_ids is None else dgl.sampling.utils.EidExcluder(edge_ids)(frontier)


def blocks_from_frontiers(
    call: Any, self: Any, g: Any, seed_nodes: Any, exclude_eids: Any = None
) -> list[Any]:
    blocks: list[Any] = []
    is_neighbor_sampler = isinstance(self, dataloading.NeighborSampler)
    for layer in reversed(range(len(self.fanouts) if is_neighbor_sampler else self.num_layers)):
        frontier = _without(self.sample_frontier(layer, g, seed_nodes), exclude_eids)
        block = dgl.to_block(frontier, seed_nodes)
        has_ids = all(dgl.EID in frontier.edges[each].data for each in frontier.canonical_etypes)
        if has_ids and getattr(self, "return_eids", True):
            assign_block_eids(block, frontier)
        seed_nodes = {ntype: block.srcnodes[ntype].data[dgl.NID] for ntype in block.srctypes}
        blocks.insert(0, block)
    return blocks


def _is_users(sampler: Any, method: str) -> bool:
    owner = next((cls for cls in type(sampler).__mro__ if method in vars(cls)), None)
    return owner is not None and not owner.__module__.startswith("dgl.")


def _takes_all_neighbors(sampler: Any) -> bool:
    is_plain = isinstance(sampler, dataloading.NeighborSampler) and sampler.prob is None
    is_full = is_plain and all(isinstance(each, int) and each == -1 for each in sampler.fanouts)
    return is_full and sampler.edge_dir == "in"


def _all_neighbors(
    g: Any, nodes: Any, fanout: int, exclude_edges: Any, output_device: Any, **_: Any
) -> Any:
    return _without(g.in_subgraph(nodes), exclude_edges).to(output_device)


class _Adapted(dataloading.Sampler):
    """A sampler of any release, with today's interface. It samples from `graph`, if given."""

    def __init__(self, sampler: Any, graph: Any = None) -> None:
        self.sampler = sampler
        self.graph = graph
        self.output_device = getattr(sampler, "output_device", None)
        self.prob = getattr(sampler, "prob", None)  # DGL 2.3's collators read it

    def sample(self, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> Any:
        g = g if self.graph is None else self.graph
        sampler = self.sampler
        options = {} if exclude_eids is None else {"exclude_eids": exclude_eids}
        if _is_users(sampler, "sample"):
            return sampler.sample(g, seed_nodes, *options.values())
        if _is_users(sampler, "sample_blocks"):
            result = sampler.sample_blocks(g, seed_nodes, **options)
        elif _is_users(sampler, "sample_frontier"):
            result = blocks_from_frontiers(None, sampler, g, seed_nodes, exclude_eids)
        else:
            if _takes_all_neighbors(sampler):  # today's shuffles them, and the old ones did not
                g = View(g, sample_neighbors=functools.partial(_all_neighbors, g))
            return sampler.sample(g, seed_nodes, **options)
        if isinstance(result[0], dgl.DGLGraph):  # the blocks alone, until DGL 0.7
            return result[0].srcdata[dgl.NID], result[-1].dstdata[dgl.NID], result
        return sampler.assign_lazy_features(result)

    sample_blocks = sample


def start_collator(call: Any, graph_sampler: Any, **rest: Any) -> None:
    call(graph_sampler=_Adapted(graph_sampler), **rest)


def _by_todays_names(args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    by_position = (
        inspect.signature(dataloading.DataLoader.__init__).bind_partial(None, *args).arguments
    )
    del by_position["self"]
    return {**by_position, **{_OLD_NAMES.get(key, key): each for key, each in kwargs.items()}}


def _as_ids(ids: Any, graph: Any) -> Any:
    """Lists and arrays served graphs of either id type."""
    if isinstance(ids, dict):
        return {key: _as_ids(each, graph) for key, each in ids.items()}
    is_plain = isinstance(ids, (list, tuple, range, numpy.ndarray))
    is_narrow = getattr(graph, "idtype", None) == torch.int32
    return torch.tensor(ids, dtype=torch.int32) if is_plain and is_narrow else ids


class NodeDataLoader(dataloading.DataLoader):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        options = _by_todays_names(args, kwargs)
        options.pop("pin_memory", None)  # today's loader decides that itself
        sampler = self._for_batches(options.pop("graph_sampler"), options)
        options["indices"] = _as_ids(options["indices"], options["graph"])
        super().__init__(graph_sampler=sampler, **options)

    def _for_batches(self, sampler: Any, options: dict[str, Any]) -> Any:
        return _Adapted(sampler)

    def set_epoch(self, epoch: int) -> None:
        """DGL 0.7 needed this to shuffle anew in each epoch, which today's loader does itself."""


class EdgeDataLoader(NodeDataLoader):
    def _for_batches(self, sampler: Any, options: dict[str, Any]) -> Any:
        for_edges = {name: options.pop(name, None) for name in _EDGE_OPTIONS}
        adapted = _Adapted(sampler, options.pop("g_sampling", None))
        if isinstance(sampler, dataloading.EdgePredictionSampler):
            return sampler
        return dataloading.as_edge_prediction_sampler(adapted, **for_edges)
