"""Streams of events: splits by time, and the latest neighbours and messages of TGN."""

from __future__ import annotations

import copy
from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.mode import on_cpu, readable
from ...tensors import stable_order
from ..expect import expect

PATCH = Patch(__name__)
_TGN = "torch_geometric.nn.models.tgn"
_EXACT_IN_FLOAT32 = 2**24
# A split whose parts are this near their sizes stays, since published results rest on such splits.
_TOLERATED_SHARE = 0.01


@PATCH.wraps("torch_geometric.data:TemporalData.train_val_test_split")
def _split(call: Callable[..., Any], self: Any, **ratios: Any) -> Any:
    parts = _by_exact_times(call, self, ratios)
    times = [part.t for part in parts if len(part.t) > 0]
    if all(early.max() <= late.min() for early, late in zip(times, times[1:])):
        return parts
    PATCH.site("TemporalData.train_val_test_split").repair(
        "t",
        "is not sorted, which would put later events into training than into the test",
        "Sort the events first, with data[data.t.argsort()]",
    )
    return _by_exact_times(call, self[stable_order(self.t)], ratios)


def _by_exact_times(call: Callable[..., Any], events: Any, ratios: dict[str, Any]) -> Any:
    """Upstream compares whole times in float32, where Unix time moves in steps of two minutes."""
    parts = call(events, **ratios)
    if events.t.is_floating_point() or events.t.abs().max() < _EXACT_IN_FLOAT32:
        return parts
    precise = copy.copy(events)
    precise.t = events.t.cpu().double()
    sizes = [len(part.t) for part in call(precise, **ratios)]
    if all(abs(len(part.t) - size) <= _TOLERATED_SHARE * size for part, size in zip(parts, sizes)):
        return parts
    PATCH.site("TemporalData.train_val_test_split").stepped_in()
    first, second = sizes[0], sizes[0] + sizes[1]
    return events[:first], events[first:second], events[second:]


@PATCH.wraps(f"{_TGN}:LastNeighborLoader.insert")
def _insert(call: Callable[..., None], self: Any, src: Any, dst: Any) -> None:
    """Of more than `size` events at a node in one call, upstream keeps any."""
    plain = all(readable(ids) and ids.dtype == torch.long and ids.dim() == 1 for ids in (src, dst))
    if not plain or len(src) != len(dst) or 2 * len(src) <= self.size:
        return call(self, src, dst)
    ends = torch.stack([src, dst], 1)
    nodes, counts = ends.unique(return_counts=True)
    if on_cpu(src):  # elsewhere the look would be a second sync
        if counts.max() <= self.size:
            return call(self, src, dst)
        PATCH.site("LastNeighborLoader").stepped_in()

    # Each node's places in `ends`, from its latest event back.
    age = torch.arange(self.size, device=src.device)
    places = stable_order(ends.flatten())[(counts.cumsum(0)[:, None] - 1 - age).clamp(min=0)]
    events = (self.cur_e_id + (places >> 1)).masked_fill(age >= counts[:, None], -1)
    neighbors = torch.cat([self.neighbors[nodes], ends.flatten()[places ^ 1]], 1)
    self.e_id[nodes], latest = torch.cat([self.e_id[nodes], events], 1).topk(self.size)
    self.neighbors[nodes] = neighbors.gather(1, latest)
    self.cur_e_id += len(src)
    return None


@PATCH.wraps(f"{_TGN}:LastAggregator.forward")
def _last(call: Callable[..., Tensor], self: Any, index: Any, dim_size: int, **rest: Any) -> Tensor:
    """Without torch_scatter, a node that has no message gets that of another."""
    out = call(self, index=index, dim_size=dim_size, **rest)
    if not readable(index) or len(index) < dim_size:  # upstream's mark is then past the messages
        return out
    silent = index.new_ones(dim_size, 1, dtype=torch.bool).index_fill_(0, index.long(), False)
    if on_cpu(index) and out[silent[:, 0]].any():
        PATCH.site("LastAggregator").stepped_in()
    return out.masked_fill(silent, 0)


def reproduce() -> None:
    from torch_geometric.nn.models.tgn import LastNeighborLoader

    loader = LastNeighborLoader(num_nodes=2, size=2)
    loader.insert(torch.tensor([0, 0, 1, 1]), torch.tensor([1, 1, 0, 0]))
    events = sorted(loader(torch.tensor([0]))[2].tolist())
    expect(events == [2, 3], f"the latest 2 of 4 events are {events}")
