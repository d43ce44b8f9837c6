"""Remember which checks a tensor has passed, for as long as it is known to be unchanged."""

from __future__ import annotations

import weakref
from typing import Any, Callable, Hashable

import torch
from torch import Tensor

from ..core import settings
from .calls import current
from .mode import on_cpu

# Scanning this many values on the CPU takes microseconds, less than any sampler's own call.
_ALWAYS_SCANNED = 2**16
_HAS_INFERENCE = hasattr(Tensor, "is_inference")
_HAS_STORAGES = hasattr(Tensor, "untyped_storage")
# Mini-batches that are slices of one tensor would otherwise pile up.
_MAX_ANSWERS = 256
# By the id of a view's base, since `==` on tensors rules out a WeakKeyDictionary.
_answers: dict[int, dict[Hashable, tuple[object, Any]]] = {}


def holds(tensor: Tensor, question: Hashable, check: Callable[[], bool]) -> bool:
    """`check()` every time on the CPU. Elsewhere it costs a sync, so once per tensor."""
    return check() if on_cpu(tensor) else passes_once([tensor], question, check)


def passes_once(tensors: list[Tensor], question: Hashable, check: Callable[[], bool]) -> bool:
    """`check()`, skipped if the tensors that it reads have passed it and torch saw no write since.

    torch does not see writes through NumPy or `.data`, so this is only for checks that cost a
    device sync or far more than the guarded call. Strict mode always checks.
    """
    if not all(map(is_watched, tensors)) or all(map(_is_cheap, tensors)):
        return check()
    # A freed tensor's successor may have its address and version, but not its weak reference.
    others = [(id(base_of(t)), _version(t), _place(t)) for t in tensors[1:]]
    known, references = recall(tensors[0], question) or (None, [])
    if known == others and all(reference() is not None for reference in references):
        return True
    if not check():
        return False
    remember(tensors[0], question, (others, [weakref.ref(base_of(t)) for t in tensors[1:]]))
    return True


def vouch(tensor: Tensor, question: Hashable) -> None:
    """Count a watched tensor as having passed, since its values are known from elsewhere."""
    remember(tensor, question, ([], []))


def recall(tensor: Tensor, question: Hashable) -> Any:
    """The answer for this or an equal view of a watched tensor, or None if it was written since."""
    answers = _answers.get(id(base_of(tensor)))
    found = answers and answers.get((question, _place(tensor)))
    return found[1] if found and found[0] == _version(tensor) else None


def remember(tensor: Tensor, question: Hashable, answer: object) -> None:
    base = base_of(tensor)
    answers = _answers.get(id(base))
    if answers is None:
        answers = _answers[id(base)] = {}
        weakref.finalize(base, _answers.pop, id(base), None)
    elif len(answers) >= _MAX_ANSWERS:
        answers.clear()
    answers[question, _place(tensor)] = _version(tensor), answer


def base_of(tensor: Tensor) -> Tensor:
    """A tensor that holds all of its values."""
    base = tensor._base
    if (
        base is None
        and current.stamp is not None
        and _is_uncounted(tensor)
        and _has_storage(tensor)
    ):
        # torch links no such view to its base, so one that fills its storage is taken for that.
        storage = tensor.untyped_storage()
        if tensor.numel() * tensor.element_size() == storage.nbytes() and 0 not in tensor.stride():
            current.bases.setdefault(storage.data_ptr(), tensor)
        base = current.bases.get(storage.data_ptr())
    return tensor if base is None or base.dtype is not tensor.dtype else base


def _has_storage(tensor: Tensor) -> bool:
    return _HAS_STORAGES and type(tensor) is Tensor and tensor.layout is torch.strided


def _version(tensor: Tensor) -> object:
    return current.stamp if _is_uncounted(tensor) else tensor._version


def _place(tensor: Tensor) -> Hashable:
    if type(tensor) is not Tensor:  # PyG's index types wrap their values, and have no address
        tensor = getattr(tensor, "_data", tensor)
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype


def is_watched(tensor: Tensor) -> bool:
    return not settings.active.strict and (current.stamp is not None or not _is_uncounted(tensor))


def _is_uncounted(tensor: Tensor) -> bool:
    """torch counts no writes to a tensor that was made under `inference_mode`."""
    return _HAS_INFERENCE and tensor.is_inference()


def _is_cheap(tensor: Tensor) -> bool:
    return tensor.numel() <= _ALWAYS_SCANNED and tensor.device.type == "cpu"
