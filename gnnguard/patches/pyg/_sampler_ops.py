"""gnnguard's neighbour sampler behind the calling conventions of pyg-lib and torch_sparse."""

from __future__ import annotations

from typing import Any

import torch

from ...core.site import Site
from ...ops import _subgraphs
from ...ops._subgraphs import Relation

_NODE, _EDGE = "node", ("node", "to", "node")
_KEY = "__".join(_EDGE)


class PygLib:
    def __init__(self, site: Site) -> None:
        self._site = site

    def hetero_neighbor_sample(
        self,
        node_types: Any,
        edge_types: Any,
        colptrs: Any,
        rows: Any,
        seeds: Any,
        fanouts: Any,
        *rest: Any,
    ) -> tuple[Any, ...]:
        *attributes, _, replace, _, disjoint, strategy, _ = rest
        if len(attributes) == 3:  # PyG 2.4 has no edge times
            attributes.insert(1, None)
        node_time, edge_time, seed_time, weights = (given or {} for given in attributes)
        if strategy not in ("uniform", "last"):
            self._site.refuse(
                f"temporal_strategy is {strategy!r}",
                "Use 'uniform' or 'last'",
                kind="bad value",
                value=strategy,
            )
        deadlines = None
        if node_time or edge_time:
            if not seed_time and not seeds.keys() <= node_time.keys():
                self._site.refuse(
                    "the seeds have no time",
                    "Pass input_time or edge_label_time",
                    kind="missing",
                    value="input_time",
                )
            times = [
                seed_time[t] if seed_time else node_time[t][ids.long()] for t, ids in seeds.items()
            ]
            deadlines = torch.cat(times).cpu()

        keys = ["__".join(edge_type) for edge_type in edge_types]
        relations = [
            Relation(
                source,
                target,
                colptrs[key],
                rows[key],
                fanouts[key],
                weights.get(key),
                edge_time.get(key),
                node_time.get(source),
            )
            for key, (source, _, target) in zip(keys, edge_types)
        ]
        node_types = dict.fromkeys([*node_types, *(end for r in relations for end in r[:2])])
        nodes, edges = _subgraphs.sample(
            self._site,
            list(node_types),
            relations,
            seeds,
            replace,
            disjoint,
            deadlines,
            strategy == "last",
        )
        dtype = next(iter(seeds.values())).dtype
        ids = {
            t: torch.stack([n.trees, n.ids], 1) if n.trees is not None else n.ids
            for t, n in nodes.items()
        }
        row, col, edge = (
            {key: part[:3][i].to(dtype) for key, part in zip(keys, edges)} for i in range(3)
        )
        per_hop = (
            {t: n.per_hop for t, n in nodes.items()},
            {k: e.per_hop for k, e in zip(keys, edges)},
        )
        return (row, col, {t: found.to(dtype) for t, found in ids.items()}, edge, *per_hop)

    def neighbor_sample(
        self, colptr: Any, row: Any, seed: Any, fanouts: Any, *rest: Any
    ) -> tuple[Any, ...]:
        keys = (_NODE, _KEY, _NODE, _KEY) if len(rest) == 10 else (_NODE, _NODE, _KEY)
        attributes = [None if value is None else {key: value} for key, value in zip(keys, rest)]
        graph = [_NODE], [_EDGE], {_KEY: colptr}, {_KEY: row}, {_NODE: seed}, {_KEY: fanouts}
        return _untyped(self.hetero_neighbor_sample(*graph, *attributes, *rest[len(keys) :]))


class TorchSparse:
    """PyG comes here for induced subgraphs only, and leaves the weights out of the call."""

    def __init__(self, site: Site, weights: Any) -> None:
        self._site = site
        self._weights = weights if isinstance(weights, dict) else {_KEY: weights}

    def hetero_neighbor_sample(
        self,
        node_types: Any,
        edge_types: Any,
        colptrs: Any,
        rows: Any,
        seeds: Any,
        fanouts: Any,
        *rest: Any,
    ) -> tuple[Any, ...]:
        _, replace, _ = rest
        keys = ["__".join(edge_type) for edge_type in edge_types]
        relations = [
            Relation(source, target, colptrs[key], rows[key], fanouts[key], self._weights.get(key))
            for key, (source, _, target) in zip(keys, edge_types)
        ]
        nodes, _ = _subgraphs.sample(self._site, node_types, relations, seeds, replace)
        edges = [_subgraphs.induced(self._site, relation, nodes) for relation in relations]
        parts = ({key: part[i] for key, part in zip(keys, edges)} for i in range(3))
        return ({t: group.ids for t, group in nodes.items()}, *parts)

    def neighbor_sample(
        self, colptr: Any, row: Any, seed: Any, fanouts: Any, *rest: Any
    ) -> tuple[Any, ...]:
        graph = [_NODE], [_EDGE], {_KEY: colptr}, {_KEY: row}, {_NODE: seed}, {_KEY: fanouts}
        return _untyped(self.hetero_neighbor_sample(*graph, len(fanouts), *rest))


def _untyped(results: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(next(iter(result.values())) for result in results)
