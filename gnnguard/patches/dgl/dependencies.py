"""DGL imports packages that it does not declare, and fails on them one at a time."""

from __future__ import annotations

import importlib.util
import subprocess
import sys
from typing import Any, Callable

from ...core import hooks, stored
from ...core.errors import GuardError
from ...core.ledger import Ledger
from ...core.patch import Patch
from ..expect import expect

PATCH = Patch(__name__)
_SITE = PATCH.site("import dgl")
_DISTRIBUTIONS = {"pandas": "pandas", "yaml": "PyYAML", "pydantic": "pydantic"}


@stored.public
class MissingPackagesError(GuardError, ModuleNotFoundError, ValueError):
    """DGL needs packages that are not installed."""


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for package in ("dgl.data", "dgl.graphbolt"):
        hooks.intercept(ledger, package, _name_them_all)


def _name_them_all(proceed: Callable[[], None], module: Any) -> None:
    try:
        proceed()
    except ModuleNotFoundError as error:
        if error.name not in _DISTRIBUTIONS or isinstance(error, GuardError):
            raise
        _SITE.stepped_in()
        missing = [
            name for module, name in _DISTRIBUTIONS.items() if not importlib.util.find_spec(module)
        ]
        named = MissingPackagesError(
            f"import dgl: No module named {error.name!r}. DGL needs {', '.join(missing)} without "
            f"declaring so. Run: pip install {' '.join(missing)}"
        )
        named.name = error.name
        raise named from None


def reproduce() -> None:
    code = (
        "import sys; sys.modules.update(pandas=None, pydantic=None); import gnnguard, dgl.graphbolt"
    )
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    last = errors.strip().splitlines()[-1]
    expect("pandas" in last and "pydantic" in last, f"not all missing packages are named: {last}")
