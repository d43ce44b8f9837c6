"""One round of gathering along edges, and what its steps share."""

from __future__ import annotations

from torch import Tensor

from ...guards.mode import on_cpu
from .edges import EDGE, SOURCE, TARGET, Edges, is_below, listed
from .sums import weighted_sum


class Propagation:
    def __init__(self, ids: Tensor, target_row: int, exact: bool, borrows: bool) -> None:
        """`exact` allows only what keeps every bit. With `borrows`, the program may yet write to
        the tensors that it gives, which upstream allows since it saves only gathered copies."""
        self.ids = ids
        self.edges = Edges(listed(ids), 1 - target_row, target_row)
        self.exact = exact
        self.borrows = borrows
        self.has_fused = False

    def fits(self, side: int, count: int) -> bool:
        """Whether the ids at that end of the edges are within [0, count)."""
        row = self.edges.start if side == SOURCE else self.edges.end
        return is_below(self.ids, self.edges.listed, row, count)

    def gather(self, table: Tensor, side: int) -> Tensor:
        edges = self.edges.between(side, EDGE)
        if self.exact or not on_cpu(table):
            return table.index_select(0, edges.sources)
        return weighted_sum(edges, edges.length, None, table)  # for its faster backward

    def own(self, tensor: Tensor) -> Tensor:
        """For keeping until later."""
        return tensor.clone() if self.borrows else tensor

    def without_unused(self, table: Tensor, side: int) -> Tensor:
        """A copy with zeros for nodes that no edge reads, whose NaN would spoil a gradient."""
        degrees = self.edges.between(TARGET - side, side).degrees(len(table), table)
        return table.masked_fill(degrees == 0, 0)
