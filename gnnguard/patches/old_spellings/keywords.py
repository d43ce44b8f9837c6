"""Keywords that were renamed or dropped, and arguments in an order that has changed."""

from __future__ import annotations

import collections.abc
import inspect
from typing import Any, Callable, NamedTuple

import numpy
import torch

from ...core.hooks import is_stand_in
from ...core.ledger import Ledger
from ...core.patch import upstream_function
from ...core.probes import is_probing
from ...core.site import users_frame
from .results import shortening
from .table import Row, Table

# In a row about the order, `name/kind` says that today such a value fails in that place.
_KINDS: dict[str, Any] = {
    "any": object,
    "bool": bool,
    "callable": collections.abc.Callable,
    "dtype": torch.dtype,
    "float": float,
    "int": (int, numpy.integer),
    "pair": (tuple, list),
    "str": str,
    "true": bool,
    "weights": torch.Tensor,
}


class _Order(NamedTuple):
    row: Row
    start: int  # after `self`
    signs: list[tuple[int, str]]  # a place, and the kind that gives an old call away there


def install(ledger: Ledger, table: Table, module: object, rows: list[Row]) -> None:
    by_function: dict[Any, dict[str, Row]] = {}
    for row in rows:
        found: Any = module
        for name in row.path.split("."):
            found = getattr(found, "__dict__", {}).get(name)
        if isinstance(found, type):
            found = vars(found).get("__init__")
        found = getattr(found, "__func__", found)
        function = found if is_stand_in(row.module) else upstream_function(found)
        if function is not None and not _still_holds(row, function):
            by_function.setdefault(function, {})[row.keyword] = row
    for function, by_keyword in by_function.items():
        orders = [_order(row, function) for row in by_keyword.values() if row.order]
        wrapper = _translator(table, by_keyword, orders)
        for row in by_keyword.values():
            if row.keyword.startswith("->"):
                wrapper = shortening(table, row, wrapper)
        ledger.wrap_loosely(function, wrapper)


def _still_holds(row: Row, function: Any) -> bool:
    code = inspect.unwrap(function).__code__
    places = list(code.co_varnames[_start(function) : code.co_argcount])
    if row.order:
        return row.order == places[: len(row.order)]
    return row.keyword in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _start(function: Any) -> int:
    return int(inspect.unwrap(function).__code__.co_varnames[:1] in (("self",), ("cls",)))


def _order(row: Row, function: Any) -> _Order:
    start = _start(function)
    places = enumerate(row.keyword.split(), start)
    signs = [(place, kind) for place, each in places for kind in each.split("/")[1:]]
    return _Order(row, start, [*signs, (inspect.unwrap(function).__code__.co_argcount, "any")])


def _translator(table: Table, rows: dict[str, Row], orders: list[_Order]) -> Callable[..., Any]:
    unfit = rows.get("...")

    def translate(call: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        for row, start, signs in orders:
            for place, kind in signs:
                is_marked = place < len(args) and isinstance(args[place], _KINDS[kind])
                if is_marked and _is_old(row, args[start:], args[place], kind):
                    return _old_order(table, row, again(call), args[:start], args[start:], kwargs)
        for keyword in kwargs:
            if keyword in rows and not is_probing(users_frame(), "call"):
                return _old_keyword(table, rows[keyword], again(call), args, dict(kwargs))
        if unfit is None:
            return call(*args, **kwargs)
        try:
            return call(*args, **kwargs)
        except TypeError as error:
            if has_started(error) or is_probing(users_frame(), "call"):
                raise
        if unfit.by == "gone":
            table.refuse(unfit)
        result = table.value(unfit)(call, *args, **kwargs)
        table.used(unfit)
        return result

    def again(call: Any) -> Callable[..., Any]:
        return lambda *args, **kwargs: translate(call, args, kwargs)

    return translate


def has_started(error: TypeError) -> bool:
    """In the frame that made a call: whether the arguments did bind, and the error came later."""
    return error.__traceback__ is None or error.__traceback__.tb_next is not None


def _is_old(row: Row, args: Any, marked: Any, kind: str) -> bool:
    if (kind == "weights" and not marked.is_floating_point()) or (kind == "true" and not marked):
        return False
    return len(args) <= len(row.order) and not is_probing(users_frame(), "call")


def _old_order(table: Table, row: Row, call: Any, subject: Any, args: Any, kwargs: Any) -> Any:
    if row.by == "gone":
        table.refuse(row)
    caution = "earlier releases had other arguments in these places"
    table.used(row, caution if row.by == "warned" else "")
    return call(*subject, **dict(zip(row.order, args)), **kwargs)


def _old_keyword(table: Table, row: Row, call: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if row.by == "gone" or (row.by[:1] == "=" and repr(kwargs[row.keyword]) != row.by[1:]):
        table.refuse(row)
    caution = f"it had an effect up to {table.title} {row.last}, and is ignored"
    table.used(row, caution if row.by == "warned" else "")
    if "." in row.by and row.by[0] != "=":
        return table.value(row)(call, *args, **kwargs)
    value = kwargs.pop(row.keyword)
    return call(*args, **kwargs, **({} if row.by else {row.today.rstrip("="): value}))
