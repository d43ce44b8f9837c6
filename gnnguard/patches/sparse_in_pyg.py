"""How PyG comes to know the stand-in for torch_sparse, whichever is imported first.

Without that package PyG has placeholders for its classes, which the stand-in's replace. PyG's flag
is set only once the program imports torch_sparse, since it changes what `ToSparseTensor` returns.
"""

from __future__ import annotations

import contextlib
import importlib
import operator
import sys
from typing import Any, Iterator, Union

import torch

from ..core.hooks import namespace
from ..core.ledger import Ledger
from ..standins import torch_sparse as ours
from . import script_caches
from .safe_loading import allow

_OWN = {
    "SparseTensor": ours.SparseTensor,
    "SparseStorage": ours.SparseStorage,
    "torch_sparse": ours,
}
_postponed: list[list[tuple[Any, Any]]] = []
_twins: dict[int, Any] = {}  # so that exchanging twice brings the very same type hint back
_was_imported = False


def is_in_use() -> bool:
    """Whether PyG has the stand-in's classes."""
    flags = sys.modules.get("torch_geometric.typing")
    return getattr(flags, "SparseTensor", None) is ours.SparseTensor


def alias_ops(ledger: Ledger) -> None:
    for name, op in ours.OPS.items():
        ledger.set(torch.ops.torch_sparse, name, op)
    if hasattr(torch.serialization, "safe_globals"):
        homes = {ours.SparseTensor: "tensor", ours.SparseStorage: "storage"}
        named = [(cls, f"torch_sparse.{home}.{cls.__name__}") for cls, home in homes.items()]
        allow(ledger, named if torch.__version__ >= "2.6" else homes)


def import_stand_in() -> None:
    """On behalf of a program that has shown in another way that it wants torch_sparse."""
    with contextlib.suppress(ImportError):  # the stand-in is switched off
        importlib.import_module("torch_sparse")


def announce_import(ledger: Ledger) -> None:
    global _was_imported
    _was_imported = True
    while _postponed:
        _exchange(_postponed.pop())
    if is_in_use():
        for name, module in list(sys.modules.items()):
            if name.startswith("torch_geometric.") and "WITH_TORCH_SPARSE" in namespace(module):
                ledger.set(module, "WITH_TORCH_SPARSE", True)


def name_package(ledger: Ledger) -> None:
    """PyG 2.3 has `object` for the package, which is no placeholder that could be exchanged."""
    if sys.modules["torch_geometric.typing"].torch_sparse is object:
        for name, module in list(sys.modules.items()):
            if name.startswith("torch_geometric.") and "torch_sparse" in namespace(module):
                ledger.set(module, "torch_sparse", ours)


def replace_placeholders(ledger: Ledger) -> None:
    """Unless code that is scripted already would no longer fit. That waits for the import."""
    flags = vars(sys.modules["torch_geometric.typing"])
    pairs = [(flags[name], own) for name, own in _OWN.items() if _is_pygs(flags.get(name))]

    def undo() -> None:
        _postponed.clear()
        if not _was_imported and script_caches.can_forget(ours.SparseTensor):
            _exchange([(own, theirs) for theirs, own in pairs])

    ledger.on_undo(undo)
    if script_caches.can_forget(flags["SparseTensor"]):
        _exchange(pairs)
    else:
        _postponed.append(pairs)


def _is_pygs(placeholder: Any) -> bool:
    """Anything else may have other uses, and must not be exchanged in every module."""
    return getattr(placeholder, "__module__", None) == "torch_geometric.typing"


def _exchange(pairs: list[tuple[Any, Any]]) -> None:
    """Wherever a module has imported the first of a pair. TorchScript would not mix the two."""
    replacements = {id(old): new for old, new in pairs}
    telltales = {*replacements, id(vars(sys.modules["torch_geometric.typing"])["Adj"])}
    for name, module in list(sys.modules.items()):
        names = {} if name.startswith("gnnguard.") else namespace(module)
        if not telltales.isdisjoint(map(id, list(names.values()))):
            _replace_in(names, replacements)
    layers = getattr(sys.modules.get("torch_geometric.nn"), "MessagePassing", None)
    for layer in _subclasses(layers) if isinstance(layers, type) else ():
        # The types of their caches. From Python 3.14, asking a user's class would evaluate them.
        if layer.__module__.startswith("torch_geometric.") or "__annotations__" in vars(layer):
            _replace_in(getattr(layer, "__annotations__", {}), replacements)
    script_caches.forget(pairs[0][0])


def _replace_in(names: dict[str, Any], replacements: dict[int, Any]) -> None:
    names.update({key: _with(replacements, value) for key, value in list(names.items())})


def _with(replacements: dict[int, Any], hint: Any) -> Any:
    if type(hint).__module__ != "typing" or not isinstance(getattr(hint, "__args__", None), tuple):
        return replacements.get(id(hint), hint)
    parts = tuple(_with(replacements, part) for part in hint.__args__)
    if all(map(operator.is_, parts, hint.__args__)):
        return hint
    if id(hint) not in _twins:
        twin = Union[parts] if hint.__origin__ is Union else hint.copy_with(parts)
        _twins.update({id(hint): twin, id(twin): hint})
    return _twins[id(hint)]


def _subclasses(cls: type[Any]) -> Iterator[type]:
    for child in cls.__subclasses__():
        yield child
        yield from _subclasses(child)
