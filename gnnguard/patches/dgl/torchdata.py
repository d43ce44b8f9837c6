"""GraphBolt imports modules that torchdata has removed.

Their replacements are visible only while GraphBolt is imported, and to users' own GraphBolt code.
Other libraries, which would take them for the whole of torchdata, do not find them.
"""

from __future__ import annotations

import importlib.util
import sys
import warnings
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

from ...core import hooks
from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("import dgl")
_supplied: dict[str, ModuleType] = {}


@PATCH.installs
def _install(ledger: Ledger) -> None:
    hooks.intercept(ledger, "dgl.graphbolt", _import_graphbolt)
    hooks.add_finder(ledger, _ForGraphBoltUsers())


def _import_graphbolt(proceed: Callable[[], None], module: Any) -> None:
    if _has_datapipes():
        return proceed()
    from ...standins import mirror

    _SITE.stepped_in()
    _supplied.update(mirror.mirrored("torchdata", "0.7.1"))
    ledger = Ledger()
    for name, stand_in in _supplied.items():
        ledger.set_item(sys.modules, name, stand_in)
    try:
        proceed()
    finally:
        ledger.undo()


def _has_datapipes() -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that they are deprecated
            for name in ("torchdata.datapipes.iter", "torchdata.dataloader2.graph"):
                importlib.import_module(name)
    except Exception:  # an old torchdata on a new torch fails in many ways
        return False
    return True


class _ForGraphBoltUsers:
    """Last on `sys.meta_path`, so it is asked only for what is not installed."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _supplied:
            return None
        frame = hooks.importer()
        graphbolt = sys.modules.get("dgl.graphbolt")
        imports_it = "dgl.graphbolt" in frame.f_code.co_names
        if imports_it or any(
            graphbolt and value is graphbolt for value in frame.f_globals.values()
        ):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _supplied[spec.name]

    def exec_module(self, module: ModuleType) -> None:
        """The module is complete already."""


def reproduce() -> None:
    import dgl.graphbolt as gb
    import torch

    items = gb.ItemSampler(gb.ItemSet(torch.arange(4), names="seeds"), 2)
    expect(len(list(gb.DataLoader(items.copy_to("cpu")))) == 2, "the loader lost a batch")
