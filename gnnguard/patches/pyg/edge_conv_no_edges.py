"""EdgeConv and DynamicEdgeConv on a graph without edges."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from ...core.patch import Patch
from ...guards.mode import readable
from .. import zero_rows
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("EdgeConv")


@PATCH.wraps("torch_geometric.nn:EdgeConv.message")
@PATCH.wraps("torch_geometric.nn:DynamicEdgeConv.message", since="1.6")
def _message(call: Callable[..., Tensor], self: Any, x_i: Tensor, x_j: Tensor) -> Tensor:
    dim = getattr(self, "node_dim", 0)
    if not readable(x_i) or x_i.size(dim) > 0:
        return call(self, x_i, x_j)

    def on_dummy_rows() -> Tensor:
        messages = call(self, zero_rows.dummy_rows(x_i, dim), zero_rows.dummy_rows(x_j, dim))
        return zero_rows.emptied(messages, [x_i, x_j], dim)

    def on_zero_rows() -> Tensor:
        if not PATCH.holds("spoils_state"):
            return call(self, x_i, x_j)
        with zero_rows.traceless(self, x_i.device):
            return call(self, x_i, x_j)

    harmful = PATCH.holds("empty_launch", x_i.device.type)
    return zero_rows.run(_SITE, self, x_i.device, on_zero_rows, on_dummy_rows, harmful)


@PATCH.wraps("torch_geometric.nn:EdgeConv.forward")
def _forward(call: Callable[..., Tensor], self: Any, x: Any, edge_index: Any) -> Tensor:
    if not readable(edge_index) or edge_index.shape != (2, 0):
        return call(self, x, edge_index)
    own_message = not type(self).message.__module__.startswith("torch_geometric.")
    sides = list(x) if isinstance(x, (tuple, list)) else [x]
    if not (own_message or PATCH.holds("loses_rows")) or not all(map(readable, sides)):
        return call(self, x, edge_index)
    dim = getattr(self, "node_dim", 0) if sides[0].dim() > 1 else 0
    reverse = self.flow == "target_to_source" and not PATCH.holds("pair_is_source_then_target")
    targets = sides[0 if reverse else -1].size(dim)
    if PATCH.holds("spoils_state"):  # it reallocates the storage of an empty tensor
        edge_index = torch.empty(2, 0, dtype=edge_index.dtype, device=edge_index.device)

    def on_dummy_rows() -> Tensor:
        empty = [side.narrow(dim, 0, 0) for side in sides]
        rows = tuple(zero_rows.dummy_rows(side, dim) for side in empty)
        edges = torch.arange(zero_rows.DUMMY_ROWS, device=edge_index.device).repeat(2, 1)
        return zero_rows.emptied(call(self, rows if len(rows) == 2 else rows[0], edges), empty, dim)

    if own_message:
        out = zero_rows.run(
            _SITE, self, edge_index.device, lambda: call(self, x, edge_index), on_dummy_rows
        )
    else:
        out = call(self, x, edge_index)
    if not isinstance(out, Tensor):
        return out
    dim = getattr(self, "node_dim", 0)
    if (out.size(dim) == 0) != (targets == 0):
        shape = list(out.shape)
        shape[dim] = targets
        out = out.new_zeros(shape) + zero_rows.zero_link([out])
    if PATCH.holds("spoils_state") and torch.is_grad_enabled() and not out.requires_grad:
        out = out + zero_rows.zero_link([*sides, *self.parameters()])
        if out.requires_grad:
            _SITE.stepped_in()
    return out


def reproduce() -> None:
    from torch_geometric.nn import EdgeConv

    class Flatten(torch.nn.Module):
        def forward(self, rows: Tensor) -> Tensor:
            return rows.view(len(rows), -1)

    linear = torch.nn.Linear(8, 3)
    norm = torch.nn.BatchNorm1d(3)
    conv = EdgeConv(torch.nn.Sequential(Flatten(), linear, norm))
    out = conv(torch.ones(5, 4), torch.empty(2, 0, dtype=torch.long))
    out.sum().backward()
    expect(torch.equal(out, torch.zeros(5, 3)), "the output is not zero")
    expect(linear.weight.grad is not None and linear.weight.grad.norm() == 0, "no zero gradient")
    expect(norm.state_dict()["running_mean"].norm() == 0, "BatchNorm's statistics changed")
