"""The modules, names and keywords of DGL 0.4.3 and later, from old_names.csv."""

from __future__ import annotations

import dgl

from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect
from ..old_spellings import Table, supply

PATCH = Patch(__name__)
TABLE = Table("dgl", "DGL")


@PATCH.installs
def _install(ledger: Ledger) -> None:
    supply(ledger, TABLE)


def reproduce() -> None:
    message = dgl.function.copy_src(src="h", out="m")
    expect(message.name == "copy_u", f"copy_src gives {message.name}")
