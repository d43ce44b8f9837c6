"""DeepWalk and MetaPath2Vec, which take the -1 after a walk's early end for a node."""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.ledger import View, globals_of, with_globals
from ...core.patch import Patch
from ...guards.mode import on_cpu, readable
from ..expect import expect
from ._internals import cache_of, index_of

PATCH = Patch(__name__)
_EARLY_END = "a walk has ended early"


@PATCH.wraps("dgl.nn:MetaPath2Vec.__init__", "dgl.nn:MetaPath2Vec.sample", rebinds=["random_walk"])
def _ragged_walks(call: Callable[..., Any], **arguments: Any) -> Any:
    """Both loop over `traces.cpu().numpy()`, and ask each row for its length."""

    def random_walk(**options: Any) -> tuple[View, Tensor]:
        traces, types = globals_of(call)["random_walk"](**options)
        rows = traces.cpu().numpy()
        if (rows < 0).any():
            PATCH.site("MetaPath2Vec").stepped_in(_EARLY_END)
            rows = [row[row >= 0] for row in rows]
        return View(traces, cpu=lambda: View(traces, numpy=lambda: rows)), types

    return with_globals(call, random_walk=random_walk)(**arguments)


@PATCH.wraps("dgl.nn:MetaPath2Vec.forward")
def _pair_loss(call: Callable[..., Tensor], self: Any, pos_u: Any, pos_v: Any, neg_v: Any) -> Any:
    if len(pos_u) == 0:  # the mean would be NaN
        return self.node_embed(pos_u).sum() + self.context_embed(pos_v).sum()
    if len(pos_u) == 1:  # it would squeeze the pairs' dimension away
        return call(self, *(torch.cat([ids, ids]) for ids in (pos_u, pos_v, neg_v)))
    return call(self, pos_u, pos_v, neg_v)


def _has_sink(graph: Any) -> bool:
    cache = cache_of(index_of(graph))
    if "has sink" not in cache:
        cache["has sink"] = bool((graph.out_degrees() == 0).any())
    return cache["has sink"]


@PATCH.wraps("dgl.nn:DeepWalk.forward")
def _walk_loss(call: Callable[..., Tensor], self: Any, batch_walk: Tensor) -> Tensor:
    may_end = readable(batch_walk) and (on_cpu(batch_walk) or _has_sink(self.g))
    if not may_end or not (batch_walk == -1).any():
        return call(self, batch_walk)
    PATCH.site("DeepWalk").stepped_in(_EARLY_END)
    # One long walk of all the real nodes, with only the pairs that lie within one of the walks.
    is_real = (batch_walk != -1).cpu()
    places = is_real.flatten().cumsum(0).view_as(is_real) - 1
    are_real = is_real[:, self.idx_list_src] & is_real[:, self.idx_list_dst]
    nodes = batch_walk[is_real.to(batch_walk.device)]
    if not are_real.any():
        return self.node_embed(nodes[:0]).sum() + self.context_embed(nodes[:0]).sum()
    joined = View(
        self,
        walk_length=len(nodes),
        idx_list_src=places[:, self.idx_list_src][are_real],
        idx_list_dst=places[:, self.idx_list_dst][are_real],
    )
    return call(joined, nodes[None])


def reproduce() -> None:
    graph = dgl.heterograph({("a", "r", "b"): ([1], [0]), ("b", "s", "a"): ([0], [1])})
    model = dgl.nn.MetaPath2Vec(graph, ["r", "s"], window_size=1, emb_dim=2)
    count = len(model.sample([0])[0])
    expect(count == 0, f"a node without edges is in {count} pairs")
