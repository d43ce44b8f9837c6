"""torch's ops on deferred tensors. Each gives None where it has no way around the values."""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch
from torch import Tensor
from torch.nn import functional

from ...guards.mode import is_plain
from . import attention
from .deferred import REWRITES, Deferred, settled
from .edges import SOURCE, TARGET
from .forms import (
    Bent,
    Probed,
    Product,
    Term,
    Terms,
    Weighted,
    are_whole,
    by_side,
    form_of,
    of_terms,
    table_of,
)
from .propagation import Propagation
from .sums import dots

Rewrite = Callable[..., Any]


def gathered(run: Propagation, table: Tensor, side: int) -> Deferred:
    """`table` has floats, and a row for each id at that end of the edges."""
    return of_terms(run, Term(table, side))


def _rewrites(*names: str) -> Callable[[Rewrite], Rewrite]:
    def register(rewrite: Rewrite) -> Rewrite:
        for owner in (torch, Tensor, functional):
            REWRITES.update({getattr(owner, n): rewrite for n in names if hasattr(owner, n)})
        return rewrite

    return register


def _derived(func: Any, args: tuple[Any, ...], form: Any, shape: Any = None) -> Deferred:
    """If its values are needed after all, they come from the program's own op."""
    parts = [part for arg in args for part in (arg if type(arg) is list else [arg])]
    parents = [part for part in parts if type(part) is Deferred]
    first = parents[0]
    shape = first.shape if shape is None else shape
    return Deferred(first.run, shape, first, form, lambda: func(*settled(args)), parents)


def _goes_with(other: Any, rows: Deferred) -> bool:
    kind_fits = type(other) is Deferred or is_plain(other)
    return kind_fits and other.dtype is rows.dtype and other.device == rows.device


@_rewrites("mul", "multiply", "__mul__", "__rmul__")
def _multiply(left: Any, right: Any) -> Deferred | None:
    pair = [part for part in (left, right) if type(part) is Deferred and part.form is not None]
    if not pair:
        return None
    rows = max(pair, key=lambda part: part.shape.numel())
    other = right if rows is left else left
    if not _goes_with(other, rows):
        return None
    if other.shape == rows.shape and len(pair) == 2:
        return _product(rows, other)
    other = settled(other)
    if _is_per_edge(other, rows):
        return _weighted(rows, other)
    inner = form_of(rows, (Terms, Bent))
    if inner and rows.dim() > 1 and other.shape in (rows.shape[1:], (1, *rows.shape[1:])):
        probe = other.clone()  # it is small
        return _derived(torch.mul, (rows, probe), Probed(inner, probe.reshape(rows.shape[1:])))
    return None


@_rewrites("div", "divide", "__truediv__")
def _divide(left: Any, right: Any) -> Deferred | None:
    if form_of(left, (Terms, Weighted)) is None or not _goes_with(right, left):
        return None
    is_narrower = right.shape.numel() < left.shape.numel() and _is_per_edge(right, left)
    return _multiply(left, settled(right).reciprocal()) if is_narrower else None


def _is_per_edge(factors: Tensor | Deferred, rows: Deferred) -> bool:
    """Whether it has the leading sizes of `rows`, and then only ones."""
    shape = factors.shape
    return len(shape) == rows.dim() and any(
        shape[:split] == rows.shape[:split] and shape[split:].numel() == 1
        for split in range(1, len(shape))
    )


def _weighted(rows: Deferred, factors: Tensor) -> Deferred | None:
    run = rows.run
    table = table_of(rows, SOURCE)
    earlier = form_of(rows, Weighted)
    if table is None and earlier is None:
        return None
    factors = factors if run.exact else run.own(factors)
    weights = factors if factors.dim() == 2 else factors.flatten(1)
    if earlier is not None:
        if earlier.weights.shape != weights.shape:
            return None
        table, weights = earlier.table, earlier.weights * weights
    return _derived(torch.mul, (rows, factors), Weighted(table, weights))  # type: ignore[arg-type]


