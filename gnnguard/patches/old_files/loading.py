"""Notice a state dict that does not fit its layer. The code that converts it loads only then."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import Any, Callable, Iterator

import torch

from ...core.ledger import Ledger
from ...core.patch import Patch


def table_of(patch: Patch) -> Path:
    return Path(__file__).parent.with_name(patch.id.partition(".")[0]) / "old_keys.csv"


def code_of(patch: Patch, module: str) -> Any:
    library = patch.id.partition(".")[0]
    return importlib.import_module(f"gnnguard.patches.{library}.old_files.{module}")


def watch_layers(ledger: Ledger, patch: Patch, package: Any) -> None:
    """Hook each layer that the library's table names."""
    rows = table_of(patch).read_text(encoding="utf-8").splitlines()[1:]
    for name in {name for row in rows for name in row.partition(",")[0].split()}:
        cls = vars(package).get(name)
        if isinstance(cls, type):
            ledger.set(cls, "_load_from_state_dict", _loader(patch, name, cls))


def _loader(patch: Patch, name: str, cls: Any) -> Callable[..., None]:
    upstreams = vars(cls).get("_load_from_state_dict")

    def _load_from_state_dict(self: Any, *arguments: Any, **named: Any) -> None:
        def convert(state: dict[str, Any], prefix: str, *_: Any) -> None:
            saved = {key[len(prefix) :]: state[key] for key in state if key.startswith(prefix)}
            wanted = dict(contents(self))
            modules = _saved_modules(prefix, wanted)
            if saved and not _fits(saved, modules, wanted):
                keys = importlib.import_module(f"{__package__}.keys")
                own = _placeholders(saved, wanted)
                if own:  # then the metadata is the layer's too, and says nothing of the file
                    saved, modules = {key: saved[key] for key in saved if key not in own}, set()
                strict = _is_strict() and not own
                converted = keys.convert(patch, name, self, saved, modules, strict)
                for key in saved.keys() - converted.keys():
                    del state[prefix + key]  # from torch's copy of the caller's dict
                state.update({prefix + key: value for key, value in converted.items()})

        # As the last hook, so that a program which converts old keys itself still finds them.
        with self._register_load_state_dict_pre_hook(convert):
            load = upstreams.__get__(self) if upstreams else super(cls, self)._load_from_state_dict
            load(*arguments, **named)

    return _load_from_state_dict


def contents(layer: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Its tensors by key, and its modules as `path.`. `state_dict` would run the user's hooks."""
    yield prefix or ".", layer
    for name, tensor in (*layer._parameters.items(), *layer._buffers.items()):
        if tensor is not None and name not in layer._non_persistent_buffers_set:
            yield prefix + name, tensor
    for name, child in layer._modules.items():
        if child is not None:
            yield from contents(child, f"{prefix}{name}.")


def shape_of(value: Any) -> torch.Size | None:
    """None for a lazy parameter, which takes any shape."""
    is_known = isinstance(value, torch.Tensor) and not torch.nn.parameter.is_lazy(value)
    return value.shape if is_known else None


def has_shape(value: Any, wanted: Any) -> bool:
    shapes = shape_of(value), shape_of(wanted)
    return None in shapes or shapes[0] == shapes[1]


def _fits(saved: dict[str, Any], modules: set[str], wanted: dict[str, Any]) -> bool:
    keys = {key for key in wanted if not key.endswith(".")}
    return (
        saved.keys() == keys
        and all(has_shape(saved[key], wanted[key]) for key in keys)
        and (not modules or modules >= wanted.keys() - keys)
    )


def _placeholders(saved: dict[str, Any], wanted: dict[str, Any]) -> set[str]:
    """The layer's own tensors, if the program has laid a file's keys over its `state_dict()`."""
    if saved.keys() <= wanted.keys():
        return set()
    return {key for key in saved if 0 != _address(saved[key]) == _address(wanted.get(key))}


def _address(value: Any) -> int:
    try:
        return 0 if shape_of(value) is None else int(value.data_ptr())
    except RuntimeError:  # it has no storage
        return 0


def _is_strict() -> bool:
    """torch tells each layer that it is."""
    frame: Any = sys._getframe()
    while frame and not (frame.f_code.co_name == "load_state_dict" and "strict" in frame.f_locals):
        frame = frame.f_back
    return bool(frame and frame.f_locals["strict"])


def _saved_modules(prefix: str, wanted: dict[str, Any]) -> set[str]:
    """Which of the layer's modules it had when it was saved, if the file says. They give its age.

    torch shows a layer only its own entry of `_metadata`, so the rest is read from torch's frame.
    """
    frame: Any = sys._getframe()
    while frame and not (frame.f_code.co_name == "load" and "metadata" in frame.f_code.co_freevars):
        frame = frame.f_back
    metadata = frame and frame.f_locals.get("metadata")
    if not isinstance(metadata, dict) or prefix[:-1] not in metadata:
        return set()
    return {".", *(key for key in wanted if key.endswith(".") and prefix + key[:-1] in metadata)}
