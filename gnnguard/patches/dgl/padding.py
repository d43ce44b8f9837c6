"""Padded batches, in which a graph without rows shifts those of the graphs after it.

`topk_nodes`, `topk_edges`, SortPooling and the SetTransformers rest on these.
"""

from __future__ import annotations

from typing import Any, Callable

import dgl
import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.mode import on_cpu, readable
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("pad_packed_tensor")


def _may_have_zero(lengths: Any) -> bool:
    """On an accelerator a look would cost a sync, and the code below costs none but DGL's own."""
    if not isinstance(lengths, Tensor):
        return 0 in lengths
    return readable(lengths) and len(lengths) > 1 and not (on_cpu(lengths) and lengths.all())


def _places(lengths: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The graph of each of `count` rows, and its number there."""
    if on_cpu(lengths):
        _SITE.stepped_in("a graph has no rows")
    ends = lengths.cumsum(0)
    rows = torch.arange(count, device=lengths.device)
    graphs = torch.bucketize(rows, ends[:-1], right=True)
    return graphs, rows - (ends - lengths)[graphs]


@PATCH.wraps("dgl.backend.pytorch:pad_packed_tensor")
def _pad(call: Callable[..., Tensor], input: Any, lengths: Any, value: Any, l_min: Any) -> Tensor:
    if not _may_have_zero(lengths):
        return call(input, lengths, value, l_min)
    lengths = torch.as_tensor(lengths, device=input.device)
    width = max(int(lengths.max()), l_min or 0)
    padded = input.new_full((len(lengths), width, *input.shape[1:]), value)
    return padded.index_put_(_places(lengths, len(input)), input)


@PATCH.wraps("dgl.backend.pytorch:pack_padded_tensor")
def _pack(call: Callable[..., Tensor], input: Any, lengths: Any) -> Tensor:
    if not _may_have_zero(lengths):
        return call(input, lengths)
    lengths = torch.as_tensor(lengths, device=input.device)
    return input[_places(lengths, int(lengths.sum()))]


def reproduce() -> None:
    graph = dgl.batch([dgl.graph(([], []), num_nodes=count) for count in (2, 0, 0, 1)])
    graph.ndata["x"] = torch.tensor([[1.0], [2.0], [3.0]])
    found = dgl.topk_nodes(graph, "x", 1)[0].flatten().tolist()
    expect(found == [2, 0, 0, 3], f"the tops of [1, 2], [], [] and [3] are {found}")
