"""Find leaks between the three results of a link split."""

from __future__ import annotations

from typing import Any, Iterator

import numpy
import torch
from torch import Tensor

from ..core.site import Site
from ..tensors import as_array
from .report import Finding, Report

_NAMES = ("train", "val", "test")
_REMEDY = "Split with RandomLinkSplit, setting is_undirected and rev_edge_types to match the graph"


def examine(splits: list[Any], key: str) -> Report:
    if not all(hasattr(split, "edge_stores") for split in splits):
        Site("check_split").refuse(
            "expected three PyG graphs",
            "Pass the results of RandomLinkSplit",
            kind="wrong type",
            value=[type(split).__name__ for split in splits],
        )
    stores = [{store._key: store for store in split.edge_stores} for split in splits]
    labelled = {
        relation for each in stores for relation, store in each.items() if _labelled(store, key)
    }
    if not labelled:
        Site("check_split").refuse(
            f"no split has {key}_index",
            "Pass the split's key",
            kind="missing",
            value=f"{key}_index",
        )
    return Report(
        (f for relation in sorted(labelled, key=str) for f in _leaks(stores, relation, key)), 3
    )


def _labelled(store: Any, key: str) -> list[tuple[Tensor, Tensor]]:
    """The positive and the negative pairs, or nothing."""
    if f"pos_{key}_index" in store:
        positives = store[f"pos_{key}_index"]
        return [
            (
                positives,
                store[f"neg_{key}_index"] if f"neg_{key}_index" in store else positives[:, :0],
            )
        ]
    if f"{key}_index" not in store:
        return []
    pairs = store[f"{key}_index"]
    label = store[key] if key in store else pairs.new_ones(pairs.size(1))
    negative = label == 0 if label.dim() == 1 else (label == 0).flatten(1).all(1)
    return [(pairs[:, ~negative], pairs[:, negative])]


def _leaks(stores: list[dict[Any, Any]], relation: Any, key: str) -> Iterator[Finding]:
    none = torch.empty(2, 0, dtype=torch.long)
    graphs = [each[relation].edge_index if relation in each else none for each in stores]
    labels = [(_labelled(each.get(relation, {}), key) or [(none, none)])[0] for each in stores]
    one_type = relation is None or relation[0] == relation[-1]
    undirected = one_type and _among(graphs[0].flip(0), graphs[0], False).all()
    attribute = f"{key}_index" if relation is None else f"{relation!r}.{key}_index"

    def overlap(
        split: int, kind: str, pairs: Tensor, others: Tensor, where: str
    ) -> Iterator[Finding]:
        shared = as_array(pairs.cpu())[:, _among(pairs, others, undirected)]
        if shared.size > 0:
            first = shared[:, 0].tolist()
            problem = (
                f"{shared.shape[1]:,} of {_NAMES[split]}'s pairs are {where}, first {tuple(first)}"
            )
            yield Finding(split, attribute, "error", kind, first, problem, _REMEDY)

    # A relation that mirrors the training edges is this one's reverse, and can leak as well.
    mirrors = [
        other
        for other, store in stores[0].items()
        if other not in (None, relation)
        and (other[0], other[-1]) == (relation[-1], relation[0])
        and graphs[0].numel() > 0
        and "edge_index" in store
        and _among(graphs[0], store.edge_index.flip(0), False).all()
    ]
    for split in (1, 2):
        for earlier in range(split + 1):
            seen = [
                graphs[earlier],
                *(stores[earlier][other].edge_index.flip(0) for other in mirrors),
            ]
            where = f"among the edges that {_NAMES[earlier]} passes messages on"
            yield from overlap(
                split,
                f"leak into {_NAMES[earlier]}'s graph",
                labels[split][0],
                torch.cat(seen, 1),
                where,
            )
        for earlier in range(split):
            ours = torch.cat(labels[split], 1)
            theirs = torch.cat(labels[earlier], 1)
            yield from overlap(
                split,
                f"also labelled in {_NAMES[earlier]}",
                ours,
                theirs,
                f"labelled in {_NAMES[earlier]} too",
            )


def _among(pairs: Tensor, others: Tensor, undirected: bool) -> Any:
    both = numpy.concatenate([as_array(pairs.cpu()), as_array(others.cpu())], 1).astype(numpy.int64)
    both = numpy.sort(both, 0) if undirected else both
    keys = both[0] * (both.max(initial=0) + 1) + both[1]
    return numpy.isin(keys[: pairs.size(1)], keys[pairs.size(1) :])
