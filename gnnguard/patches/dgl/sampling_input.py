"""dgl.sampling.sample_neighbors with bad seeds, fanouts or probabilities."""

from __future__ import annotations

import functools
from typing import Any, Callable, Mapping

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.indices import check_ids
from ...guards.mode import readable
from ...guards.sampling import check_fanout, check_weights
from .._expect import expect_refusal
from ._errors import dgl_entry

PATCH = Patch(__name__)
_ENTRY = dgl_entry(PATCH, "sample_neighbors")


@PATCH.wraps("dgl.sampling.neighbor:_sample_neighbors|sample_neighbors")
def _sample(
    call: Callable[..., Any], g: Any, nodes: Any, fanout: Any, edge_dir: str, prob: Any, **rest: Any
) -> Any:
    seeds = _checked_seeds(g, nodes)
    if isinstance(fanout, Mapping):
        for etype, value in fanout.items():
            check_fanout(_ENTRY, f"fanout[{etype!r}]", int(value))
    elif not isinstance(fanout, dgl.ndarray.NDArray):
        check_fanout(_ENTRY, "fanout", int(fanout))
    if isinstance(prob, str):
        _check_probabilities(g, seeds, edge_dir, prob)
    return call(g, nodes, fanout, edge_dir, prob, **rest)


def _checked_seeds(graph: Any, nodes: Any) -> dict[str, Tensor]:
    typed = isinstance(nodes, Mapping)
    if not typed and len(graph.ntypes) > 1:
        return {}  # upstream asks for the type
    seeds = {}
    for ntype, given in (nodes if typed else {graph.ntypes[0]: nodes}).items():
        name = f"nodes[{ntype!r}]" if typed else "nodes"
        if ntype not in graph.ntypes:
            if len(torch.as_tensor(given).reshape(-1)) == 0:
                continue
            _ENTRY.refuse(f"{name} is of no type in the graph", f"Use one of {graph.ntypes}")
        # Lists and arrays go through upstream's conversion, which accepts whole floats.
        ids = given if isinstance(given, Tensor) else torch.as_tensor(given).long()
        if readable(ids):
            # A block has one type name on both sides.
            frames = [f for f, other in zip(graph._node_frames, graph.ntypes) if other == ntype]
            check_ids(_ENTRY, name, ids, max(frame.num_rows for frame in frames))
            seeds[ntype] = ids
    return seeds


def _check_probabilities(graph: Any, seeds: dict[str, Tensor], edge_dir: str, prob: str) -> None:
    def reached(etype: Any, ids: Tensor) -> Tensor:
        edges_of = graph.in_edges if edge_dir == "in" else graph.out_edges
        return edges_of(ids.to(graph.device, graph.idtype), form="eid", etype=etype)

    # A relation without the field is sampled uniformly, by design.
    for etype, frame in zip(graph.canonical_etypes, graph._edge_frames):
        ids = seeds.get(etype[2 if edge_dir == "in" else 0])
        if ids is not None and prob in frame and readable(frame[prob]):
            name = f"prob: edges[{etype[1]!r}].data[{prob!r}]"
            check_weights(_ENTRY, name, frame[prob], functools.partial(reached, etype, ids))


def reproduce() -> None:
    graph = dgl.graph(([1, 2, 3], [0, 0, 0]))
    graph.edata["p"] = torch.tensor([1.0, float("nan"), -1.0])
    sample = functools.partial(dgl.sampling.sample_neighbors, graph)
    expect_refusal("prob", lambda: sample([0], 2, prob="p"), "a NaN probability is accepted")
    expect_refusal("nodes", lambda: sample([4], 2), "node 4 of 4 is accepted")