def _product(left: Deferred, right: Deferred) -> Deferred | None:
    for near, far in ((left, right), (right, left)):
        own = table_of(near, TARGET)
        table = table_of(far, SOURCE)
        if own is not None and table is not None:
            return _derived(torch.mul, (left, right), Product(own, table))
    return None


def _combined(func: Any, left: Any, right: Any) -> Deferred | None:
    first = form_of(left, Terms)
    second = form_of(right, Terms)
    if first is None or second is None or left.shape != right.shape or not _goes_with(left, right):
        return None
    added = (term._replace(negated=term.negated != (func is torch.sub)) for term in second.terms)
    return _derived(func, (left, right), Terms((*first.terms, *added)))


@_rewrites("add", "__add__")
def _add(left: Any, right: Any) -> Deferred | None:
    return _combined(torch.add, left, right)


@_rewrites("sub", "__sub__")
def _subtract(left: Any, right: Any) -> Deferred | None:
    return _combined(torch.sub, left, right)


def _is_last(dim: Any, rows: Deferred) -> bool:
    return type(dim) is int and rows.dim() > 1 and dim in (-1, rows.dim() - 1)


@_rewrites("cat", "concat")
def _concatenate(tensors: Any, dim: Any = 0) -> Deferred | None:
    parts = list(tensors)
    terms: list[Term] = []
    width = 0
    for part in parts:
        form = form_of(part, Terms)
        if form is None or not _is_last(dim, part) or not _goes_with(parts[0], part):
            return None
        if part.shape[:-1] != parts[0].shape[:-1]:
            return None
        terms += [term._replace(start=term.start + width) for term in form.terms]
        width += part.shape[-1]
    return _derived(torch.cat, (parts, dim), Terms(tuple(terms)), (*parts[0].shape[:-1], width))


def _reshaped(method: Any, rows: Any, *args: Any) -> Deferred | None:
    form = form_of(rows, (Terms, Weighted))
    if form is None or any(type(arg) not in (int, tuple, list, torch.Size) for arg in args):
        return None
    shape = method(torch.empty(rows.shape, device="meta"), *args).shape
    if shape[:1] != rows.shape[:1]:
        return None
    if isinstance(form, Terms):
        if not are_whole(form.terms, rows.shape):
            return None
        form = Terms(tuple(t._replace(table=t.table.reshape(-1, *shape[1:])) for t in form.terms))
    return _derived(method, (rows, *args), form, shape)


_rewrites("view")(lambda rows, *args: _reshaped(Tensor.view, rows, *args))
_rewrites("reshape")(lambda rows, *args: _reshaped(Tensor.reshape, rows, *args))
_rewrites("unsqueeze")(lambda rows, dim: _reshaped(Tensor.unsqueeze, rows, dim))


def _keeps_precision(terms: tuple[Term, ...]) -> bool:
    """A difference of positions far from the origin is exact only if it is taken first.

    In EdgeConv a position is also there by itself, and brings as much rounding.
    """
    starts = [term.start for term in terms]
    alone = {id(term.table) for term in terms if starts.count(term.start) == 1}
    return all(
        any(id(other.table) in alone for other in terms if other.start == term.start)
        for term in terms
    )


def _per_node(
    run: Propagation, terms: tuple[Term, ...], factor: Tensor, apply: Callable[..., Tensor]
) -> list[Term]:
    """`apply(table, its columns of factor)`, once for each table at each end."""
    merged: dict[tuple[int, int], tuple[Tensor, Tensor]] = {}
    for term in terms:
        key = id(term.table), term.side
        columns = term.columns(factor)
        merged[key] = term.table, merged[key][1] + columns if key in merged else columns
    return [
        Term(apply(run.without_unused(table, side), columns), side)
        for (_, side), (table, columns) in merged.items()
    ]


