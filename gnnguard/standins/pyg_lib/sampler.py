"""pyg-lib's neighbour samplers, in CSC form as PyG calls them."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ...core import matrix
from ...core.site import Site
from ...graph.sampling import subgraphs
from ..typed_graphs import EDGE, NODE, relations_of, typed, untyped


def samplers(site: Site) -> Samplers | _SamplersWithoutEdgeTime:
    """Those whose parameters the installed PyG expects."""
    ops = Samplers(site)
    release = matrix.adapter("pyg_lib")
    return ops if release == "0.4" else _SamplersWithoutEdgeTime(ops, weighted=release == "0.3")


class Samplers:
    def __init__(self, site: Site) -> None:
        self._site = site

    def hetero_neighbor_sample(
        self,
        node_types: Any,
        edge_types: Any,
        rowptr_dict: Any,
        col_dict: Any,
        seed_dict: Any,
        num_neighbors_dict: Any,
        node_time_dict: Any,
        edge_time_dict: Any,
        seed_time_dict: Any,
        edge_weight_dict: Any,
        csc: bool,
        replace: bool,
        directed: bool,
        disjoint: bool,
        temporal_strategy: str,
        return_edge_id: bool,
    ) -> tuple[Any, ...]:
        if temporal_strategy not in ("uniform", "last"):
            problem = f"temporal_strategy is {temporal_strategy!r}"
            self._site.refuse(
                problem, "Use 'uniform' or 'last'", kind="bad value", value=temporal_strategy
            )
        timed = node_time_dict or edge_time_dict
        deadlines = (
            self._deadlines(seed_dict, seed_time_dict, node_time_dict or {}) if timed else None
        )
        graph = edge_types, rowptr_dict, col_dict, num_neighbors_dict
        relations = relations_of(*graph, edge_weight_dict, edge_time_dict, node_time_dict)
        ends = (end for relation in relations.values() for end in relation[:2])
        types = list(dict.fromkeys([*node_types, *ends]))
        options = replace, disjoint, deadlines, temporal_strategy == "last"
        nodes, edges = subgraphs.sample(
            self._site, types, [*relations.values()], seed_dict, *options
        )

        dtype = next(iter(seed_dict.values())).dtype
        ids = {
            name: (n.ids if n.trees is None else torch.stack([n.trees, n.ids], 1)).to(dtype)
            for name, n in nodes.items()
        }
        parts = dict(zip(relations, edges))
        row, col, edge = ({key: e[:3][i].to(dtype) for key, e in parts.items()} for i in range(3))
        nodes_per_hop = {name: n.per_hop for name, n in nodes.items()}
        return row, col, ids, edge, nodes_per_hop, {key: e.per_hop for key, e in parts.items()}

    def neighbor_sample(
        self,
        rowptr: Tensor,
        col: Tensor,
        seed: Tensor,
        num_neighbors: list[int],
        node_time: Any,
        edge_time: Any,
        seed_time: Any,
        edge_weight: Any,
        *options: Any,
    ) -> tuple[Any, ...]:
        given = zip((NODE, EDGE, NODE, EDGE), (node_time, edge_time, seed_time, edge_weight))
        attributes: Any = [None if value is None else {key: value} for key, value in given]
        graph = typed(rowptr, col, seed, num_neighbors)
        return untyped(self.hetero_neighbor_sample(*graph, *attributes, *options))

    def _deadlines(self, seeds: Any, seed_time: Any, node_time: Any) -> Tensor:
        if not seed_time and not seeds.keys() <= node_time.keys():
            remedy = "Pass input_time or edge_label_time"
            self._site.refuse("the seeds have no time", remedy, kind="missing", value="input_time")
        times = [
            seed_time[t] if seed_time else node_time[t][ids.long()] for t, ids in seeds.items()
        ]
        return torch.cat(times).cpu()


class _SamplersWithoutEdgeTime:
    def __init__(self, newer: Samplers, weighted: bool) -> None:
        self._newer = newer
        self._no_weights: list[Any] = [] if weighted else [None]

    def hetero_neighbor_sample(
        self,
        node_types: Any,
        edge_types: Any,
        rowptr_dict: Any,
        col_dict: Any,
        seed_dict: Any,
        num_neighbors_dict: Any,
        time_dict: Any,
        seed_time_dict: Any,
        *later: Any,
    ) -> tuple[Any, ...]:
        graph = node_types, edge_types, rowptr_dict, col_dict, seed_dict, num_neighbors_dict
        times = time_dict, None, seed_time_dict
        return self._newer.hetero_neighbor_sample(*graph, *times, *self._no_weights, *later)

    def neighbor_sample(
        self,
        rowptr: Tensor,
        col: Tensor,
        seed: Tensor,
        num_neighbors: list[int],
        time: Any,
        seed_time: Any,
        *later: Any,
    ) -> tuple[Any, ...]:
        request = rowptr, col, seed, num_neighbors, time, None, seed_time
        return self._newer.neighbor_sample(*request, *self._no_weights, *later)
