"""torch_sparse's neighbour samplers."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from ...core.site import Site
from ...graph.sampling import subgraphs
from ..typed_graphs import EDGE, relations_of, typed, untyped


class Samplers:
    """PyG leaves the weights out of its call."""

    def __init__(self, site: Site, weights: Any) -> None:
        self._site = site
        self._weights = weights if isinstance(weights, dict) else {EDGE: weights}

    def hetero_neighbor_sample(
        self,
        node_types: Any,
        edge_types: Any,
        colptr_dict: Any,
        row_dict: Any,
        input_node_dict: Any,
        num_neighbors_dict: Any,
        num_hops: int,
        replace: bool,
        directed: bool,
    ) -> tuple[Any, ...]:
        graph = edge_types, colptr_dict, row_dict, num_neighbors_dict
        relations = relations_of(*graph, self._weights)
        nodes, picked = subgraphs.sample(
            self._site, node_types, [*relations.values()], input_node_dict, replace
        )
        if not directed:
            picked = [subgraphs.induced(self._site, each, nodes) for each in relations.values()]
        parts = ({key: part[i] for key, part in zip(relations, picked)} for i in range(3))
        return ({name: group.ids for name, group in nodes.items()}, *parts)

    def neighbor_sample(
        self,
        colptr: Tensor,
        row: Tensor,
        input_node: Tensor,
        num_neighbors: list[int],
        replace: bool,
        directed: bool,
    ) -> tuple[Any, ...]:
        graph = typed(colptr, row, input_node, num_neighbors)
        return untyped(self.hetero_neighbor_sample(*graph, len(num_neighbors), replace, directed))
