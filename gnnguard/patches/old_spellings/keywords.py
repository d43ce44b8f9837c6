"""Keywords that were renamed or dropped, and calls that today's signature does not take."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from ...core.ledger import Ledger
from ...core.patch import upstream_function
from ...core.probes import is_probing
from ...core.site import users_frame
from .table import Row, Table


def install(ledger: Ledger, table: Table, module: object, rows: list[Row]) -> None:
    by_function: dict[Any, dict[str, Row]] = {}
    for row in rows:
        found: Any = module
        for name in row.path.split("."):
            found = getattr(found, "__dict__", {}).get(name)
        if isinstance(found, type):
            found = vars(found).get("__init__")
        function = upstream_function(getattr(found, "__func__", found))
        if function is not None and row.keyword not in _parameters(function):
            by_function.setdefault(function, {})[row.keyword] = row
    for function, by_keyword in by_function.items():
        ledger.wrap_loosely(function, _translator(table, by_keyword))


def _parameters(function: Any) -> tuple[str, ...]:
    code = inspect.unwrap(function).__code__
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _translator(table: Table, rows: dict[str, Row]) -> Callable[..., Any]:
    unfit = rows.get("...")

    def translate(call: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for keyword in kwargs:
            if keyword in rows and not is_probing(users_frame(), "call"):
                again = functools.partial(_spread, translate, call)
                return _old_keyword(table, rows[keyword], again, args, dict(kwargs))
        if unfit is None:
            return call(*args, **kwargs)
        try:
            return call(*args, **kwargs)
        except TypeError as error:
            has_started = error.__traceback__ is None or error.__traceback__.tb_next is not None
            if has_started or is_probing(users_frame(), "call"):
                raise
        result = table.value(unfit)(call, *args, **kwargs)
        table.used(unfit)
        return result

    return translate


def _spread(*args: Any, **kwargs: Any) -> Any:
    translate, call, *rest = args
    return translate(call, rest, kwargs)


def _old_keyword(table: Table, row: Row, call: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if row.by == "gone" or (row.by[:1] == "=" and repr(kwargs[row.keyword]) != row.by[1:]):
        table.refuse(row)
    table.used(row)
    if "." in row.by and row.by[0] != "=":
        return table.value(row)(call, *args, **kwargs)
    value = kwargs.pop(row.keyword)
    return call(*args, **kwargs, **({} if row.by else {row.today.rstrip("="): value}))
