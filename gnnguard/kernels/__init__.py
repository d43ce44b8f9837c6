"""Kernels on checked input, in three back ends with the same modules and functions."""

from __future__ import annotations

import importlib
import warnings
from typing import Any

import torch

from ..core.errors import GuardWarning

_without_triton: set[str] = set()


def run(kernel: str, device: torch.device, *arguments: Any) -> Any:
    """Call `module.function` of the best back end for `device`."""
    if device.type == "cpu":
        return load("cpu", kernel)(*arguments)
    if device.type == "cuda" and kernel not in _without_triton:
        try:
            with torch.cuda.device(device):
                return load("cuda", kernel)(*arguments)
        except ModuleNotFoundError:  # no Triton in this torch, or no Triton kernel for this op
            _without_triton.add(kernel)
        except NotImplementedError:  # not for these arguments
            pass
        except Exception as error:
            if "out of memory" in str(error):
                raise
            # Triton needs a C compiler, a recent card and a recent version of itself.
            _without_triton.add(kernel)
            message = f"gnnguard: Triton cannot run {kernel}, so torch ops do instead: {error!r}"
            warnings.warn(message, GuardWarning, stacklevel=2)
    return load("reference", kernel)(*arguments)


def load(backend: str, kernel: str) -> Any:
    module, _, function = kernel.partition(".")
    return getattr(importlib.import_module(f"{__name__}.{backend}.{module}"), function)
