"""Helpers that programs import from here."""

from typing import Any, Optional, Tuple

from torch import Tensor

__all__ = ["index_sort", "is_scalar"]


def index_sort(inputs: Tensor, max_value: Optional[int] = None) -> Tuple[Tensor, Tensor]:
    values, order = inputs.sort(stable=True)
    return values, order


def is_scalar(other: Any) -> bool:
    return isinstance(other, (int, float))