def _has_fewer_rows(terms: tuple[Term, ...], rows: Deferred) -> bool:
    tables = {(id(term.table), term.side): term.table.numel() for term in terms}
    return sum(tables.values()) <= rows.shape.numel()


@_rewrites("linear")
def _linear(input: Any, weight: Any, bias: Any = None) -> Deferred | None:
    form = form_of(input, Terms)
    given = [weight] if bias is None else [weight, bias]
    if form is None or not all(is_plain(part) and _goes_with(part, input) for part in given):
        return None
    if input.dim() < 2 or weight.shape[1:] != input.shape[-1:] or weight.numel() == 0:
        return None
    if bias is not None and bias.shape != weight.shape[:1]:
        return None
    if not (_keeps_precision(form.terms) and _has_fewer_rows(form.terms, input)):
        return None
    biases = [bias]  # for the first table only

    def mapped(table: Tensor, columns: Tensor) -> Tensor:
        return functional.linear(table, columns, biases.pop() if biases else None)

    input.run.has_fused = True
    return of_terms(input.run, *_per_node(input.run, form.terms, weight, mapped))


@_rewrites("matmul", "__matmul__")
def _times_matrix(input: Any, other: Any) -> Deferred | None:
    return _linear(input, other.t()) if is_plain(other) and other.dim() == 2 else None


def _bent(rows: Any, function: Any, slope: float | None, inplace: bool) -> Deferred | None:
    form = form_of(rows, Terms)
    if form is None or not are_whole(form.terms, rows.shape):
        return None
    if not inplace:
        return _derived(function, (rows,), Bent(form.terms, function, slope))
    if rows.parents or rows.children:
        return None
    before = rows.compute
    rows.form = Bent(form.terms, function, slope)
    rows.compute = lambda: function(before())
    return rows


@_rewrites("relu")
def _relu(input: Any, inplace: bool = False) -> Deferred | None:
    return _bent(input, torch.relu, None, inplace)


@_rewrites("leaky_relu")
def _leaky_relu(input: Any, negative_slope: Any = 0.01, inplace: bool = False) -> Deferred | None:
    if type(negative_slope) not in (int, float) or not negative_slope > 0:
        return None
    function = functools.partial(functional.leaky_relu, negative_slope=negative_slope)
    return _bent(input, function, negative_slope, inplace)


@_rewrites("dropout")
def _dropout(input: Any, p: Any = 0.5, training: Any = True, inplace: bool = False) -> Any:
    """One that drops anything needs the values, and so draws upstream's random numbers."""
    is_idle = type(p) in (int, float) and (p == 0 or (training is False and 0 <= p <= 1))
    return input if is_idle else None


@_rewrites("sum")
def _sum_of_columns(input: Any, dim: Any = None, keepdim: bool = False) -> Tensor | None:
    form = form_of(input, (Product, Probed))
    if form is None or not _is_last(dim, input):
        return None
    run = input.run
    if isinstance(form, Product):
        scores = dots(run.edges, run.own(form.own), run.own(form.table), input.shape[1:-1].numel())
    else:
        found = _probed_scores(input, *form)
        if found is None:
            return None
        scores = found
    run.has_fused = True
    shape = (*input.shape[:-1], 1) if keepdim else input.shape[:-1]
    return scores if scores.shape == shape else scores.view(shape)


def _probed_scores(rows: Deferred, inner: Terms | Bent, probe: Tensor) -> Tensor | None:
    run = rows.run
    if isinstance(inner, Terms):
        if not _keeps_precision(inner.terms):
            return None
        terms = _per_node(run, inner.terms, probe, lambda table, part: (table * part).sum(-1))
        return of_terms(run, *terms).value()
    table, own = by_side(inner.terms)
    if inner.slope is None or table is None or own is None:
        return None
    probe = probe.reshape(-1, probe.shape[-1])
    own, table = (run.own(part).reshape(-1, *probe.shape) for part in (own, table))
    return attention.leaky_dots(run.edges, own, table, probe, inner.slope)
