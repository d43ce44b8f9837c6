"""How PyG comes to know the stand-in for torch_sparse, whichever is imported first.

Without that package PyG has placeholders for its classes, which the stand-in's replace. PyG's flag
is set only once the program imports torch_sparse, since it changes what `ToSparseTensor` returns.
"""

from __future__ import annotations

import sys
from typing import Any, Iterator, Union

import torch

from ..core.hooks import namespace
from ..core.ledger import Ledger
from ..standins import torch_sparse as ours
from .safe_loading import allow

_NAMES = ("SparseTensor", "SparseStorage", "torch_sparse", "Adj")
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


def announce_import(ledger: Ledger) -> None:
    global _was_imported
    _was_imported = True
    if is_in_use():
        for name, module in list(sys.modules.items()):
            if name.startswith("torch_geometric.") and "WITH_TORCH_SPARSE" in namespace(module):
                ledger.set(module, "WITH_TORCH_SPARSE", True)


def replace_placeholders(ledger: Ledger) -> None:
    flags = sys.modules["torch_geometric.typing"]
    own = {
        "SparseTensor": ours.SparseTensor,
        "SparseStorage": ours.SparseStorage,
        "torch_sparse": ours,
    }
    theirs, mine = zip(*((vars(flags)[name], own[name]) for name in own if name in vars(flags)))
    # A program that has imported the classes goes on using them.
    ledger.on_undo(lambda: None if _was_imported else _exchange(mine, theirs))
    _exchange(theirs, mine)


def _exchange(old: tuple[Any, ...], new: tuple[Any, ...]) -> None:
    """Wherever a module has imported them. TorchScript would not mix the two."""
    replacements = dict(zip(map(id, old), new))
    for name, module in list(sys.modules.items()):
        names = {} if name.startswith("gnnguard.") else namespace(module)
        for key in names.keys() & _NAMES:
            names[key] = _with(replacements, names[key])
    layers = getattr(sys.modules.get("torch_geometric.nn"), "MessagePassing", None)
    for layer in _subclasses(layers) if isinstance(layers, type) else ():
        # Those of their caches. From Python 3.14, asking a user's class would evaluate them early.
        is_pygs = layer.__module__.startswith("torch_geometric.")
        hints = (
            getattr(layer, "__annotations__", {})
            if is_pygs
            else vars(layer).get("__annotations__", {})
        )
        hints.update({key: _with(replacements, hint) for key, hint in hints.items()})
    if torch.jit._state._get_script_class(old[0]) is not None:
        _forget_compiled_code()


def _with(replacements: dict[int, Any], hint: Any) -> Any:
    if type(hint).__module__ != "typing" or not getattr(hint, "__args__", None):
        return replacements.get(id(hint), hint)
    parts = tuple(_with(replacements, part) for part in hint.__args__)
    if parts == hint.__args__:
        return hint
    return Union[parts] if hint.__origin__ is Union else hint.copy_with(parts)


def _subclasses(cls: type[Any]) -> Iterator[type]:
    for child in cls.__subclasses__():
        yield child
        yield from _subclasses(child)


def _forget_compiled_code() -> None:
    """What is scripted already goes on working. What is scripted next must not call into it."""
    torch.jit._state._jit_caching_layer.clear()
    torch.jit._state._jit_function_overload_caching.clear()
    torch.jit._recursive.concrete_type_store.type_store.clear()
