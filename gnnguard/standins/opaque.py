"""Keep `torch.compile` out of a Python function that stands for a native op."""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch

from ..guards.mode import compiling


def opaque(op: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(op)
    def run(*arguments: Any, **named: Any) -> Any:
        # Not at import: torch.compiler.disable loads the compiler, which takes a second.
        return (torch.compiler.disable(op) if compiling() else op)(*arguments, **named)

    return run
