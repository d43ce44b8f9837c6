"""A graph's fields in one named, memory-mapped file that lives as long as its creator's tensors."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
import weakref
from pathlib import Path
from typing import Any, Callable
from urllib.parse import quote

import numpy
import torch
from torch import Tensor

from ...core.errors import GuardValueError
from ...tensors import as_array

_ALIGNMENT = 64  # bytes, as torch aligns its own tensors


def store(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Write the tensors, then a JSON index of them, then the index's position."""
    path = _path(name)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:

        def write(tensor: Tensor) -> list[Any]:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            start = file.tell()
            file.write(
                as_array(tensor.detach().cpu().contiguous().flatten().view(torch.uint8)).data
            )
            return [start, file.tell(), str(tensor.dtype).partition(".")[2], list(tensor.shape)]

        try:
            index = json.dumps(_mapped(fields, Tensor, write)).encode()
            file.write(index + file.tell().to_bytes(8, "little"))
            file.flush()
        except BaseException:  # such as a full /dev/shm
            os.unlink(file.name)
            raise
    os.replace(file.name, path)
    memory = numpy.memmap(path, mode="r+")
    weakref.finalize(memory, _remove, path, os.getpid(), path.stat().st_ino)
    return _fields(memory)


def load(name: str) -> dict[str, Any]:
    if not _path(name).exists():
        raise GuardValueError(
            f"load_from_shared_memory: there is no graph named {name!r}. Keep the result of "
            "copy_to_shared_memory alive in the process that made it."
        ).about("missing", name)
    return _fields(numpy.memmap(_path(name), mode="r+"))


def _fields(memory: Any) -> dict[str, Any]:
    def view(record: list[Any]) -> Tensor:
        start, stop, dtype, shape = record
        return torch.from_numpy(memory)[start:stop].view(getattr(torch, dtype)).view(shape)

    index_start = int.from_bytes(memory[-8:].tobytes(), "little")
    return _mapped(json.loads(memory[index_start:-8].tobytes()), list, view)


def _mapped(value: Any, kind: type, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, kind, function) for key, item in value.items()}
    return function(value) if isinstance(value, kind) else value


def _path(name: str) -> Path:
    folder = "/dev/shm" if os.path.isdir("/dev/shm") else tempfile.gettempdir()
    return Path(folder, f"gnnguard-graph-{quote(name, safe='')}")


def _remove(path: Path, creator: int, inode: int) -> None:
    with contextlib.suppress(OSError):
        if os.getpid() == creator and path.stat().st_ino == inode:  # not a later graph's file
            path.unlink()
