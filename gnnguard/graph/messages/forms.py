"""What is known of a deferred tensor, in terms of tables with a row per node."""

from __future__ import annotations

import functools
from typing import Any, Callable, NamedTuple

from torch import Tensor

from .deferred import Deferred
from .edges import SOURCE, TARGET
from .propagation import Propagation


class Term(NamedTuple):
    """The rows of `table` at one end of each edge, in the last dimension from `start` on."""

    table: Tensor
    side: int
    negated: bool = False
    start: int = 0

    def columns(self, of: Tensor) -> Tensor:
        """Its part of the last dimension, with its sign."""
        part = of.narrow(-1, self.start, self.table.shape[-1])
        return -part if self.negated else part


class Terms(NamedTuple):
    """Their sum."""

    terms: tuple[Term, ...]


class Bent(NamedTuple):
    """A function of `terms` that never falls."""

    terms: tuple[Term, ...]
    function: Callable[[Tensor], Tensor]
    slope: float | None  # if it is `leaky_relu`


class Weighted(NamedTuple):
    """The source's row, with a factor for each edge and head."""

    table: Tensor
    weights: Tensor


class Product(NamedTuple):
    """The target's row times the source's."""

    own: Tensor
    table: Tensor


class Probed(NamedTuple):
    """Times a tensor that is the same for all edges."""

    inner: Terms | Bent
    probe: Tensor


def of_terms(run: Propagation, *terms: Term) -> Deferred:
    """None is negated, and all have one shape."""

    def compute() -> Tensor:
        return functools.reduce(Tensor.add_, (run.gather(term.table, term.side) for term in terms))

    table = terms[0].table
    return Deferred(run, (run.edges.length, *table.shape[1:]), table, Terms(terms), compute)


def form_of(value: Any, kind: Any) -> Any:
    """Its form, if it is deferred and of that kind."""
    return value.form if type(value) is Deferred and isinstance(value.form, kind) else None


def table_of(value: Any, side: int) -> Tensor | None:
    """The table, if `value` is nothing but its rows at that end."""
    form = form_of(value, Terms)
    if form is None or len(form.terms) > 1:
        return None
    table, its_side, negated, _ = form.terms[0]
    return table if its_side == side and not negated else None


def are_whole(terms: tuple[Term, ...], shape: tuple[int, ...]) -> bool:
    return all(term.table.shape[1:] == shape[1:] for term in terms)


def by_side(terms: tuple[Term, ...]) -> tuple[Tensor | None, Tensor | None]:
    """The sum of whole terms for the sources, and that for the targets."""
    sums: dict[int, Tensor] = {}
    for table, side, negated, _ in terms:
        signed = -table if negated else table
        sums[side] = sums[side] + signed if side in sums else signed
    return sums.get(SOURCE), sums.get(TARGET)
