"""Pinned graphs and features. They are only marked, and their rows go through ordinary copies."""

from __future__ import annotations

import weakref
from typing import Any, Callable

import torch
from torch import Tensor

from ....tensors import download, upload
from .contexts import CPU, is_cuda_build, site, usable
from .placement import place, placement_of

_pins: weakref.WeakValueDictionary[int, Pin] = weakref.WeakValueDictionary()


class Pin:
    """While it lives, the tensor's memory counts as pinned."""

    def __init__(self, tensor: Tensor) -> None:
        self._storage = tensor.untyped_storage()
        _pins[self._storage.data_ptr()] = self

    def unpin_memory_(self) -> None:
        _pins.pop(self._storage.data_ptr(), None)


def is_offered() -> bool:
    """Without an accelerator, DGL's error still tells a program that there is none."""
    return not is_cuda_build() and any(map(usable, ("cuda", "mps")))


def announce() -> None:
    site("pin_memory_").caution(
        "this CPU build of DGL cannot pin memory, so a pinned graph or use_uva=True samples on "
        "the host and copies the result. The results are the same, but not the speed."
    )


def unpin_structure(call: Callable[..., Any], self: Any) -> Any:
    placement = placement_of(self)
    if placement is None:
        return call(self)
    return place(self, None) if placement.device == CPU else self


def _is_marked(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.untyped_storage().data_ptr() in _pins


def counts_as_pinned(call: Callable[..., bool], input: Tensor) -> bool:
    return _is_marked(input) or call(input)


def gathered(tensor: Tensor, rows: Tensor) -> Tensor:
    return upload(tensor.detach()[rows.cpu().long()], rows.device)


def scatter(tensor: Tensor, rows: Tensor, source: Tensor) -> None:
    rows, source = download(rows, source.detach())
    tensor.detach()[rows.long()] = source


def fetch_rows(
    call: Callable[..., Tensor], self: Any, indices: Tensor, device: Any, **rest: Any
) -> Tensor:
    """DGL asks torch whether the storage is pinned, and takes any device but CUDA for the host."""
    storage = self.storage
    if storage.is_cpu and not indices.is_cpu and _is_marked(storage):
        return gathered(storage, indices).to(device)
    if not (storage.is_cpu or storage.is_cuda):
        return torch.index_select(storage, 0, indices).to(device)
    return call(self, indices, device, **rest)
