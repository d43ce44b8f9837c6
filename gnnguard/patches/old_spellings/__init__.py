"""The one mechanism behind each library's `old_names.csv`. docs/architecture.md has the format."""

from __future__ import annotations

from ...core import hooks
from ...core.ledger import Ledger
from . import keywords, members, modules
from .keywords import has_started
from .table import Row, Table

__all__ = ["Table", "has_started", "supply"]


def supply(ledger: Ledger, table: Table) -> None:
    modules.install(ledger, table)
    for name, rows in table.by_module.items():

        def install(module: object, rows: list[Row] = rows) -> None:
            members.install(ledger, table, module, [row for row in rows if not row.keyword])
            keywords.install(ledger, table, module, [row for row in rows if row.keyword])

        hooks.when_imported(ledger, name, install)
