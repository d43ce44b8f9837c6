"""Subclasses of graphs, datasets and transforms that define the hooks of an earlier PyG."""

from __future__ import annotations

import abc
import functools
import inspect
from types import MethodType
from typing import Any, Callable, Iterator

import torch
from torch_geometric.data import Batch, Data, Dataset
from torch_geometric.data.data import BaseData
from torch_geometric.transforms import BaseTransform

from ...core.ledger import Ledger
from ...core.patch import Patch
from ...guards.mode import compiling
from ..expect import expect
from ._stock import subclasses
from .old_names import TABLE

PATCH = Patch(__name__)
# A base class, a hook that once sufficed, the one that is needed today, and that one's result.
_REPLACED: list[tuple[Any, str, str, Callable[..., Any]]] = [
    (BaseTransform, "__call__", "forward", lambda self, data: self(data)),
    (Dataset, "__len__", "len", lambda self: len(self)),
    (Dataset, "__getitem__", "get", lambda self, idx: self[idx]),
]


@PATCH.installs
def _install(ledger: Ledger) -> None:
    for base in (BaseData, BaseTransform, Dataset):
        _watch(ledger, base)
    _share_metaclass(ledger)
    if inspect.isfunction(vars(BaseData)["keys"]):
        ledger.set(BaseData, "keys", _KeysMethod(BaseData.keys))


def _watch(ledger: Ledger, base: Any) -> None:
    def __init_subclass__(cls: Any, **kwargs: Any) -> None:
        super(base, cls).__init_subclass__(**kwargs)
        _adapt(ledger, base, cls)

    ledger.set(base, "__init_subclass__", classmethod(__init_subclass__))
    for cls in subclasses(base):
        _adapt(ledger, base, cls)


def _adapt(ledger: Ledger, base: Any, cls: Any) -> None:
    if str(cls.__module__).partition(".")[0] == "torch_geometric":
        return
    for name in ("__inc__", "__cat_dim__") if base is BaseData else ():
        hook = inspect.getattr_static(cls, name)
        if inspect.isfunction(hook) and _takes_no_store(hook):
            ledger.set(cls, name, _without_store(hook, name))
    for owner, old, new, hook in _REPLACED:
        is_needed = owner is base and hasattr(base, new)
        if is_needed and _is_own(cls, base, old) and not _is_own(cls, base, new):
            ledger.set(cls, new, _last_resort(base, cls, new, hook))
            if new in vars(cls).get("__abstractmethods__", ()):  # it was defined before gnnguard
                ledger.set(cls, "__abstractmethods__", cls.__abstractmethods__ - {new})


def _last_resort(base: Any, cls: Any, name: str, hook: Callable[..., Any]) -> Any:
    """`cls` may be a mixin, whose subclass gets the real hook from another base."""

    def supplied(self: Any, *args: Any, **kwargs: Any) -> Any:
        later = getattr(super(cls, self), name, None)
        if getattr(later, "__func__", later) is getattr(base, name, None):
            return hook(self, *args, **kwargs)
        return later(*args, **kwargs)  # type: ignore[misc]

    return supplied


def _is_own(cls: type, base: type, name: str) -> bool:
    return getattr(cls, name, None) is not getattr(base, name, None)


def _takes_no_store(hook: Any) -> bool:
    return hook.__code__.co_argcount == 3 and not hook.__code__.co_flags & inspect.CO_VARARGS


def _without_store(hook: Any, name: str) -> Any:
    @functools.wraps(hook)
    def adapter(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 2:
            TABLE.used(f"torch_geometric.data:Data.{name}(key value)")
        return hook(self, *args[:2], **kwargs)

    return adapter


def _share_metaclass(ledger: Ledger) -> None:
    """For a class to derive from both Batch and Data, one metaclass has to extend the other."""
    usual: Any = type(Batch)
    if issubclass(usual, type(Data)):
        return
    plain = {name: vars(type)[name] for name in ("__instancecheck__", "__subclasscheck__")}
    Batch.__class__ = type(usual.__name__, (usual, abc.ABCMeta), plain)
    ledger.on_undo(lambda: setattr(Batch, "__class__", usual))


class _KeysMethod:
    """`keys` was a list up to PyG 2.3, and is a method since."""

    def __init__(self, method: Any) -> None:
        self._method = method

    def __get__(self, data: Any, owner: type) -> Any:
        if data is None:
            return self._method
        return functools.partial(self._method, data) if compiling() else _Keys(self._method, data)


class _Keys:
    def __init__(self, method: Any, data: Any) -> None:
        self.__func__ = method
        self.__self__ = data
        self.__doc__ = method.__doc__

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return MethodType

    def __call__(self) -> Any:
        return self.__func__(self.__self__)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        if isinstance(other, list):
            return bool(self._listed() == other)
        if type(other) is not _Keys:
            return NotImplemented
        # Each list comes from a set, whose order may depend on how it was filled.
        return other.__self__ is self.__self__ or set(self._listed()) == set(other())

    def __hash__(self) -> int:
        return hash(self.__func__)

    def __getattr__(self, name: str) -> Any:
        is_of_lists = not name.startswith("_") and hasattr(list, name)
        return getattr(self._listed() if is_of_lists else self.__func__, name)

    def __reduce__(self) -> Any:
        return getattr, (self.__self__, "keys")

    def __repr__(self) -> str:
        return repr(self())

    def _listed(self) -> Any:
        TABLE.used("torch_geometric.data:Data.keys")
        return self()

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed())

    def __len__(self) -> int:
        return len(self._listed())

    def __getitem__(self, place: Any) -> Any:
        return self._listed()[place]

    def __add__(self, other: Any) -> Any:
        return self._listed() + list(other)

    def __radd__(self, other: Any) -> Any:
        return other + self._listed()


def reproduce() -> None:
    class Pair(Data):
        def __inc__(self, key: str, value: Any) -> int:
            return 10 if key == "link" else 0

    links = Batch.from_data_list([Pair(x=torch.ones(2), link=torch.tensor([1]))] * 2).link
    expect(links.tolist() == [1, 11], f"wrong ids: {links}")
