"""Put a plain function in the place of a TorchScript one, whose code cannot be swapped."""

from __future__ import annotations

import linecache
import sys
import typing
from typing import Any

import torch

from ..core.hooks import namespace
from ..core.ledger import Ledger

# Kept for the next enable(): modules that were imported in between still hold these.
_forwarders: dict[tuple[str, str], Any] = {}


def unscript(ledger: Ledger, module: Any, name: str) -> None:
    """Rebind `module.name` wherever it was imported. The replacement can be scripted again."""
    scripted = getattr(module, name, None)
    if not isinstance(scripted, torch.jit.ScriptFunction):
        return
    if (module.__name__, name) not in _forwarders:
        _forwarders[module.__name__, name] = _forwarder(module.__name__, name, scripted)
    for holder in list(sys.modules.values()):
        if namespace(holder).get(name) is scripted:
            ledger.set(holder, name, _forwarders[module.__name__, name])


def _forwarder(module: str, name: str, scripted: Any) -> Any:
    schema: Any = scripted.schema
    parameters = [
        f"{a.name}: {a.type.annotation_str}"
        + (f" = {a.default_value!r}" if a.has_default_value() else "")
        for a in schema.arguments
    ]
    source = (
        f"def {name}({', '.join(parameters)}):\n"
        f"    return scripted({', '.join(a.name for a in schema.arguments)})\n"
    )
    filename = f"<gnnguard: {module}.{name}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    scope = {**vars(typing), "__name__": module, "Tensor": torch.Tensor, "scripted": scripted}
    exec(compile(source, filename, "exec", dont_inherit=True), scope)
    scope[name].__doc__ = scripted.__doc__
    return scope[name]
