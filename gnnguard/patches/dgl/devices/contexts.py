"""Which devices are logical ones, and how DGL's contexts name them."""

from __future__ import annotations

import functools
import sys
from typing import Any, NoReturn

import dgl
import torch

from ....core import stored
from ....core.site import Site

CPU = torch.device("cpu")
_TYPES = {"cuda": 2, "xpu": 4, "mps": 8}  # DGL prints these as gpu, opencl and metal
_OTHER_TYPE = 12
_named: dict[tuple[int, int], torch.device] = {}


@functools.lru_cache(maxsize=None)
def site(name: str) -> Site:
    errors = map(stored.resolve, ("DGLGuardValueError", "DGLGuardIndexError"))
    return Site(name, "dgl.any_device", *errors)


@functools.lru_cache(maxsize=None)
def is_cuda_build() -> bool:
    return "device_api.cuda" in sys.modules["dgl._ffi.function"].list_global_func_names()


def has_native_cuda(device: torch.device) -> bool:
    return device.type == "cuda" and is_cuda_build()


def is_logical(device: torch.device) -> bool:
    """Whether the C library cannot work on it."""
    return device.type != "cpu" and not has_native_cuda(device)


def why_unusable(asked: Any) -> str | None:
    """What torch says if it lacks this logical device."""
    if is_logical(torch.device(asked)):
        try:
            torch.empty(0, device=CPU).to(asked)
        except (AssertionError, ImportError, RuntimeError) as error:
            return str(error).partition("\n")[0]
    return None


def usable(asked: Any) -> torch.device | None:
    """With its index, if it is a logical device that torch has."""
    if not is_logical(torch.device(asked)) or why_unusable(asked) is not None:
        return None
    return torch.empty(0, device=CPU).to(asked).device


def context_of(device: torch.device) -> Any:
    key = _TYPES.get(device.type, _OTHER_TYPE), device.index or 0
    _named[key] = device
    return dgl.ndarray.DGLContext(*key)


def device_of(device_type: int, index: int) -> torch.device | None:
    """None for a context that is the C library's own."""
    return _named.get((device_type, index))


def refuse_mixed(name: str, first: tuple[str, Any], second: tuple[str, Any]) -> NoReturn:
    """Each is an operand's name and its device."""
    site(name).refuse(
        "{} is on {} and {} is on {}; both must be on the same device".format(*first, *second),
        "Move one of them with .to()",
        kind="wrong device",
        value=str(second[1]),
    )


def refuse_left_out(feature: str) -> NoReturn:
    site(feature).refuse(
        "this needs a CUDA build of DGL, and is left out of gnnguard's support for the CPU build",
        "Go without it, or install such a build",
        kind="missing",
        value=feature,
    )
